"""What `score`, `diff` and `compare` make of ties, of published ranks and of the runs' names."""

import json
from pathlib import Path

import made_up_results as made_up
import pandas as pd
import pytest

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.comparison.names import distinct_names

IDS, ANSWERS = [f"m{number}" for number in range(12)], made_up.distinct_answers(12)
WRONG = ["C" * length for length in range(1, 6)]
OUTPUTS = ["--html=board.html", "--csv=board.csv", "--molecules=molecules.csv", "--latex=board.tex"]


@pytest.fixture(autouse=True)
def solution(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"molecule_id": IDS, "smiles": ANSWERS, "novelty_class": [1, 2] * 6}).to_csv("sol.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(*words):
        assert main(list(map(str, words))) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in words else printed

    return run


def submission(path, rank):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    guesses = [";".join([*WRONG[: rank - 1], answer]) for answer in ANSWERS]
    pd.DataFrame({"molecule_id": IDS, "smiles": guesses}).to_csv(path, index=False)
    return path


def tied_scores(n_wrong):
    rows = [(name, text, 1) for name, answer in zip(IDS, ANSWERS, strict=True) for text in (answer, *WRONG[:n_wrong])]
    pd.DataFrame(rows, columns=["molecule_id", "smiles", "score"]).to_csv("tied.csv", index=False)
    return "tied.csv"


def test_score_and_evaluate_give_the_bounds_of_the_ties(run):
    expected = {"n_tied": 12, "best_mrr": 1, "worst_mrr": 1 / 4}
    words = "12 answers tie with a wrong guess: MRR is 1.000 at the best order of the ties, and 0.250 at the worst"
    assert run("score", tied_scores(3), "sol.csv", "--json")["ties"] == expected
    assert words in run("score", "tied.csv", "sol.csv")
    assert words in run("score", "tied.csv", "sol.csv", "--report=page.html") and words in Path("page.html").read_text()
    evaluation = casmi_eval.evaluate("tied.csv", "sol.csv")
    assert evaluation.ties == casmi_eval.score("tied.csv", "sol.csv").ties == expected
    assert words in evaluation._repr_html_()
    assert run("score", submission("plain.csv", 2), "sol.csv", "--json")["ties"] is None


@pytest.mark.parametrize(("rank", "could_reverse"), [(4, True), (5, False)])
def test_a_verdict_says_whether_ties_could_reverse_it(run, rank, could_reverse):
    sides = [submission("plain.csv", rank), tied_scores(3), "--solution=sol.csv"]
    diff, board = run("diff", *sides, "--json"), run("compare", *sides, "--json")
    expected = {"low": 1 / 4 - 1 / rank, "high": 1 - 1 / rank, "could_reverse": could_reverse}
    assert diff["verdict"] == board["pairs"][0]["verdict"] == "better"
    assert diff["tie_range"] == board["pairs"][0]["tie_range"] == pytest.approx(expected)
    assert (diff["ties"]["old"], diff["ties"]["new"]["n_tied"]) == (None, 12)
    texts = [
        run("diff", *sides, "--html=diff.html"),
        run("compare", *sides, *OUTPUTS),
        run("compare", *sides, *OUTPUTS),
    ]
    for text in (*texts, Path("diff.html").read_text(), Path("board.html").read_text()):
        assert "0.250 at the worst" in text and ("ties alone could reverse" in text) == could_reverse
    assert pd.read_csv("board.csv").loc[0, ["n_tied", "best_mrr", "worst_mrr"]].tolist() == [12, 1, 1 / 4]


def published():
    ranks = {"A Ranking": [1] * 10 + [2.5, 30], "B Ranking": [4] * 6 + ["inf"] * 6}
    pd.DataFrame({"Challenge": IDS, **ranks, "SMILES": ANSWERS}).to_csv("ranks.csv", index=False)
    return "ranks.csv"


def test_published_ranks_are_compared_alone(run):
    first, second = run("compare", published(), "--json")["runs"]
    assert (first["name"], first["mrr"], second["mrr"]) == ("A Ranking", pytest.approx(10.4 / 12), 1 / 8)
    assert (first["recall"], second["recall"], second["against_first"]) == (1, 0.5, "worse")
    assert first["is_ranks_alone"] and first["lost_by_category"] == []
    assert [first[key] for key in ("near_misses", "chance_mrr", "ties")] == [None] * 3
    for _ in range(2):  # The second time, it replaces its own outputs.
        assert "Tanimoto" not in run("compare", "ranks.csv", *OUTPUTS)
    assert "Where MRR is lost" not in Path("board.html").read_text()
    molecules = pd.read_csv("molecules.csv", index_col="molecule_id")
    assert molecules.loc["m10", "rank: A Ranking"] == 2.5 and "answer_smiles" not in molecules
    assert run("compare", "ranks.csv", "--k=2", "--json")["runs"][0]["mrr"] == pytest.approx(10 / 12)


def test_published_ranks_stand_beside_other_runs(run):
    made_up.write_folder(Path("ours"), made_up.molecules([2] * 12, k=2), k=2)
    runs = [f"paper={published()}", "ours", submission("plain.csv", 1)]
    board = run("compare", *runs, "--k=25", "--solution=sol.csv", "--json", *OUTPUTS)
    mrrs = {"plain.csv": 1, "paper: A Ranking": 10 / 12, "default": 0.5, "paper: B Ranking": 0}
    assert {each["name"]: each["mrr"] for each in board["runs"]} == pytest.approx(mrrs)
    assert board["runs"][1]["by_class"]["1"]["n"] == 6
    failures = Path("board.html").read_text().split('id="failures">')[1].split("</section>")[0]
    assert "plain.csv" in failures and "Ranking" not in failures
    assert pd.read_csv("board.csv")["top_tanimoto"].isna().tolist() == [False, True, False, True]


def test_published_ranks_of_other_molecules_are_refused(capsys):
    Path("ranks.csv").write_text("challenge,A,B\nm0,1,2\nm1,2,2\n")
    assert main(["compare", "ranks.csv", submission("plain.csv", 1), "--solution=sol.csv"]) == 2
    assert "Add --common to compare the 2 molecules" in capsys.readouterr().err


@pytest.mark.parametrize("header", ["smiles,smiles.1", "smiles_1,smiles_2", "smiles,SMILES_2"])
def test_check_rejects_guesses_in_several_columns(capsys, header):
    Path("wide.csv").write_text(f"molecule_id,{header}\na,CCO,CCN\n")
    assert main(["check", "wide.csv"]) == 1
    assert "joined by ';'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("/x/a.csv /y/b.csv", "a.csv b.csv"),
        ("/x/1/out/s.csv /x/2/out/s.csv /y/t.csv", "1 2 t.csv"),
        ("/x/a/1/s.csv /x/a/2/s.csv /x/b/1/s.csv", "a/1 a/2 b/1"),
        ("/x/a/s.csv /x/b/s.csv /x/a/t.csv /x/b/t.csv", "a/s.csv b/s.csv a/t.csv b/t.csv"),
        ("/x/s.csv /x/old/s.csv", "x old"),
    ],
)
def test_runs_are_called_by_what_differs(paths, names):
    paths = list(map(Path, paths.split()))
    assert distinct_names([None] * len(paths), [path.name for path in paths], paths) == names.split()


def test_checkpoints_get_labels_of_their_own_and_no_absolute_path(run, tmp_path):
    paths = [submission(tmp_path / f"epoch{rank}{'_long' * 9}" / "out" / "guesses.csv", rank) for rank in (1, 2, 3)]
    run("compare", *paths, "--solution", tmp_path / "sol.csv", *OUTPUTS)
    run("diff", *paths[:2], "--solution", tmp_path / "sol.csv", "--html=diff.html")
    run("score", paths[0], tmp_path / "sol.csv", "--report=score.html")
    for name in ("board.html", "board.csv", "molecules.csv", "board.tex", "diff.html", "score.html"):
        assert tmp_path.parent.name not in Path(name).read_text()
    for figure in Path("board.html").read_text().split("<figure")[1:]:
        assert all(f">{path.parts[-3]}</text>" in figure for path in paths)


def test_a_user_names_runs_and_a_path_may_hold_an_equals_sign(run, capsys):
    submission("lr=0.1.csv", 1), submission("0.1.csv", 2), submission("lr=1/s.csv", 3)
    board = run("compare", "lr=0.1.csv", "k=2=0.1.csv", "fast=lr=1/s.csv", "--solution=sol.csv", "--json")
    expected = [("lr=0.1.csv", "lr=0.1.csv"), ("k=2", "0.1.csv"), ("fast", "lr=1/s.csv")]
    assert [(each["name"], each["path"]) for each in board["runs"]] == expected
    diff = run("diff", "before=0.1.csv", "after=lr=0.1.csv", "--solution=sol.csv", "--json")
    assert (diff["old"], diff["new"], diff["delta"]) == ("before", "after", 0.5)
    assert main(["compare", "a=0.1.csv", "a=lr=0.1.csv", "--solution=sol.csv"]) == 0
    assert "a: mean MRR 0.750 over 2 fits" in capsys.readouterr().out
    assert main(["compare", "a=0.1.csv", "--solution=sol.csv", "--csv=0.1.csv", "--force"]) == 2
