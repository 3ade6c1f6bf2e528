"""The final merging of known and generated candidates, on pools small enough to rank by hand.

The model's evidence says nothing of a molecule's class, so the posterior is the batch's shares. Within its side, a
candidate's probability is in proportion to its `odds`.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from casmi_eval.ranking.confidence.beliefs import BatchShares
from casmi_eval.ranking.merging import BatchPolicy, Merger
from casmi_eval.ranking.policy import Coverage, Logits, Policy, ProbabilityModel, Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.threshold import NEVER, THRESHOLDS, RouteCurves

MODEL = ProbabilityModel(
    outcomes=Logits([0.0] * 4, {}),
    is_possible=[True] * 4,
    shares=[0.25] * 4,
    choices=[{"score": 1.0}] * 3,
    recalls=[1.0] * 3,
    formula=Logits([0.0], {}),
    coverage=Coverage([], [], np.inf),
    curves=None,
    holds_for_queries=True,
)
SHARES = [0.0, 0.4, 0.5, 0.1]  # class 1, class 2, generated, unreached
BY_CLASS_2 = Policy(NEVER, pool_size=9, tolerance_ppm=10)
POOL = pd.DataFrame(
    {
        "molecule": 0,
        "origin": ["database", "library", "generated", "generated"],
        "odds": [3, 1, 7, 3],
        "library_similarity": [0, 0.8, 0, 0],
        "class1_score": [np.nan, 1, np.nan, np.nan],
        "first_stage_score": [0.1, 0.9, 0, 0],
        "mass_error_ppm": [1, 1, 8, 1],
        "by_mass": True,
    },
    index=["best known", "match", "best generated", "other generated"],
)


def merger_of(pool, policy, model):
    scored = pool.assign(class2_score=np.log(pool["odds"]))
    return Merger(scored, QueryFacts(pd.Series([True])), Tuning(policy, {}, model))


def merged(pool=POOL, policy=BY_CLASS_2, shares=SHARES):
    """The kept candidates in order, with their probabilities."""
    table = merger_of(pool, policy, MODEL if shares else None).rank(
        BatchPolicy(policy, shares and BatchShares(shares), is_inferred=False)
    )
    kept = table[table["rank"] > 0].sort_values("rank")
    assert kept["rank"].tolist() == list(range(1, len(kept) + 1))
    return kept["probability"]


def assert_merged(found, expected):
    assert found.index.tolist() == list(expected)
    assert found.tolist() == pytest.approx(list(expected.values()))


def test_generated_candidates_go_among_the_known_by_probability():
    """The known share 0.4 as 3 to 1, and the generated 0.5 as 7 to 3."""
    assert_merged(merged(), {"best generated": 0.35, "best known": 0.3, "other generated": 0.15, "match": 0.1})


def test_the_library_route_keeps_its_order_and_levels_the_probabilities():
    """The match, at 0.1, goes before one at 0.3. Each gets the mean, which lifts the match over 0.15."""
    found = merged(policy=replace(BY_CLASS_2, threshold=0.8))
    assert_merged(found, {"best generated": 0.35, "match": 0.2, "best known": 0.2, "other generated": 0.15})


def test_a_known_candidate_wins_a_tie():
    found = merged(POOL.loc[["best generated", "best known"]], shares=[0.0, 0.5, 0.5, 0.0])
    assert_merged(found, {"best known": 0.5, "best generated": 0.5})


def test_without_generated_candidates_the_other_outcomes_share_their_probability():
    """Class 2 has 0.4 of the remaining 0.5."""
    assert_merged(merged(POOL[:2]), {"best known": 0.8 * 3 / 4, "match": 0.8 / 4})


def test_the_pools_size_cuts_only_known_candidates_and_by_the_first_stage():
    found = merged(policy=replace(BY_CLASS_2, pool_size=1))
    assert_merged(found, {"match": 0.4, "best generated": 0.35, "other generated": 0.15})


def test_the_tolerance_cuts_generated_candidates_too():
    found = merged(policy=replace(BY_CLASS_2, tolerance_ppm=5))
    assert_merged(found, {"other generated": 0.5, "best known": 0.3, "match": 0.1})


def test_without_a_model_of_probabilities_the_known_come_first():
    found = merged(shares=None)
    assert found.index.tolist() == POOL.index.tolist() and found.isna().all()


@pytest.mark.parametrize(("mix", "threshold", "route"), [((1, 0, 0), 0.3, "class1"), ((0, 1, 0), 0.9, "class2")])
def test_the_batchs_mix_sets_the_threshold_that_routes_it(mix, threshold, route):
    """Class 1 does best at 0.3, and class 2 at 0.9. The match's similarity lies between."""
    routed = [(1 - np.abs(THRESHOLDS - best)).tolist() for best in (0.3, 0.9)]
    merger = merger_of(POOL, BY_CLASS_2, replace(MODEL, curves=RouteCurves(10**6, routed, [0, 0], [0, 0], [1, 1])))
    batch = merger.batch_policy(mix)
    assert (batch.policy.threshold, batch.shares.outcomes) == (threshold, [*mix, 0])
    assert set(merger.rank(batch)["route"]) == {route}
