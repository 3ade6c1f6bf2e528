"""A run replaces only what a run wrote."""

import json
import tarfile

import pytest
from as_a_user import ROOT

from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.local import make

TWO = {"default": {}, "other": {"threshold": 0.5}}


def publish_diffs(project, **changes):
    diffs = project.publish(**changes).publications.all["diffs", "exported"]
    make(diffs.source)
    run_job(diffs.job, 1)


def test_files_in_published_folders_outlive_a_rerun(project):
    publish_diffs(project, methods=TWO)
    outdir = project.results.parent
    folders = ["default", "default/details", "default/views", "default/model", "default/model/estimate", "diffs"]
    mine = [outdir / folder / "mine" / "notes.txt" for folder in (*folders, "diffs/default-vs-other")]
    for path in mine:
        path.parent.mkdir()
        path.write_text("mine")
    publish_diffs(project, methods={"default": {"threshold": 0.0}, "third": {}}, solution=None)
    assert [path.read_text() for path in mine] == ["mine"] * len(mine)
    assert [path.name for path in (outdir / "diffs/default-vs-other").iterdir()] == ["mine"]
    assert [path.name for path in (project.results / "views").iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["annotations.csv", pytest.param("views/structures.run", marks=pytest.mark.slow)])
def test_an_edited_file_is_kept_beside_the_new_one(project, name):
    project.publish()
    edited = project.results / name
    edited.write_text("with my remarks")
    project.warm(threshold=0.0)
    assert "is not as casmi-eval wrote it" in project.run("--config", "threshold=0.0")
    (kept,) = project.results.rglob("*.yours-*")
    assert (kept.read_text(), kept.suffix, kept.parent) == ("with my remarks", edited.suffix, edited.parent)
    assert edited.read_text() != "with my remarks"


def test_a_file_under_a_name_that_this_run_does_not_write_stays(project):
    project.publish(solution=None)
    (project.results / "molecules.csv").write_text("mine")
    project.publish(solution=None, threshold=0.0)
    assert (project.results / "molecules.csv").read_text() == "mine"


def test_a_folder_that_the_last_release_published_is_taken_over(project):
    for part in ("result", "model"):
        with tarfile.open(ROOT / f"tests/data/stored/version2/learned_{part}.tar.xz") as archive:
            archive.extractall(project.folder / "old", filter="data")
    project.results.parent.mkdir()
    (project.folder / "old/result").rename(project.results)
    (project.folder / "old/model").rename(project.results / "model")
    (project.results / "model/notes.txt").write_text("mine")
    project.publish(solution=None)
    assert (project.results / "model/notes.txt").read_text() == "mine"
    assert not [*project.results.rglob("*.yours-*"), *project.results.glob(".published-*")]
    assert not any((project.results / name).exists() for name in ("metrics.json", "views", "model/cleavage"))
    assert json.loads((project.results / "run.json").read_text())["scored_on"] == "panel_estimate"
    assert len(list(project.results.glob("versions/*"))) == 3
