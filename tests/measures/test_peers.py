"""Seeded random inputs, on which each measure must agree with every peer that has it."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from casmi_eval.comparison.run_metrics import metrics
from casmi_eval.measures import relevant_ranks
from casmi_eval.measures.precision_recall import Curve

TREC_NAMES = {
    "map": "map",
    "map@5": "map_cut_5",
    "mrr": "recip_rank",
    "ndcg": "ndcg",
    "ndcg@5": "ndcg_cut_5",
    "precision": "set_P",
    "precision@5": "P_5",
    "recall": "set_recall",
    "recall@10": "recall_10",
    "f1": "set_F",
    "hit@5": "success_5",
    "r-precision": "Rprec",
    # At 0.7, trec_eval's rounding takes 2 items of 3 to be enough.
    **{
        f"iprec:recall={level}": f"iprec_at_recall_{level:.2f}"
        for level in (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 0.9, 1)
    },
}
RANX_NAMES = {
    **{name: name for name in ("map", "map@5", "mrr", "mrr@3", "ndcg", "ndcg@5", "dcg@5", "r-precision", "f1@5")},
    **{name: name for name in ("precision", "precision@5", "recall", "recall@5", "f1")},
    "hit@3": "hit_rate@3",
    "dcg:gain=exponential": "dcg_burges",
    "ndcg@5:gain=exponential": "ndcg_burges@5",
}
RANX = """
import json, sys, ranx
results = []
for qrels, scores, names in json.load(sys.stdin):
    run = ranx.Run(scores)
    ranx.evaluate(ranx.Qrels(qrels), run, names)
    results.append(run.scores)
json.dump(results, sys.stdout)
"""
DOCUMENTS = [f"{prefix}{number}" for prefix in ("d", "D", "é") for number in range(12)]


def exactly(expected):
    return pytest.approx(expected, abs=1e-9, rel=0)


def random_case(seed, grades, draw_score):
    generator = np.random.default_rng(seed)

    def documents():
        return generator.permutation(DOCUMENTS)[: generator.integers(1, len(DOCUMENTS))].tolist()

    qrels = {f"q{query}": {doc: int(generator.choice(grades)) for doc in documents()} for query in range(100)}
    return qrels, {query: {doc: float(draw_score(generator)) for doc in documents()} for query in qrels}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "draw_score",
    [lambda rng: rng.normal(), lambda rng: rng.integers(-2, 3), lambda rng: 1 + rng.integers(40) * 1e-8],
    ids=["distinct", "tied", "tied in single precision"],
)
def test_trec_files_agree_with_trec_eval(tmp_path, monkeypatch, seed, draw_score):
    monkeypatch.setattr(relevant_ranks, "_ROWS_PER_BATCH", 10 ** (seed + 1) * 4)
    qrels, run = random_case(seed, [0, 0, 1, 2, 3], draw_score)
    for name, template, table in (("qrels", "{} 0 {} {}\n", qrels), ("run", "{} Q0 {} 1 {!r} tag\n", run)):
        lines = [template.format(query, *entry) for query, docs in table.items() for entry in docs.items()]
        (tmp_path / name).write_text("".join(np.random.default_rng(seed).permutation(lines)), encoding="utf-8")
    ours = metrics(tmp_path / "qrels", {"run": tmp_path / "run"}, list(TREC_NAMES)).per_query().loc["run"]
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(TREC_NAMES.values())).evaluate(run)
    for name, trec_name in TREC_NAMES.items():
        assert ours[name].to_dict() == exactly({query: row[trec_name] for query, row in theirs.items()}), name


def test_agrees_with_ranx(tmp_path):
    # ranx weighs RBP by grade, so that is compared on binary labels.
    binary_names = {"rbp": "rbp.8", "rbp:patience=0.95": "rbp.95"}
    cases = [
        (*random_case(0, [0, 1, 2, 3], lambda rng: rng.normal()), RANX_NAMES),
        (*random_case(1, [0, 1], lambda rng: rng.normal()), binary_names),
    ]
    answer = subprocess.run(
        [sys.executable, "-c", RANX],
        input=json.dumps([(qrels, run, list(names.values())) for qrels, run, names in cases]),
        # Compiling would take a minute, and importing ranx makes folders.
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    for (qrels, run, names), theirs in zip(cases, json.loads(answer.stdout), strict=True):
        ours = metrics(qrels, run, list(names)).per_query().loc["run"]
        for name, ranx_name in names.items():
            assert ours[name].to_dict() == exactly(theirs[ranx_name]), name


graded_and_scored = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6)), min_size=2, max_size=25).filter(
    lambda items: len({grade > 0 for grade, _ in items}) == 2
)


@given(graded_and_scored)
def test_curves_agree_with_scikit_learn(items):
    grades, scores = np.array(items).T
    curve = Curve.from_scores(grades > 0, scores)
    precision, recall, _ = sklearn.precision_recall_curve(grades > 0, scores)
    fpr, tpr, _ = sklearn.roc_curve(grades > 0, scores, drop_intermediate=False)
    assert (curve.precision, curve.recall) == (exactly(precision[-2::-1]), exactly(recall[-2::-1]))
    assert curve.roc == (exactly(fpr), exactly(tpr))
    assert curve.auc == exactly(sklearn.roc_auc_score(grades > 0, scores))
    assert curve.average_precision == exactly(sklearn.average_precision_score(grades > 0, scores))


@given(graded_and_scored)
def test_expected_values_under_ties_agree_with_scikit_learn(items):
    grades, scores = np.array(items).T
    theirs = {
        "auc": sklearn.roc_auc_score(grades > 0, scores),
        "dcg@4": sklearn.dcg_score([grades], [scores], k=4),
        "ndcg": sklearn.ndcg_score([grades], [scores]),
        "ndcg@4:gain=exponential": sklearn.ndcg_score([2**grades - 1], [scores], k=4),
    }
    qrels, run = ({"q": dict(enumerate(values))} for values in (grades, scores))
    assert metrics(qrels, run, list(theirs), n_items=len(items), ties="expected").means["run"] == exactly(theirs)


@given(graded_and_scored, st.integers(1, 25))
def test_a_cut_ranking_agrees_with_scikit_learn(items, depth):
    relevant = np.array(items)[:, 0] > 0
    places = np.arange(len(items))
    shown = places < depth
    theirs = {
        "precision": sklearn.precision_score(relevant, shown),
        "recall": sklearn.recall_score(relevant, shown),
        "f2": sklearn.fbeta_score(relevant, shown, beta=2),
        "e": 1 - sklearn.f1_score(relevant, shown),
        "fallout": 1 - sklearn.recall_score(~relevant, ~shown),
        "auc": sklearn.roc_auc_score(relevant, -np.minimum(places, depth)),
    }
    qrels = {"q": list(places[relevant])}
    assert metrics(qrels, {"q": list(places[shown])}, list(theirs), n_items=len(items)).means["run"] == exactly(theirs)
    whole = metrics(qrels, {"q": list(places)}, "map").means["run"]["map"]
    assert whole == exactly(sklearn.average_precision_score(relevant, -places))
