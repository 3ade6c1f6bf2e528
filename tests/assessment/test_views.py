import json
import subprocess
import sys
from urllib.parse import unquote

import pandas as pd
import pytest
import pytrec_eval

from casmi_eval.assessment.views import View, compare_settings, relevant_ranks, summarise_views, write_views
from casmi_eval.comparison.run_metrics import metrics


def view(grades, ranked, n_items=100):
    qrels = [(query, doc, grade) for query, docs in grades.items() for doc, grade in docs.items()]
    run = [(query, doc, rank) for query, docs in ranked.items() for rank, doc in enumerate(docs, 1)]
    return View(
        pd.DataFrame(qrels, columns=["query_id", "doc_id", "grade"]),
        pd.DataFrame(run[::-1], columns=["query_id", "doc_id", "rank"]),
        n_items,
    )


VIEWS = {
    "structures": view({"m 1": {"CCO": 1}, "m2": {"N": 1}}, {"m 1": ["C", "CCO"], "m2": ["O", "S"]}, n_items=2),
    "reference spectra": view(
        {"m 1": {1: 1, 4: 1, 9: 1}, "m2": {5: 1}, "m3": {5: 0}}, {"m 1": range(1, 11), "m3": [5], "m4": [1]}
    ),
    "analogs": view({"m 1": {"C": 1, "CCO": 4}}, {"m 1": ["C", "CCO"]}),
}


def test_summary():
    summary = json.loads(json.dumps(summarise_views(VIEWS, 25), allow_nan=False))
    assert [one["n_queries"] for one in summary.values()] == [2, 3, 1]
    assert summary["structures"]["measures"]["mrr@25"] == 0.25
    assert summary["reference spectra"]["measures"]["map"] == pytest.approx(0.6111 / 3, abs=1e-4)
    assert summary["reference spectra"]["measures"]["tse"] == pytest.approx(1 / 9 / 3)
    assert summary["analogs"]["measures"]["ndcg@1"] == 0.25


def test_empty_views(tmp_path):
    views = {"reference spectra": view({}, {}), "structures": view({"m": {"C": 1}}, {})}
    summary = summarise_views(views, 25)
    assert summary["reference spectra"] == {"n_queries": 0, "measures": {}}
    assert set(summary["structures"]["measures"].values()) == {0}
    write_views(views, tmp_path)
    assert relevant_ranks(views["reference spectra"]) == {}


def test_written_views_give_the_summary_again(tmp_path):
    write_views(VIEWS, tmp_path)
    for name, summary in summarise_views(VIEWS, 25).items():
        stem = tmp_path / name.replace(" ", "_")
        again = metrics(f"{stem}.qrels", {"run": f"{stem}.run"}, list(summary["measures"]), n_items=100)
        assert again.means["run"] == summary["measures"]
    assert relevant_ranks(VIEWS["reference spectra"]) == {
        "m 1": {"ranks": [1, 4, 9], "n_relevant": 3},
        "m2": {"ranks": [], "n_relevant": 1},
    }


def test_order_and_awkward_ids_survive_trec_eval(tmp_path):
    ids = ["a b", "a%20b", "#", "tab\there", "line\nend", "no\u00a0break", "F/C=C\\F", "é"]
    write_views({"structures": view({one: {one: 1} for one in ids}, dict.fromkeys(ids, ids))}, tmp_path)
    qrels, run = ((tmp_path / f"structures.{kind}").read_text("utf-8").splitlines() for kind in ("qrels", "run"))
    evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), {"recip_rank"})
    scores = {
        unquote(query): row["recip_rank"] for query, row in evaluator.evaluate(pytrec_eval.parse_run(run)).items()
    }
    assert scores == {one: 1 / rank for rank, one in enumerate(ids, 1)}


def test_a_gap_in_the_ranks_is_refused():
    whole = VIEWS["structures"]
    with pytest.raises(ValueError, match="must be 1, 2, 3"):
        summarise_views({"structures": View(whole.qrels, whole.run[whole.run["rank"] > 1], 100)}, 25)


def test_only_deep_measures_tell_apart_settings_that_share_their_first_hit():
    queries = [f"m{number}" for number in range(8)]
    grades = {query: {"x": 1, "y": 1} for query in queries}
    settings = {
        f"depth {depth}": {"reference spectra": view(grades, {query: ["x", *"abcd"[:depth], "y"] for query in queries})}
        for depth in range(5)
    }
    comparison = json.loads(json.dumps(compare_settings(settings, 25), allow_nan=False))
    rows = {row["measure"]: row for row in comparison["measures"]}
    assert comparison["settings"] == list(settings)
    assert (rows["mrr"]["discriminative_power"], rows["mrr"]["tie_rate"]) == (0, 1)
    for name in ("tse", "lexirecall", "lexiprecision"):
        assert (rows[name]["discriminative_power"], rows[name]["tie_rate"]) == (1, 0)
    assert list(rows["lexirecall"]["means"].values()) == [1, 0.75, 0.5, 0.25, 0]
    assert (rows["tse"]["agreement"]["lexirecall"], rows["tse"]["agreement"]["mrr"]) == (1, 0)
    assert 0.3 < rows["tse"]["stability"]["0.5"] < 0.7


def test_settings_are_held_to_the_same_labels():
    weak, strong = view({"m": {"a": 1}}, {"m": ["a"]}), view({"m": {"a": 1, "b": 4}}, {"m": ["b", "a"]})
    rows = compare_settings({"weak": {"analogs": weak}, "strong": {"analogs": strong}}, 25)["measures"]
    assert (rows[0]["measure"], rows[0]["means"]) == ("ndcg@1", {"weak": 0.25, "strong": 1})


def test_no_slow_library_is_imported():
    code = "import sys, casmi_eval.assessment.views; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "sklearn", "numba", "rdkit"} & set(modules)
