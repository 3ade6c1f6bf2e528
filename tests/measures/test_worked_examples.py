"""Values worked out by hand."""

from itertools import permutations
from math import inf, log2

import pytest

from casmi_eval.measures.catalogue import measure_named
from casmi_eval.measures.classic import effectiveness, f_beta
from casmi_eval.measures.comparison import expected_value, worst_value
from casmi_eval.measures.measure_quality import precision_orientation, recall_orientation
from casmi_eval.measures.precision_recall import Curve
from casmi_eval.measures.preferences import leximin, lexiprecision, lexirecall
from casmi_eval.measures.rankings import Rankings
from casmi_eval.measures.recall_level import RecallLevelMetric
from casmi_eval.support.errors import InputError


def value(name, ranks, **options):
    return measure_named(name)(Rankings.from_ranks(ranks, **options))[0]


def close(expected):
    return pytest.approx(expected, abs=5e-5)


def test_mrr_is_a_mean_over_all_queries():
    assert sum(value("mrr@25", [rank]) for rank in (1, 2, inf, 4)) / 4 == 0.4375
    assert (value("mrr@25", [26]), value("mrr", [26])) == (0, 1 / 26)


def test_recall_counts_items_and_hit_only_asks_for_one():
    assert (value("recall@5", [2, 5, 6]), value("hit@5", [2, 5, 6]), value("hit@1", [2, 5, 6])) == (2 / 3, 1, 0)
    assert all(value("recall@5", [rank]) == value("hit@5", [rank]) for rank in (1, 5, 6, inf))


def test_set_measures():
    ranks = [1, 4, 9, inf]
    assert value("precision@5", ranks) == 2 / 5
    assert value("precision@20", ranks) == 3 / 20
    assert value("r-precision", ranks) == 2 / 4
    assert value("fallout@5", ranks, n_items=24) == 3 / 20


def test_f_and_e():
    assert f_beta(0.5, 0.25, beta=2) == close(0.2778)
    assert value("f2@2", [1, 7, 8, 9]) == value("f@2:beta=2", [1, 7, 8, 9]) == close(0.2778)
    assert value("e@2:alpha=0.2", [1, 7, 8, 9]) == close(1 - 1 / (0.2 / 0.5 + 0.8 / 0.25))
    assert effectiveness(0, 0.5) == effectiveness(0.5, 0) == effectiveness(0, 0) == 1


@pytest.mark.parametrize(
    ("gain", "dcg", "ideal", "ndcg"), [("linear", 6.8611, 7.1410, 0.9608), ("exponential", 13.8483, 14.5954, 0.9488)]
)
def test_dcg_of_grades_3_2_3_0_1_2(gain, dcg, ideal, ndcg):
    assert value(f"dcg:gain={gain}", [1, 2, 3, 5, 6], grades=[3, 2, 3, 1, 2]) == close(dcg)
    assert value(f"dcg:gain={gain}", [1, 2, 3, 4, 5], grades=[3, 3, 2, 2, 1]) == close(ideal)
    assert value(f"ndcg@6:gain={gain}", [1, 2, 3, 5, 6], grades=[3, 2, 3, 1, 2]) == close(ndcg)


@pytest.mark.parametrize(
    ("first", "second", "recall", "precision", "ap", "tse"),
    [
        ([1, 4, 9], [2, 3, 7], -1, 1, (0.6111, 0.5317), (1 / 9, 1 / 7)),
        ([1, 2, inf], [3, 8, 10], -1, 1, (0.6667, 0.2944), (1 / 100, 1 / 10)),
        ([1, 3, 6, inf], [1, 4, 6, inf], 1, 1, (0.5417, 0.5), (1 / 100, 1 / 100)),
    ],
)
def test_pairs_of_rankings(first, second, recall, precision, ap, tse):
    a, b = ([rank for rank in ranks if rank != inf] for ranks in (first, second))
    assert (lexirecall(a, b), lexiprecision(a, b)) == (recall, precision)
    assert (lexirecall(b, a), lexiprecision(b, a)) == (-recall, -precision)
    assert (value("map", first), value("map", second)) == close(ap)
    assert (value("tse", first, n_items=100), value("tse", second, n_items=100)) == tse


def test_with_one_answer_tse_and_the_preferences_say_what_rr_does():
    for first, second in permutations([1, 2, 7], 2):
        assert value("tse", [first], n_items=100) == value("mrr", [first])
        assert lexirecall([first], [second]) == lexiprecision([first], [second]) == (1 if first < second else -1)


def test_a_missing_item_loses_under_both_preferences():
    assert lexirecall([1], [1, 90]) == lexiprecision([1], [1, 90]) == lexiprecision([], [90]) == -1
    assert lexirecall([], []) == lexiprecision([], []) == 0


def test_leximin_looks_at_the_worst_first_and_refuses_what_it_cannot_order():
    assert (leximin([0.2, 0.3], [0.9, 0.1]), leximin([0.1, 0.3], [0.9, 0.1]), leximin([1, 2], [2, 1])) == (1, -1, 0)
    for other in ([1], [1, float("nan")]):
        with pytest.raises(ValueError, match="leximin"):
            leximin([1, 2], other)


def test_exposures():
    assert value("rbp:patience=0.5", [1, 3, inf]) == 0.5 + 0.125
    assert value("tse:exposure=logarithmic", [1, 6]) == 1 / log2(7)
    assert value("tse:exposure=geometric,patience=0.5", [1, 3]) == 0.125
    assert value("tse", [1, inf]) == 0


def test_a_user_supplies_exposure_and_normalisation():
    second_item = RecallLevelMetric(lambda ranks: ranks**-2, lambda levels, n_relevant: (levels == 2) / n_relevant)
    assert second_item(Rankings.from_ranks([1, 4, 9]))[0] == 1 / 16 / 3


def test_min_grade_leaves_out_the_weakly_relevant():
    assert value("mrr:min_grade=2", [1, 4], grades=[1, 2]) == 1 / 4


def test_shuffling_the_top_three_helps_the_worst_off_user():
    samples = [Rankings.from_ranks(ranks, n_items=10) for ranks in permutations([1, 2, 3])]
    worst_user = measure_named("map:worst=user")
    assert worst_value(worst_user, samples)[0] == worst_user(samples[0])[0] == close(0.3333)
    assert expected_value(worst_user, samples)[0] == close(0.6111)


def test_orientation():
    names = ("mrr", "map", "ndcg", "rbp", "recall@1000", "r-precision")
    precision = {name: precision_orientation(measure_named(name), 100_000, 10) for name in names}
    recall = {name: recall_orientation(measure_named(name), 100_000, 10) for name in names}
    assert max(precision, key=precision.get) == "mrr"
    assert precision["mrr"] == pytest.approx(1 - 1 / 99_991)
    assert (recall["mrr"], recall["recall@1000"], recall["r-precision"]) == close((0, 0.1, 0.1))
    assert min(recall["recall@1000"], recall["r-precision"]) > max(recall["ndcg"], recall["rbp"])


def test_curves_of_a_ranking():
    curve = Curve.from_ranks([1, 4, 5], n_retrieved=5, n_relevant=4, n_items=10)
    assert curve.recall.tolist() == [0.25, 0.25, 0.25, 0.5, 0.75, 1]
    assert curve.precision.tolist() == [1, 1 / 2, 1 / 3, 2 / 4, 3 / 5, 4 / 10]
    assert curve.interpolated_precision.tolist() == [1, 1, 1, 3 / 5, 3 / 5, 4 / 10]
    assert curve.fallout.tolist() == [0, 1 / 6, 2 / 6, 2 / 6, 2 / 6, 1]
    assert curve.auc == pytest.approx((6 + 4 + 4 + 2) / 24)
    assert [value(f"iprec:recall={level}", [1, 4, 5, inf]) for level in (0, 0.3, 0.75, 0.8)] == [1, 0.6, 0.6, 0]


@pytest.mark.parametrize("ranks", [[0], [1, 1], [1.5], [float("nan")]])
def test_impossible_ranks_are_refused(ranks):
    with pytest.raises(InputError, match="distinct whole numbers"):
        Rankings.from_ranks(ranks)
