"""After a kill, a full disk or a damaged file, the next run submits what a clean one does."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from processes import is_gone, wait_until

from casmi_eval.engine import published_files
from casmi_eval.engine.jobs import Job, run_job
from casmi_eval.engine.local import make
from casmi_eval.engine.manifest import damaged_file
from casmi_eval.plan.preflight import check_outputs
from casmi_eval.support.atomic import remove, replacing
from casmi_eval.support.errors import InputError


def drafts_of(store, rule):
    """The rule's unfinished folders, each with the time at which it last changed."""
    try:
        return {(draft, draft.stat().st_mtime_ns) for draft in store.folder.glob(f"{rule}/.partial-*")}
    except FileNotFoundError:
        return set()


def kill_and_see_its_children_end(process):
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    try:
        wait_until(lambda: all(map(is_gone, children)), 30)
    finally:
        for child in children:
            if not is_gone(child):
                child.kill()
    process.communicate()
    return children


def test_an_interrupted_replacement_leaves_the_old_folder_and_no_draft(tmp_path):
    target = tmp_path / "index"
    with replacing(target) as draft:
        draft.mkdir()
        (draft / "old").touch()
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.mkdir()
        (draft / "new").touch()
        raise KeyboardInterrupt
    assert sorted(tmp_path.rglob("*")) == [target, target / "old"]


def test_workers_end_with_a_killed_job(tmp_path):
    code = (
        "import time; from casmi_eval.support.parallel import map_processes\n"
        "for _ in map_processes(time.sleep, [0, 600, 600, 600], 2, 'sleeping'): print(flush=True)"
    )
    process = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    process.stdout.readline()
    assert len(kill_and_see_its_children_end(process)) >= 2


def test_a_kill_within_any_step_leaves_no_result_and_does_no_harm(project, clean_submission):
    """What a kill leaves is a draft with anything in it, beside a folder that Snakemake made but that is empty."""
    ranking = project.dag().plan.methods["default"].ranking
    for step in ranking.lineage():
        if step.rule != "example":
            draft = step.folder.rename(step.folder.with_name(f".partial-{step.folder.name}"))
            for file in filter(Path.is_file, draft.rglob("*")):
                os.truncate(file, file.stat().st_size // 2)
            step.folder.mkdir()
    assert (make(ranking) / "submission.csv").read_bytes() == clean_submission
    assert not list(project.folder.rglob(".partial-*"))


@pytest.mark.slow
def test_a_run_killed_again_and_again_needs_no_unlock(project, clean_submission):
    plan = project.dag().plan
    for step in plan.store.steps.values():
        if step.rule not in ("example", "read_queries", "control", "read_solution", "hash_input"):
            remove(step.folder)
    for number, rule in enumerate(("clean_library", "panels", "search", "tune", "report")):
        earlier = drafts_of(plan.store, rule)  # The last kill may have hit this rule too.
        process = project.start(start_new_session=True)
        wait_until(lambda rule=rule, earlier=earlier: drafts_of(plan.store, rule) - earlier, 600)
        if number % 2:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
        else:
            assert kill_and_see_its_children_end(process)
        assert not any(damaged_file(file.parent) for file in plan.store.folder.glob("*/[!.]*/manifest.json"))
        assert not (project.results / "report.html").exists()
    project.run()
    assert project.submission() == clean_submission
    assert not list(project.folder.rglob(".partial-*"))


def test_a_stop_while_publishing_never_mixes_two_results(project, monkeypatch):
    first, copy = project.publish(), published_files.copy_file
    metrics, submission = (project.results / "metrics.json").read_bytes(), project.submission()
    for files_copied in (0, 1, 4):
        allowed = iter(range(files_copied))
        with monkeypatch.context() as patch, pytest.raises(StopIteration):
            patch.setattr(published_files, "copy_file", lambda *paths, allowed=allowed: (next(allowed), copy(*paths)))
            project.publish(threshold=0.0)
        assert metrics not in [path.read_bytes() for path in project.results.glob("metrics.json")]
        assert not any(first.publications.all["default", kind].is_current() for kind in ("submitted", "evaluated"))
        project.publish()
        assert ((project.results / "metrics.json").read_bytes(), project.submission()) == (metrics, submission)


def test_a_truncated_index_is_named_and_forgotten(project, capsys, clean_submission):
    dag = project.dag()
    method = dag.plan.methods["default"]
    largest = max(method.steps.sources.index.folder.rglob("*.npy"), key=lambda path: path.stat().st_size)
    whole = largest.read_bytes()
    os.truncate(largest, len(whole) // 2)
    dag.check()
    dag.make_way()
    assert f"{largest} is missing or cut short" in capsys.readouterr().err
    assert not method.steps.sources.index.manifest.exists()
    for step in (
        *method.steps.sets.submitted.hits(),
        method.steps.sets.submitted.scored(method.steps.fit.fitted),
        method.ranking,
    ):
        remove(step.folder)
        make(step)
    assert largest.read_bytes() == whole
    assert (method.ranking.folder / "submission.csv").read_bytes() == clean_submission


@pytest.mark.slow
def test_a_run_on_a_truncated_index_submits_the_same(project, clean_submission):
    method = project.dag().plan.methods["default"]
    os.truncate(max(method.steps.sources.index.folder.rglob("*.npy"), key=lambda path: path.stat().st_size), 200)
    for step in (
        *method.steps.sets.submitted.hits(),
        method.steps.sets.submitted.scored(method.steps.fit.fitted),
        method.ranking,
    ):
        remove(step.folder)
    assert "index: Join the shards" in project.run()
    assert project.submission() == clean_submission


def can_mount():
    return shutil.which("unshare") and not subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode


@pytest.mark.slow
@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace, for a small file system of its own")
@pytest.mark.parametrize("rule", ["clean_library", "index", "report"])
def test_a_full_disk_is_named_and_the_next_run_submits_the_same(project, clean_submission, rule):
    method = project.dag().plan.methods["default"]
    store = project.dag().plan.store.folder
    for step in method.result.lineage():
        if any(before.rule == rule for before in step.lineage()):
            remove(step.folder)
    script = 'mount -t tmpfs -o size=16k tmpfs "$1" && exec "$2" -m casmi_eval run'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", store / rule, sys.executable]
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600)
    assert run.returncode and "Traceback" not in run.stdout
    assert run.stdout.splitlines()[-1].startswith(f"error: the disk is full, so {store / rule}")
    project.warm()
    project.run()
    assert project.submission() == clean_submission


@pytest.mark.slow
def test_two_runs_from_two_folders_share_a_work_dir(project, tmp_path, clean_submission):
    dag = project.dag()
    remove(dag.plan.methods["default"].result.folder)
    (tmp_path / "casmi-eval.yaml").write_text(
        json.dumps(project.config | {"work_dir": str(dag.plan.store.folder.resolve())})
    )
    runs = [project.start(), project.start(cwd=tmp_path)]
    outputs = [run.communicate(timeout=600)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert "".join(outputs).count("Waiting for another run") == 1
    assert "".join(outputs).count("] report:") == 1
    other = tmp_path / project.config["outdir"] / "default/submission.csv"
    assert project.submission() == other.read_bytes() == clean_submission


def test_an_input_that_the_run_would_replace_is_refused(project):
    project.publish()
    (project.folder / "link.csv").symlink_to(project.results / "submission.csv")
    model = str(project.results / "model")
    for old in ({"submission": str(project.results / "submission.csv")}, {"submission": "link.csv"}, {"model": model}):
        with pytest.raises(InputError, match=r"this run would write|would replace in this run"):
            project.dag(methods={"default": {}, "old": old}).check()
    check_outputs(project.dag(model=model).plan)  # It is only read.


def test_an_input_beside_the_results_is_left_as_it_is(project, example):
    project.results.mkdir(parents=True)
    solution = shutil.copyfile(example / "solution.csv", project.results / "solution.csv")
    before = solution.read_bytes(), solution.stat().st_mtime_ns
    project.dag(solution=str(solution)).check()
    project.publish(solution=str(solution))
    assert (solution.read_bytes(), solution.stat().st_mtime_ns) == before


def test_an_outdir_within_an_input_folder_is_refused(project):
    with pytest.raises(InputError, match=r"into it\. Set another `outdir`"):
        (project.folder / "spectra").mkdir()
        project.dag(library="spectra", outdir="spectra/results").check()


@pytest.mark.parametrize("name", ["submission.csv", "model/weights.bin"])
def test_the_users_own_files_are_never_replaced(project, name):
    (project.results / name).parent.mkdir(parents=True)
    (project.results / name).write_text("mine")
    with pytest.raises(InputError, match="was not written by casmi-eval"):
        project.dag().check()


def test_an_exported_panel_is_not_written_over_while_it_is_an_input(project, tmp_path):
    source, folder = tmp_path / "step", tmp_path / "panel"
    source.mkdir()
    (source / "test.parquet").write_text("first")
    function, arguments = (
        "casmi_eval.engine.publishing:publish_folder",
        {"source": source, "folder": folder, "stamp": ""},
    )
    run_job(Job(function, arguments | {"inputs": []}), 1)
    (source / "test.parquet").write_text("second")
    with pytest.raises(InputError, match="is an input"):
        run_job(Job(function, arguments | {"inputs": [folder / "test.parquet"]}), 1)
    assert (folder / "test.parquet").read_text() == "first"
