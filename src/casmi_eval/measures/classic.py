"""Set and graded measures, a value per query. Without a cut-off `k`, the set is all that was retrieved."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from casmi_eval.measures.rankings import Floats, Rankings, ratio
from casmi_eval.measures.recall_level import RecallLevelMetric, logarithmic
from casmi_eval.support.errors import InputError


def _hits(rankings: Rankings, k: float | NDArray) -> Floats:
    return rankings.total(rankings.exposed(np.ones_like, k))


def _n_nonrelevant(rankings: Rankings, measure: str) -> NDArray:
    if rankings.n_items is None:
        raise InputError(f"{measure} counts the items that were not retrieved; give --n-items, the collection's size")
    return rankings.n_items - rankings.n_relevant


def precision(rankings: Rankings, k: float = np.inf) -> Floats:
    """A list shorter than k is still divided by k."""
    return ratio(_hits(rankings, k), k if np.isfinite(k) else rankings.n_retrieved)


def recall(rankings: Rankings, k: float = np.inf) -> Floats:
    return ratio(_hits(rankings, k), rankings.n_relevant)


def fallout(rankings: Rankings, k: float = np.inf) -> Floats:
    return ratio(np.minimum(rankings.n_retrieved, k) - _hits(rankings, k), _n_nonrelevant(rankings, "fallout"))


def hit(rankings: Rankings, k: float = np.inf) -> Floats:
    return RecallLevelMetric(lambda ranks: ranks <= k, lambda levels, _: levels == 1)(rankings)


def r_precision(rankings: Rankings) -> Floats:
    return ratio(_hits(rankings, rankings.n_relevant), rankings.n_relevant)


def f_beta(precisions: ArrayLike, recalls: ArrayLike, beta: float = 1.0) -> Floats:
    p, r = np.asarray(precisions), np.asarray(recalls)
    return ratio((1 + beta**2) * p * r, beta**2 * p + r)


def effectiveness(precisions: ArrayLike, recalls: ArrayLike, alpha: float = 0.5) -> Floats:
    """Van Rijsbergen's E; lower is better."""
    p, r = np.asarray(precisions), np.asarray(recalls)
    return 1 - ratio(p * r, alpha * r + (1 - alpha) * p)


def interpolated_precision(rankings: Rankings, least_recall: float) -> Floats:
    """The best precision at this recall or more."""
    rankings.require_fixed_order("interpolated precision")
    reached = rankings.levels / rankings.n_relevant[rankings.queries] >= least_recall - 1e-12
    best = np.zeros(len(rankings.query_ids))
    np.maximum.at(best, rankings.queries[reached], (rankings.levels / rankings.ranks)[reached])
    return best


def area_under_roc(rankings: Rankings) -> Floats:
    """The share of (relevant, other) pairs in the right order. Unretrieved items tie, for half a pair."""
    n_others = _n_nonrelevant(rankings, "auc")
    n_found = rankings.n_found
    others_ahead = rankings.total(rankings.exposed(lambda ranks: ranks)) - n_found * (n_found + 1) / 2
    others_unretrieved = n_others - (rankings.n_retrieved - n_found)
    right_pairs = n_found * n_others.astype(float) - others_ahead
    right_pairs += (rankings.n_relevant - n_found) * others_unretrieved / 2
    return ratio(right_pairs, rankings.n_relevant * n_others.astype(float))


def _gains(rankings: Rankings, gain: str) -> Floats:
    if gain == "linear":
        return rankings.grades
    if rankings.grades.max(initial=0) > 1000:
        raise InputError(f"a grade of {rankings.grades.max():g} is too large for the gain 2^grade - 1; use linear gain")
    return 2**rankings.grades - 1


def dcg(rankings: Rankings, k: float = np.inf, gain: str = "linear") -> Floats:
    return rankings.total(rankings.shared_in_ties(_gains(rankings, gain)) * rankings.exposed(logarithmic, k))


def ndcg(rankings: Rankings, k: float = np.inf, gain: str = "linear") -> Floats:
    ideal_gains = _gains(rankings, gain)[np.lexsort((-rankings.grades, rankings.queries))]
    ideal = rankings.total(ideal_gains * logarithmic(rankings.levels.astype(float)) * (rankings.levels <= k))
    return ratio(dcg(rankings, k, gain), ideal)
