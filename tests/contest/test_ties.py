from itertools import permutations

import pandas as pd
import pytest

from casmi_eval.contest.ranked_guesses import RankedGuesses, read_ranked
from casmi_eval.contest.scorer import Answers, score_runs
from casmi_eval.contest.ties import ties_in_words

ANSWERS = Answers({"a": ["CCO"], "b": ["CCN"], "c": ["CCS"], "left out": ["C"]}, None)
SCORES = {
    "a": {"C": 9, "CCO": 5, "OCC": 5, "CC": 5, "COC": 5, "CCC": 1},
    "b": {"CCN": 2, "NCC": 2, "C": 1, "CC": 1},  # It ties only with itself.
    "c": {"C": 1, "CC": 1},
}


def ranked():
    rows = [(name, *pair) for name, scores in SCORES.items() for pair in scores.items()]
    return read_ranked(pd.DataFrame(rows, columns=["molecule_id", "smiles", "score"]), 25, "ranking")


@pytest.mark.parametrize(("k", "worst_mrr"), [(25, (1 / 4 + 1) / 4), (3, 1 / 4)])
def test_the_bounds_hold_for_every_order_of_a_tie(k, worst_mrr):
    run = ranked()
    scored = set()
    for tie in permutations(["CCO", "OCC", "CC", "COC"]):
        shuffled = RankedGuesses(run.guesses | {"a": ["C", *tie, "CCC"]}, run.scores)
        (score,) = score_runs([shuffled], ANSWERS, k=k, identity="contest")
        assert score.ties == {"n_tied": 1, "best_mrr": (1 / 2 + 1) / 4, "worst_mrr": worst_mrr}
        scored.add(score.mrr)
    assert (max(scored), min(scored)) == (score.ties["best_mrr"], score.ties["worst_mrr"])
    assert ties_in_words(score.ties).startswith("1 answer ties")


def test_a_ranking_without_scores_tells_nothing_of_ties():
    (score,) = score_runs([RankedGuesses({"a": ["C", "CCO"]})], ANSWERS, k=25, identity="contest")
    assert score.ties is None and not score.molecules["tied"].any()
