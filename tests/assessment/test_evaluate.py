import json
from pathlib import Path

import pandas as pd
import pytest
from runs import molecules, record

import casmi_eval
from casmi_eval import InputError
from casmi_eval.cli.main import main

SCORING = Path(__file__).parents[1] / "data" / "scoring"
ORTHO, PARA, FURAN = "OC(=O)c1ccccc1O", "OC(=O)c1ccc(O)cc1", "OC(=O)C=Cc1ccco1"
SOLUTION = pd.DataFrame({"molecule_id": list("abcdef"), "smiles": ORTHO, "novelty_class": [1, 1, 2, 2, 2, "class 3"]})
LISTS = {
    "a": ["c1cccc(O)c1C(O)=O"],
    "b": [PARA, ORTHO],
    "c": [FURAN, "not a smiles", ORTHO],
    "d": ["CCO", ORTHO],
    "e": ["CCO", "CCN", "CCC", ORTHO],
    "f": [PARA],
}


def long_table():
    rows = [(name, smiles, -rank, rank) for name, row in LISTS.items() for rank, smiles in enumerate(row, 1)]
    return pd.DataFrame(rows, columns=["molecule_id", "smiles", "score", "rank"]).sample(frac=1, random_state=0)


def test_scores_and_categories_of_a_table_of_scores():
    result = casmi_eval.evaluate(long_table().drop(columns="rank"), SOLUTION, k=3)
    assert result.mrr == pytest.approx((1 + 1 / 2 + 1 / 3 + 1 / 2) / 6)
    assert (result.recall, result.hit_at) == (5 / 6, {1: 1 / 6, 3: 4 / 6})
    assert result.recall * result.conditional_mrr == pytest.approx(result.mrr)
    assert result.ranks == {"a": 1, "b": 2, "c": 3, "d": 2, "e": None, "f": None}
    isomer = "outranked_by_isomer"
    expected = ["correct", isomer, isomer, "outranked_by_other", "beyond_cutoff", "not_in_pool"]
    assert result.molecules["category"].tolist() == expected
    kinds = result.molecules["isomer_kind"].fillna("").tolist()
    assert kinds == ["", "positional", "different_skeleton", "", "", "positional"]
    parts = result.metrics["near_misses"]["isomer_failures"]
    assert [row["mrr_lost"] for row in parts] == pytest.approx([1 / 2 / 6, 2 / 3 / 6])
    assert list(result.metrics["by_class"]) == ["1", "2", "3"]


def test_every_form_of_a_ranking_gives_the_same(tmp_path):
    lists = pd.DataFrame({"molecule_id": list(LISTS), "smiles": list(LISTS.values()), "score": 0.5})
    misleading_scores = long_table().assign(score=lambda table: -table["score"])
    misleading_scores.to_parquet(tmp_path / "ranking.parquet")
    long_table().drop(columns="rank").to_csv(tmp_path / "scores.csv", index=False, sep=";")
    lists.assign(smiles=lists["smiles"].str.join(";")).to_csv(tmp_path / "lists.csv", index=False)
    for form in (lists, misleading_scores, *sorted(tmp_path.iterdir())):
        assert casmi_eval.evaluate(form, SOLUTION).ranks == {"a": 1, "b": 2, "c": 3, "d": 2, "e": 4, "f": None}


def test_the_order_of_tied_rows_gives_nothing_away():
    tied = pd.DataFrame({"molecule_id": "a", "smiles": [ORTHO, PARA, FURAN], "score": 1.0})
    first, last = (casmi_eval.evaluate(table, SOLUTION[:1]) for table in (tied, tied[::-1]))
    assert first.ranks == last.ranks and first.metrics["n_tied"] == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"score": [1, None, 3]}, "row 2.*has no score"),
        ({"score": [1, 2, "high"]}, "row 3.*has no score"),
        ({"rank": [1, 2, 4]}, "row 3.*without gap or tie"),
        ({"rank": [1, 1, 2]}, "row 2.*without gap or tie"),
        ({"smiles": ["C", "C;N", "O"]}, "row 2.*one structure a row"),
        ({"smiles": ["C", None, "O"]}, "row 2.*no structure"),
        ({"molecule_id": "z"}, "none of the solution's ids"),
    ],
)
def test_bad_rows_are_named(changes, message):
    table = pd.DataFrame({"molecule_id": "a", "smiles": ["C", "N", "O"], "score": 1.0} | changes)
    with pytest.raises(InputError, match=message):
        casmi_eval.evaluate(table, SOLUTION)


def test_a_molecule_left_out_scores_nothing_and_a_long_list_is_cut():
    with pytest.warns(UserWarning) as caught:
        result = casmi_eval.evaluate(pd.DataFrame({"molecule_id": ["e"], "smiles": [LISTS["e"]]}), SOLUTION, k=3)
    assert (result.mrr, result.recall, result.missing, len(caught)) == (0, 1 / 6, list("abcdf"), 2)
    assert result.molecules["best_of_ten_tanimoto"].max() < 1


def test_a_notebook_shows_text_as_text():
    table = pd.concat([long_table(), pd.DataFrame({"molecule_id": ["<img src=x>"], "smiles": "C", "rank": 1})])
    with pytest.warns(UserWarning, match="not in the solution"):
        result = casmi_eval.evaluate(table, SOLUTION)
    shown = result._repr_html_()
    assert "&lt;img" in shown and "<img" not in shown and "of which positional" in shown
    assert f"{result.mrr:.3f}" in shown and f"{result.mrr:.3f}" in repr(result)


@pytest.mark.parametrize("identity", ["contest", "inchikey14"])
def test_score_with_a_report_agrees_with_the_contests_rule(tmp_path, capsys, identity):
    command = [
        "score",
        str(SCORING / "submission.csv"),
        str(SCORING / "solution.csv"),
        "--identity",
        identity,
        "--json",
    ]
    assert main(command) == 0
    bare = json.loads(capsys.readouterr().out)
    assert main([*command, "--report", str(tmp_path / "page.html")]) == 0
    full = json.loads(capsys.readouterr().out)
    assert {key: full[key] for key in bare} == bare
    assert "How near are the misses?" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_report_never_replaces_an_input(tmp_path, capsys):
    path = tmp_path / "mine.csv"
    SOLUTION.to_csv(path, index=False)
    assert main(["score", str(path), str(path), "--report", str(path)]) == 2
    assert "is an input" in capsys.readouterr().err and len(pd.read_csv(path)) == 6


@pytest.mark.slow
def test_it_agrees_with_the_pipeline_on_a_table_of_scores(result_of, example, tmp_path):
    scores = pd.read_parquet(result_of() / "ranking.parquet").query("fallback.isna()")
    scores[["molecule_id", "smiles"]].assign(score=-(scores["rank"] // 2)).to_csv(tmp_path / "s.csv", index=False)
    folder = result_of(methods={"theirs": {"scores": str(tmp_path / "s.csv")}})
    with pytest.warns(UserWarning, match="left out"):
        ours = casmi_eval.evaluate(tmp_path / "s.csv", example / "solution.csv")
    for key in ("mrr", "mrr_interval", "recall", "hit_at", "near_misses", "n_tied", "chance_mrr"):
        assert ours.metrics[key] == record(folder, "metrics")[key]
    categories = ours.molecules.set_index("molecule_id")["category"].drop(ours.missing)
    assert categories.to_dict() == molecules(folder)["category"].drop(ours.missing).to_dict()


@pytest.mark.parametrize("seed", [-1, 1.5, "3", None, True])
def test_a_bad_seed_is_an_input_error(seed):
    runs = {"first": {"q": {"a": 2, "b": 1}}, "second": {"q": {"a": 1, "b": 2}}}
    calls = [
        lambda: casmi_eval.evaluate(long_table(), SOLUTION, seed=seed),
        lambda: casmi_eval.judgement_pool(runs, 1, seed=seed),
        lambda: casmi_eval.metrics({"q": {"a": 1}}, runs).judge(seed=seed),
    ]
    for call in calls:
        with pytest.raises(InputError, match="the seed is"):
            call()
