import json
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from as_a_user import ROOT
from made_up_logs import add_version

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.local import make
from casmi_eval.history.notes import add_note
from casmi_eval.plan.running.publish import Publications

METHOD = "results/default"


@pytest.fixture(autouse=True)
def versions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [add_version(Path(METHOD), ranks) for ranks in ([2, 2], [1, 2])]


@pytest.fixture
def logged(capsys):
    def read(*words):
        capsys.readouterr()
        assert main(["log", "--json", *words]) == 0
        return json.loads(capsys.readouterr().out)

    return read


def exit_code(*words):
    try:
        return main(words)
    except SystemExit as stop:
        return stop.code


def test_notes_stay_with_their_version_through_reruns(versions, logged):
    assert main(["note", METHOD, "first", "--public-score", "0.3"]) == 0
    assert main(["note", METHOD, "second"]) == 0
    assert main(["note", str(versions[0]), "older", "--public-score", "0.2"]) == 0
    assert main(["note", f"{METHOD}/versions/1", "", "--public-score", "0"]) == 0
    add_version(Path(METHOD), [1, 2])
    add_version(Path(METHOD), [1, 1])
    assert [(each["version"], each["mrr"], each["note"], each["public_score"]) for each in logged()] == [
        (1, 0.5, "older", 0), (2, 0.75, "first\nsecond", 0.3), (3, 1, None, None),
    ]  # fmt: skip
    assert [note["public_score"] for note in logged()[0]["notes"]] == [0.2, 0]


def test_notes_at_once_are_all_kept(logged):
    texts = [f"note {number}" for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda text: add_note(Path(METHOD), text), texts))
    assert sorted(logged()[1]["note"].split("\n")) == sorted(texts)


def test_a_note_stays_text(logged, capsys):
    text = '\x1b[2J{0} %s "é" 分子\rverdict: better\ndefault (version 9)'
    assert main(["note", METHOD, text]) == 0
    assert logged()[1]["note"] == text
    assert main(["log"]) == 0
    assert '  note: \\x1b[2J{0} %s "é" 分子\\rverdict: better\n  note: default (version 9)\n' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["note", "results/nothing", "x"], "does not exist"),
        (["note", "results", "x"], "such as results/default"),
        (["note", f"{METHOD}/run.json", "x"], "holds no version"),
        (["note", f"{METHOD}/versions/7", "x"], "The latest is results/default/versions/0002-"),
        (["note", f"{METHOD}/versions/0001-abc", "x"], "is no version"),
        (["note", METHOD, " "], "empty"),
        (["note", METHOD, "caf\udce9"], "not UTF-8"),
        *((["note", METHOD, "x", f"--public-score={score}"], "finite") for score in ("nan", "-inf", "1e999")),
        *((["note", METHOD, "x", f"--public-score={score}"], "not a number") for score in ("0,4", "0_4", "")),
        (["log", "nothing"], "does not exist"),
        (["log", "."], "holds no version"),
        (["log", "--html", f"{METHOD}/report.html", "--force"], "never replaced"),
        (["log", "--html", f"{METHOD}/versions/log.html", "--force"], "never replaced"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(words, message, capsys):
    before = sorted(Path().rglob("*"))
    assert exit_code(*words) == 2
    assert message in capsys.readouterr().err
    assert sorted(Path().rglob("*")) == before


def test_a_submission_without_a_version_is_not_taken_for_the_latest(capsys):
    Path(METHOD, "run.json").unlink()  # as the target `predict` leaves it
    Path(METHOD, "submission.csv").write_text("molecule_id,smiles\nm0,C\nm1,C\n")
    assert main(["note", METHOD, "sent", "--public-score", "0.5"]) == 2
    assert "no version yet" in capsys.readouterr().err


def test_the_outdir_is_the_configs(logged):
    Path("results").rename("elsewhere")
    Path("other.yaml").write_text("library: train.parquet\noutdir: elsewhere\n")
    assert len(logged("--configfile", "other.yaml")) == len(logged("elsewhere/default")) == 2
    Path("other.yaml").rename("casmi-eval.yaml")
    assert len(logged()) == 2


def test_the_page_replaces_only_a_logs_page(logged):
    assert main(["diff", METHOD, "--html", "diff.html"]) == 0
    Path("mine.html").write_text("mine")
    assert main(["log", "--html", "mine.html"]) == main(["log", "--html", "diff.html"]) == 2
    assert Path("mine.html").read_text() == "mine"
    assert main(["log", "--html", "mine.html", "--force"]) == 0
    assert len(logged("--html", "mine.html")) == 2
    assert main(["diff", METHOD, "--html", "mine.html"]) == 2


@pytest.mark.parametrize("release", ["version1", "version2"])
def test_an_earlier_releases_versions_are_listed_without_a_date(release, logged):
    with tarfile.open(ROOT / "tests/data/stored" / release / "learned_result.tar.xz") as archive:
        archive.extractall("results", filter="data")
    assert main(["note", "results/result", "old", "--public-score", "0.4"]) == 0
    found = logged("--html", "log.html")
    stored = [json.loads(path.read_bytes())["mrr"] for path in sorted(Path().glob("*/result/versions/*/metrics.json"))]
    assert [each["method"] for each in found] == ["result", "result", "default", "default"]
    assert [each["mrr"] for each in found[:2]] == pytest.approx(stored)
    assert [(each["date"], each["commit"], each["problems"]) for each in found[:2]] == [(None, None, [])] * 2
    assert (found[1]["note"], found[1]["verdict"]) == ("old", casmi_eval.diff("results/result").summary["verdict"])


def test_runs_without_answers_count_as_tries_on_their_panel(plan_of, logged):
    shutil.rmtree("results")
    for threshold in (0.0, 0.9, 0.9):
        for publication in Publications(plan_of(solution=None, threshold=threshold)).all.values():
            if publication.files.folder.name == "default":
                make(publication.source)
                run_job(publication.job, 1)
    first, second = logged()
    assert first["date"] < second["date"]
    assert (second["mrr"], second["verdict"], second["tries"]["n"]) == (None, None, 2)
    assert second["tries"]["best"]["mrr"] <= max(first["estimate_mrr"], second["estimate_mrr"]) + 1e-9
    assert second["tries"]["best"]["choice"] is not None
