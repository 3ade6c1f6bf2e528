from pathlib import Path

import pandas as pd
import pytest

from casmi_eval.comparison.run_metrics import judgement_pool, metrics
from casmi_eval.measures.catalogue import NAMES
from casmi_eval.measures.recall_level import RecallLevelMetric
from casmi_eval.support.errors import InputError


def test_a_judged_query_without_results_earns_nothing_in_any_measure():
    result = metrics({"answered": ["a"], "silent": ["a"]}, {"answered": ["a"], "extra": ["a"]}, NAMES, n_items=5)
    assert result.per_query().loc["run", "silent"].to_dict() == dict.fromkeys(NAMES, 0) | {"e": 1}
    assert result.means["run"]["map"] == 0.5
    assert result.notes == [
        "run: judged queries without results count as 0: 1 ('silent')",
        "run: queries without judgements are left out: 1 ('extra')",
    ]


def test_grades_of_zero_or_less_are_not_relevant():
    result = metrics({"q": {"a": 0, "b": -1}}, {"q": ["a", "b"]}, NAMES, n_items=4)
    assert result.means["run"] == dict.fromkeys(NAMES, 0) | {"e": 1, "fallout": 0.5}
    assert "without a relevant document" in result.notes[0]


def test_ids_that_never_match_are_noted():
    assert "check that the ids match" in metrics({"q": ["DOC-1"]}, {"q": ["doc1"]}).notes[0]


def test_ties_break_by_falling_document_id_and_are_noted():
    result = metrics({"q": ["a"]}, {"q": {"a": 1, "c": 1, "B": 1}}, "mrr")
    assert result.means["run"]["mrr"] == 0.5
    assert "break ties" in result.notes[0]


def test_scores_outside_trec_files_keep_their_precision():
    assert metrics({"q": ["a"]}, {"q": {"a": 1 + 1e-12, "b": 1}}, "mrr").means["run"]["mrr"] == 1


def test_a_repeated_document_is_named():
    twice = pd.DataFrame({"query_id": ["q", "p", "q"], "doc_id": "a", "score": [3, 2, 1]})
    once = {"other": ["a"]}
    for qrels, run, source in ((twice, once, "qrels"), (once, twice, "run")):
        with pytest.raises(InputError, match=f"{source}, row 2: query 'q', document 'a': the document is repeated"):
            metrics(qrels, run)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measures": "auc"}, "give --n-items"),
        ({"measures": "fallout"}, "give --n-items"),
        ({"n_items": 2}, "query 'q' has 3"),
        ({"ties": "random"}, "ties must be"),
        ({"measures": "iprec", "ties": "expected"}, "one fixed order"),
        ({"measures": []}, "no measure"),
    ],
)
def test_what_cannot_be_computed_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        metrics({"q": ["a", "z"]}, {"q": {"a": 1, "b": 1}}, **options)


def test_a_measure_of_ones_own():
    squared = RecallLevelMetric(lambda ranks: ranks**-2, lambda levels, n_relevant: 1 / n_relevant)
    assert metrics({"q": ["a", "b"]}, {"q": ["x", "a"]}, {"mine": squared}).means == {"run": {"mine": 1 / 8}}


def test_a_smaller_e_wins():
    table = metrics({"q": ["a"]}, {"good": {"q": ["a"]}, "bad": {"q": ["b"]}}, "e").compare()
    assert table[["measure", "wins"]].to_numpy().tolist() == [["e", 1], ["lexirecall", 1], ["lexiprecision", 1]]


def test_pools():
    runs = [{"q": ["a", "b", "c"], "p": ["a"]}, {"q": {"e": 0, "d": 2, "b": 3}}]
    assert judgement_pool(runs, 2) == {"p": ["a"], "q": ["a", "b", "d"]}
    assert judgement_pool(runs, 2, "intersection") == {"p": [], "q": ["b"]}
    samples = [judgement_pool(runs, 2, "sample", seed=seed)["q"] for seed in range(20)]
    assert {len(set(sample)) for sample in samples} == {2}
    assert set().union(*samples) == set("abcde")
    assert judgement_pool(runs[::-1], 2, "sample")["q"] == samples[0]
    with pytest.raises(InputError, match="depth"):
        judgement_pool(runs, 0)


def test_the_example_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/reference/measures.md").read_text(encoding="utf-8")
    names = {}
    exec(page.partition("```python")[2].partition("```")[0], names)
    assert names["result"].table().shape == (2, 2)
