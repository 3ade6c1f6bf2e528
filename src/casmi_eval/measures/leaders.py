"""How far the order of several runs can be trusted."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

_N_RESAMPLES = 2_000
_POWER = 0.8


def first_place_shares(values: NDArray[np.float64], *, seed: int = 0) -> list[float]:
    """How often each run, a row, has the best mean when the queries are drawn anew. Equal runs share the place."""
    n_runs, n_queries = values.shape
    # In an order that neither the queries' nor the runs' can change.
    by_run = values[np.lexsort(np.sort(values, axis=1).T)]
    ordered = np.ascontiguousarray(values[:, np.lexsort(by_run)])
    generator = np.random.default_rng(seed)
    totals = np.empty((_N_RESAMPLES, n_runs))
    for row in totals:
        counts = np.bincount(generator.integers(n_queries, size=n_queries), minlength=n_queries)
        row[:] = np.einsum("rq,q->r", ordered, counts.astype(float))  # Not BLAS, whose rounding depends on threads.
    are_first = np.isclose(totals, totals.max(axis=1, keepdims=True), rtol=1e-12, atol=0)
    return [float(share) for share in (are_first / are_first.sum(axis=1, keepdims=True)).mean(axis=0)]


def detectable_gain(differences: NDArray[np.float64], alpha: float) -> float | None:
    """The least true gain that a paired test at `alpha` finds four times in five, if differences vary as these do."""
    if np.ptp(differences) == 0:
        return None
    standard_error = float(differences.std(ddof=1)) / math.sqrt(len(differences))
    normal = NormalDist()
    return (normal.inv_cdf(1 - alpha / 2) + normal.inv_cdf(_POWER)) * standard_error
