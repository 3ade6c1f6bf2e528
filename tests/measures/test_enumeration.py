"""The theory of the worst case, checked against every ranking and every user of a small collection."""

from itertools import combinations, permutations, product
from math import comb, inf, log2

import numpy as np
import pytest

from casmi_eval.comparison.run_metrics import metrics
from casmi_eval.measures import recall_level
from casmi_eval.measures.catalogue import Measure, measure_named
from casmi_eval.measures.comparison import expected_value
from casmi_eval.measures.preferences import leximin, lexirecall
from casmi_eval.measures.rankings import Rankings

N = 6
METRICS = {
    "mrr": (recall_level.RECIPROCAL_RANK, lambda rank: 1 / rank),
    "map": (recall_level.AVERAGE_PRECISION, lambda rank: 1 / rank),
    "ndcg": (recall_level.binary_ndcg(), lambda rank: 1 / log2(rank + 1)),
    "rbp": (recall_level.rank_biased_precision(0.8), lambda rank: 0.2 * 0.8 ** (rank - 1)),
    "tse": (recall_level.total_search_efficiency(), lambda rank: 1 / rank),
}
# Not top-heavy, so no single item is the worst case and no shortcut applies.
SHRINKING = recall_level.RecallLevelMetric(recall_level.reciprocal, lambda levels, n_relevant: 1 / n_relevant**2)


def subsets(items):
    return [subset for size in range(1, len(items) + 1) for subset in combinations(items, size)]


def utility(metric, ranks):
    return metric(Rankings.from_ranks(ranks, n_items=N))[0]


@pytest.fixture(scope="module", params=METRICS)
def case(request):
    metric, exposure = METRICS[request.param]
    return request.param, exposure, {ranks: utility(metric, ranks) for ranks in subsets(range(1, N + 1))}


def test_top_heaviness(case):
    _, _, utilities = case
    for ranks, everything in utilities.items():
        assert all(utilities[ranks[start:]] <= everything + 1e-12 for start in range(len(ranks)))


def test_the_worst_off_user_and_provider_get_the_tse(case):
    name, exposure, utilities = case
    tse = recall_level.total_search_efficiency(METRICS[name][0].exposure)
    for ranks in utilities:
        expected = pytest.approx(utility(tse, ranks))
        assert exposure(ranks[-1]) == expected
        assert min(utilities[wanted] for wanted in subsets(ranks)) == expected
        assert min(sum(map(exposure, owned)) for owned in subsets(ranks)) == expected
        assert utility(measure_named(f"{name}:worst=user"), ranks) == expected
        assert utility(measure_named(f"{name}:worst=provider"), ranks) == expected


def test_lexirecall_is_the_leximin_of_users_and_of_providers(case):
    _, exposure, utilities = case
    users = {ranks: [round(utilities[wanted], 12) for wanted in subsets(ranks)] for ranks in utilities}
    providers = {ranks: [round(sum(map(exposure, owned)), 12) for owned in subsets(ranks)] for ranks in utilities}
    for first, second in product(utilities, repeat=2):
        if len(first) == len(second):
            assert lexirecall(first, second) == leximin(users[first], users[second])
            assert lexirecall(first, second) == leximin(providers[first], providers[second])


def test_lexirecall_of_cut_rankings_is_that_with_the_missing_items_at_the_bottom():
    cut = [ranks for size in range(4) for ranks in combinations(range(1, 5), size)]
    complete = {
        ranks: Rankings.from_ranks([*ranks, *[inf] * (3 - len(ranks))], n_items=9).completed().ranks for ranks in cut
    }
    assert complete[(2,)].tolist() == [2, 8, 9]
    for first, second in product(cut, repeat=2):
        assert lexirecall(first, second) == lexirecall(complete[first], complete[second])


def test_random_rankings_tie_once_in_n_choose_m():
    rankings = list(combinations(range(1, N + 1), 3))
    ties = [lexirecall(first, second) == 0 for first, second in product(rankings, repeat=2)]
    assert np.mean(ties) == pytest.approx(1 / comb(N, 3))


def test_the_worst_user_of_a_metric_that_is_not_top_heavy():
    for ranks in combinations(range(1, N + 1), 3):
        worst = min(utility(SHRINKING, wanted) for wanted in subsets(ranks))
        assert utility(SHRINKING.worst_user, ranks) == pytest.approx(worst)
    assert utility(SHRINKING.worst_user, [4, 5, 6]) < utility(SHRINKING, [6])


@pytest.mark.parametrize("metric", [*(metric for metric, _ in METRICS.values()), SHRINKING])
def test_the_least_expected_utility_under_sampled_rankings(metric):
    generator = np.random.default_rng(1)
    samples = np.array([generator.permutation(N)[:4] + 1 for _ in range(5)])
    rankings = [Rankings.from_ranks(sample, n_items=N) for sample in samples]
    users = [np.mean([utility(metric, sample[list(wanted)]) for sample in samples]) for wanted in subsets(range(4))]
    providers = [metric.exposure(samples[:, owned] * 1.0).sum(axis=1).mean() for owned in subsets(range(4))]
    assert expected_value(Measure(metric, worst="user"), rankings)[0] == pytest.approx(min(users))
    assert expected_value(Measure(metric, worst="provider"), rankings)[0] == pytest.approx(min(providers))


@pytest.mark.parametrize("seed", range(5))
def test_tied_scores_give_the_mean_and_extremes_of_every_order(seed):
    names = "p@3 recall@4 fallout@3 hit@2 r-precision f1@3 e@3 mrr mrr@2 map map@4 ndcg@4 dcg:gain=exponential rbp"
    measures = [*names.split(), "tse", "tse@5", "auc", "map:min_grade=2"]
    worst_off = ["map:worst=user", "tse:worst=user", "rbp:worst=provider"]
    generator = np.random.default_rng(seed)
    ties = ["a", "bcd", "ef"] if seed % 2 else ["abcd", "ef"]
    qrels = {"q": {doc: int(generator.integers(3)) for doc in "abcdef"} | {"c": 2} | ({} if seed else {"z": 1})}
    tied = {"q": {doc: -score for score, docs in enumerate(ties) for doc in docs}}
    orders = [{"q": [doc for docs in order for doc in docs]} for order in product(*map(permutations, ties))]
    every = metrics(qrels, orders, measures + worst_off, n_items=9)

    def with_ties(rule):
        return metrics(qrels, tied, measures + worst_off, n_items=9, ties=rule).means["run"]

    assert with_ties("expected") == pytest.approx(every.as_samples().loc["expected"].to_dict(), abs=1e-12)
    assert with_ties("worst") == pytest.approx(every.as_samples().loc["worst"].to_dict(), abs=1e-12)
    for name, values in every.table()[measures].items():
        best = values.min() if name.startswith(("fallout", "e@")) else values.max()
        assert (with_ties("expected")[name], with_ties("best")[name]) == pytest.approx((values.mean(), best))
