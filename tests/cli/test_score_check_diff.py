import json
import subprocess
import sys
from pathlib import Path

import pytest
from made_up_results import CAFFEINE, HOSTILE, distinct_answers, molecules, write_folder

from casmi_eval.cli.main import main
from casmi_eval.results.folders import archive_version

DATA = Path(__file__).parents[1] / "data" / "scoring"
SUBMISSION, SOLUTION = DATA / "submission.csv", DATA / "solution.csv"


@pytest.fixture
def cli(capsys):
    def run(*words, code=0):
        assert main([str(word) for word in words]) == code
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in words else out + err

    return run


def test_score(cli):
    score = cli("score", SUBMISSION, SOLUTION, "--json")
    assert (round(score["mrr"], 6), score["ranks"]["007"], score["ranks"]["absent"]) == (0.591042, 1, None)
    assert "MRR@25 0.591" in cli("score", SUBMISSION, SOLUTION)
    assert cli("score", SUBMISSION, SOLUTION, "--identity", "inchikey14", "--json")["ranks"]["keto_enol"] is None
    assert "line 16" in cli("score", SUBMISSION, SOLUTION, "--k", 10, code=2)


def test_check(cli):
    assert "would accept" in cli("check", SUBMISSION)
    found = cli("check", SUBMISSION, "--k", 10, "--json", code=1)
    assert not found["accepted"]
    assert {"molecule_id": "repeat_keeps_rank", "rank": 2, "cause": "same structure as guess 1"} in found["wasted"]
    assert "not a file" in cli("check", DATA / "absent.csv", code=2)


def test_diff_of_submissions(cli, tmp_path):
    diff = cli("diff", SUBMISSION, SOLUTION, "--solution", SOLUTION, "--json", "--fail-on-regression")
    assert (round(diff["delta"], 6), diff["improved"], diff["worsened"], diff["unchanged"]) == (0.408958, 9, 0, 7)
    assert cli("diff", SUBMISSION, SOLUTION, "--solution", SOLUTION, "--json", "--common")["n"] == 15
    # The nine molecules that differ have only four answers.
    assert (diff["n_answers"], diff["verdict"]) == (8, "not distinguishable")
    backwards = (
        "diff",
        write_folder(tmp_path / "a", molecules([1] * 9)),
        write_folder(tmp_path / "b", molecules([2] * 9)),
    )
    assert "is worse than" in cli(*backwards).splitlines()[-1]
    cli(*backwards, "--fail-on-regression", code=1)
    assert "--solution" in cli("diff", SUBMISSION, SOLUTION, code=2)


def test_diff_of_a_folder_and_a_submission(cli, tmp_path):
    folder = write_folder(tmp_path / "default", molecules([1, 2]))
    (tmp_path / "mine.csv").write_text(f"molecule_id,smiles\nm0,C;N;O;{CAFFEINE}\nm1,{distinct_answers(2)[1]}\n")
    assert cli("diff", folder, tmp_path / "mine.csv", "--json")["delta"] == -0.125
    (tmp_path / "mine.csv").write_text("molecule_id,smiles\nm0,C\nelse,C\n")
    assert "different queries" in cli("diff", folder, tmp_path / "mine.csv", code=2)


def test_diff_with_the_previous_version(cli, tmp_path):
    folder = tmp_path / "default"
    archive_version(write_folder(folder, molecules([2] * 6, molecule_id=HOSTILE)), folder)
    assert "no previous version" in cli("diff", folder, code=2)
    archive_version(write_folder(folder, molecules([1] * 6, molecule_id=HOSTILE)), folder)
    assert cli("diff", folder, "--json", "--csv", tmp_path / "d.csv", "--html", tmp_path / "d.html")["delta"] == 0.5
    assert "\n'=1+1,0.5,improved,2,1," in (tmp_path / "d.csv").read_text()
    assert "default is better than default (version 1)" in (tmp_path / "d.html").read_text()


def test_answers_that_came_later(cli, tmp_path):
    old, new = (write_folder(tmp_path / name, molecules([rank]), answers=False) for name, rank in (("a", 2), ("b", 1)))
    assert "1 of 1 first guesses" in cli("diff", old, new)
    assert "needs answers" in cli("diff", old, new, "--fail-on-regression", code=2)
    (tmp_path / "solution.csv").write_text(f"molecule_id,smiles\nm0,{CAFFEINE}\n")
    assert cli("diff", old, new, "--solution", tmp_path / "solution.csv", "--json")["delta"] == 1


def test_an_input_is_never_overwritten(cli, tmp_path):
    mine = tmp_path / "mine.csv"
    mine.write_bytes(SUBMISSION.read_bytes())
    cli("diff", mine, SUBMISSION, "--solution", SOLUTION, "--csv", mine, code=2)
    assert mine.read_bytes() == SUBMISSION.read_bytes()


def test_score_starts_without_the_pipelines_libraries():
    code = "import sys, casmi_eval.cli.score; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "sklearn", "numba", "lightgbm"} & set(modules)
