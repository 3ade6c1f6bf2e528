import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import made_up_results as made_up
import pandas as pd
import pytest
from made_up_results import SALICYLIC_ACID

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.report.comparisons import diff_methods
from casmi_eval.report.leaderboard.latex import escaped

RANKS = {
    "weak": [2] * 8 + [None, 3, 30, None],
    "good": [1] * 8 + [4, None, None, None],
    "near": [1] * 7 + [2, None, None, None, None],
}


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, ranks in RANKS.items():
        made_up.write_folder(tmp_path / name, made_up.molecules(ranks, novelty_class=[1] * 4 + [2] * 8), method=name)


@pytest.fixture
def compare(capsys):
    def run(*words):
        assert main(["compare", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_the_leaderboard(compare):
    board = compare(*RANKS)
    good, near, weak = board["runs"]
    assert [(run["path"], run["place"]) for run in board["runs"]] == [("good", 1), ("near", 2), ("weak", 3)]
    assert (good["mrr"], good["by_class"]["1"]["mrr"], weak["by_class"]["1"]["mrr"]) == (8.25 / 12, 1, 0.5)
    assert (good["only_solved"], near["only_solved"], weak["only_solved"]) == (["m8"], [], ["m9"])
    assert (board["never_solved"], good["n_only_first"]) == (["m10", "m11"], 1)
    assert board["best_choice"]["mrr"] == pytest.approx((8.25 + 1 / 3) / 12)
    assert [run["against_first"] for run in board["runs"]] == [None, "not distinguishable", "worse"]
    assert good["first_share"] > 0.9 and sum(run["first_share"] for run in board["runs"]) == pytest.approx(1)
    assert 0 < board["detectable_gain"] < board["detectable_gain_corrected"]
    assert compare(*reversed(RANKS)) == board


def test_the_detectable_gain_is_that_of_the_pair_in_the_verdict(compare, capsys):
    board = compare(*RANKS)
    assert board["detectable_gain"] == board["pairs"][board["verdict_pair"]]["detectable_gain"]
    assert board["detectable_gain"] == compare("good", "near")["detectable_gain"]
    assert board["detectable_gain"] != compare("good", "weak")["detectable_gain"]
    assert main(["compare", *RANKS]) == 0
    assert (
        f"Between good and near, 12 molecules can detect a gain of {board['detectable_gain']:.4f}"
        in capsys.readouterr().out
    )


def test_saved_figures_have_titles_and_one_axis(tmp_path):
    assert main(["compare", *RANKS, "--html", "p.html"]) == 0
    saved = re.findall(
        r'href="data:image/svg\+xml;charset=utf-8,([^"]+)"', (tmp_path / "p.html").read_text(encoding="utf-8")
    )
    texts = [ElementTree.fromstring(unquote(svg)).findall("{*}text") for svg in saved]
    titles = [
        "MRR of all molecules (n = 12)",
        "MRR of class 1 (n = 4)",
        "MRR of class 2 (n = 8)",
        "Hit rate by cut-off (n = 12)",
    ]
    assert [own[0].text for own in texts] == titles
    axes = {
        tuple((text.get("x"), text.text) for text in own[1:] if text.get("text-anchor") == "middle")
        for own in texts[:3]
    }
    assert len(axes) == 1


def test_a_pair_agrees_with_its_diff_and_is_corrected(compare):
    pair, diff = compare(*RANKS)["pairs"][1], casmi_eval.diff("weak", "good").summary
    assert (pair["wins"], pair["ties"], pair["losses"]) == (diff["improved"], diff["unchanged"], diff["worsened"])
    assert (pair["delta_interval"], pair["p_value"]) == (diff["delta_interval"], diff["p_value"])
    assert pair["p_value_corrected"] == 3 * pair["p_value"]


def test_folders_submissions_and_scores_side_by_side(compare):
    ids, answers = [f"m{number}" for number in range(12)], made_up.distinct_answers(12)
    pd.DataFrame({"molecule_id": ids[:6], "smiles": answers[:6]}).to_csv("half.csv", index=False)
    rows = [(name, answer, 1) for name, answer in zip(ids, answers, strict=True)]
    rows += [(name, SALICYLIC_ACID, 2) for name in ids]
    pd.DataFrame(rows, columns=["molecule_id", "smiles", "score"]).to_csv("scores.csv", index=False)
    board = compare("scores.csv", "half.csv", "good")
    standings = [(run["path"], run["mrr"], run["place"]) for run in board["runs"]]
    assert standings[1:] == [("half.csv", 0.5, 2), ("scores.csv", 0.5, 2)]
    assert board["runs"][2]["near_misses"]["means"]["best_of_ten_tanimoto"] == 1
    assert any("6 left out" in note for note in board["notes"])
    assert compare("half.csv", "good", "--common")["n"] == 6


@pytest.mark.parametrize(("ranks", "changes", "n"), [([1] * 5, {}, 5), ([1] * 12, {"queries_digest": "other"}, 12)])
def test_other_queries_are_refused_unless_asked(tmp_path, capsys, compare, ranks, changes, n):
    made_up.write_folder(tmp_path / "other", made_up.molecules(ranks), method="other", **changes)
    assert main(["compare", "good/submission.csv", "good", "other"]) == 2
    assert "--common" in capsys.readouterr().err
    assert compare("good", "weak", "other", "--common")["n"] == n


def test_the_smallest_cutoff_holds_and_a_leak_is_named(tmp_path, compare):
    made_up.write_folder(tmp_path / "short", made_up.molecules([1] * 12, k=2), k=2, method="short")
    (tmp_path / "short" / "findings.json").write_text(json.dumps(made_up.findings()))
    board = compare("good", "short")
    assert (board["k"], board["runs"][1]["mrr"], board["runs"][0]["n_leaked"]) == (2, 8 / 12, 1)
    assert any(note.startswith("short: 1 molecule leaks,") for note in board["notes"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("good ./good", "2 times"),
        ("good absent", "absent does not exist"),
        ("good/submission.csv weak/submission.csv", "Add --solution"),
        ("good unscored", "unscored was run without answers"),
        ("good weak --csv good/molecules.csv", "is an input"),
        ("good weak --csv a --latex a", "named twice"),
        ("good bad.csv", "bad.csv, line 3: the score 'x' is not a number"),
    ],
)
def test_bad_input(tmp_path, capsys, words, message):
    made_up.write_folder(tmp_path / "unscored", made_up.molecules([1] * 12), answers=False)
    (tmp_path / "bad.csv").write_text("molecule_id,smiles,score\nm0,C,1\nm0,N,x\n")
    assert main(["compare", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_one_run_alone(capsys):
    assert main(["compare", "good", "--html", "page.html"]) == 0
    assert "verdict: good is the only run." in capsys.readouterr().out


def test_a_name_stays_text_in_every_file(tmp_path, capsys):
    name = "=<b>\\input{x}_5%\x1b"
    made_up.write_folder(tmp_path / "odd", made_up.molecules([1] * 12), method=name)
    assert (
        main(
            ["compare", "good", "odd", "--html", "p.html", "--csv", "r.csv", "--molecules", "m.csv", "--latex", "t.tex"]
        )
        == 0
    )
    assert "\x1b" not in capsys.readouterr().out
    assert pd.read_csv("r.csv")["name"].tolist() == [f"'{name}", "good"]
    assert pd.read_csv("m.csv").set_index("molecule_id").at["m8", "rank: good"] == 4
    assert (
        r"=\textless{}b\textgreater{}\textbackslash{}input\{x\}\_5\%  & \textbf{1.000}"
        in (tmp_path / "t.tex").read_text()
    )
    assert escaped("[a]---") == "{[}a{]}-{}-{}-"
    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    saved = re.findall(r'href="data:image/svg\+xml;charset=utf-8,([^"]+)"', page)
    assert len(saved) == 4 and "=<b>" not in page
    assert all("=<b>" in "".join(ElementTree.fromstring(unquote(svg)).itertext()) for svg in saved)


def test_a_run_of_several_methods_writes_it(tmp_path):
    (out := tmp_path / "diffs").mkdir()
    diff_methods(out, results={name: tmp_path / name for name in RANKS}, seed=0, sweeps={})
    assert {path.suffix for path in out.glob("compare.*")} == {".html", ".json", ".csv", ".tex"}
    assert [run["path"] for run in json.loads((out / "compare.json").read_text())["runs"]] == ["good", "near", "weak"]
    assert "good has the highest MRR, but is not distinguishable from near" in (out / "summary.txt").read_text()
