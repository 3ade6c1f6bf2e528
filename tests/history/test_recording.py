import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from made_up_logs import add_version, records
from made_up_results import molecules

from casmi_eval.history.checkouts import checkouts
from casmi_eval.results.folders import archive_version

METHOD = Path("results/default")
REMOTE = "https://example.invalid/private.git"


def git(folder, *words):
    settings = ["-c", "user.name=a", "-c", "user.email=a@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *settings, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(folder):
    """Returns its commit, which holds `scorer.py`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "scorer.py").write_text(f"# {folder.name}")
    git(folder, "init")
    git(folder, "remote", "add", "origin", REMOTE)
    git(folder, "add", "scorer.py")
    git(folder, "commit", "-m", "first")
    return git(folder, "rev-parse", "HEAD").strip()


def scorer(path):
    return {"inputs": {"scorer_files": [{"path": path, "sha256": "b" * 64, "bytes": 1}]}}


def states():
    return [(record["commit"], record["dirty"]) for record in records(METHOD.parent)]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    return tmp_path / "project"


def test_a_version_has_its_date_and_commit_but_no_place(project):
    commit, started = repository(project), datetime.now(UTC)
    add_version(METHOD, [1, 2])
    add_version(METHOD, [1, 3])  # The first one's files are untracked.
    Path("scorer.py").write_text("edited")
    version = add_version(METHOD, [1, 4])
    assert states() == [(commit, False), (commit, False), (commit, True)]
    assert started <= datetime.fromisoformat(records(METHOD.parent)[0]["date"]) <= datetime.now(UTC)
    stored = (version / "origin.json").read_text()
    assert json.loads(stored)["format_version"] == 1
    assert "/" not in stored


def test_a_new_commit_alone_adds_no_version_and_changes_no_hash(project):
    commit = repository(project)
    first = add_version(METHOD, [1, 2])
    git(project, "commit", "--allow-empty", "-m", "second")
    assert add_version(METHOD, [1, 2]) == first
    assert states() == [(commit, False)]
    assert archive_version(METHOD, Path("elsewhere")).name == first.name


@pytest.mark.parametrize("lacking", ["git", "repository", "commit"])
def test_a_version_needs_no(lacking, project, monkeypatch):
    if lacking == "git":
        repository(project)
        monkeypatch.setenv("PATH", str(project))
    if lacking == "commit":
        git(project, "init")
    add_version(METHOD, [1, 2])
    assert states() == [(None, None)]
    assert records(METHOD.parent)[0]["date"]


def test_results_that_are_tracked_do_not_make_a_tree_dirty(project):
    repository(project)
    other = METHOD.with_name("other")
    add_version(METHOD, [1, 2])
    add_version(other, [1, 2])
    git(project, "add", METHOD, other)
    git(project, "commit", "-m", "results")
    add_version(other, [1, 3])
    add_version(METHOD, [1, 3])
    assert git(project, "status", "--porcelain", "-uno")
    assert [dirty for _, dirty in states()] == [False] * 4


def test_a_store_around_the_code_hides_no_edit(project):
    repository(project)
    Path("scorer.py").write_text("edited")
    assert checkouts([], outputs=[project, project.parent])[0].dirty


def test_a_scorer_that_was_never_added_makes_a_tree_dirty(project):
    commit = repository(project)
    Path("new [1].py").touch()
    add_version(METHOD, [1, 2], **scorer("scorer.py"))
    add_version(METHOD, [1, 2], **scorer("new [1].py"))
    assert states() == [(commit, False), (commit, True)]


def test_a_scorers_own_repository_comes_first(project):
    working, own = repository(project), repository(project.parent / "model")
    Path("../model/scorer.py").write_text("edited")
    add_version(METHOD, [1, 2], **scorer("../model/scorer.py"))
    assert states() == [(own, True)]
    assert records(METHOD.parent)[0]["checkouts"] == [
        {"of": "scorer", "commit": own, "dirty": True},
        {"of": "working folder", "commit": working, "dirty": False},
    ]


def test_an_installed_scorer_has_no_commit(project):
    repository(project.parent / "pythons")
    installed = project.parent / "pythons/lib/site-packages/model.py"
    installed.parent.mkdir(parents=True)
    installed.touch()
    assert checkouts([installed], outputs=[]) == []


def test_without_answers_the_panels_ranks_are_kept_if_they_are_the_estimates():
    (METHOD / "model/estimate").mkdir(parents=True)
    molecules([1, 2, 1, 2]).to_parquet(METHOD / "model/estimate/molecules.parquet")
    for mrr in (0.75, 0.5):
        estimate = {"panel": "matched", "novelty_class": "all", "n": 4, "mrr": mrr}
        add_version(METHOD, [1], answers=False, findings={"estimates": [estimate]})
    kept, of_another_panel = records(METHOD.parent)
    assert (kept["tries"]["best"]["mrr"], of_another_panel["tries"]) == (0.75, None)
