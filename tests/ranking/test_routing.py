import numpy as np
import pandas as pd
import pytest

from casmi_eval.ranking.policy import Policy, Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.threshold import NEVER, goes_to_library

SCORED = pd.DataFrame(
    {
        "molecule": [0, 0, 0, 0, 1, 1],
        "tiebreak": range(6),
        "library_similarity": [0.8, 0.3, 0, 0, 0, 0],
        "class1_score": [0.8, 0.3, np.nan, np.nan, np.nan, np.nan],
        "class2_score": [0.0, 1, 2, 3, 1, 1],
        "first_stage_score": [0.1, 0.9, 0.8, 0.7, 0, 0],
        "mass_error_ppm": [15, 1, -8, 1, 15, 18],
        "by_mass": [False, True, True, True, True, True],
    }
)


@pytest.mark.parametrize(
    ("policy", "route", "ranks"),
    [
        (Policy(0.8, 9, 20), "class1", [1, 2, 4, 3]),  # Class 2 fills the slots after the matches.
        (Policy(0.81, 9, 20), "class2", [4, 3, 2, 1]),
        (Policy(NEVER, 9, 20), "class2", [4, 3, 2, 1]),
        (Policy(0.8, 9, 5), "class1", [1, 2, 0, 3]),  # A library hit needs no matching mass.
        (Policy(0.8, 2, 20), "class2", [0, 2, 1, 0]),  # The cut goes by the first stage, and takes the match along.
    ],
)
def test_a_policy_cuts_routes_and_orders(policy, route, ranks):
    ranked = Ranked(SCORED, QueryFacts(pd.Series([True, True])), Tuning(policy, {}), None).table
    assert (set(ranked["route"][:4]), ranked["rank"][:4].tolist()) == ({route}, ranks)
    # No tolerance empties a pool, and ties keep the order of the hashes.
    assert ranked[["route", "rank"]][4:].to_numpy().tolist() == [["class2", 1], ["class2", 2]]


def test_the_ends_of_the_threshold():
    similarity = np.array([0, 0.01, np.float32(0.9999999)])
    assert goes_to_library(similarity, 0).tolist() == [False, True, True]
    assert goes_to_library(similarity, 1).tolist() == [False, False, True]
