"""Intervals and tests for per-query values, and how far the order of several runs can be trusted.

Sums avoid BLAS, whose rounding depends on the number of threads, and values are sorted before resampling, so that
the order of the queries changes nothing.

Queries that are not independent, such as the spectra of one structure, have the same number in `groups`. A group is
drawn, and has its sign flipped, as a whole.

All resampling of queries is here. SciPy's routines are too slow for it: on 10,000 reciprocal ranks its bootstrap takes
30 times as long, and on 400 its permutation test 7 times.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from statistics import NormalDist
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from casmi_eval.support.errors import InputError

Groups = NDArray[np.int64]

N_RESAMPLES = 10_000
MIN_GROUPS = 6  # With fewer, the smallest p-value, 2 / 2^n, is above 0.05.
FIRST_PLACE_RESAMPLES = 2_000
POWER = 0.8
_CELLS_PER_BATCH = 250_000
# Many reciprocal ranks have few distinct values. To draw how often each occurs is then the same, and far quicker.
_MIN_VALUES_TO_TALLY = 2_000
_MIN_MEAN_TALLY = 10
_TALLIES_PER_BATCH = 500
_TALLY_BATCHES = range(N_RESAMPLES // _TALLIES_PER_BATCH)


class Tally(TypedDict):
    wins: int
    ties: int
    losses: int


def check_seed(seed: object) -> None:
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"the seed is {seed!r}. Give a whole number, 0 or more.")


def has_too_few_groups(n_queries: int, n_groups: int) -> bool:
    """Whether the queries repeat so few groups that resampling them would only feign certainty."""
    return n_groups < min(n_queries, MIN_GROUPS)


def group_totals(values: NDArray[np.float64], groups: Groups | None) -> NDArray[np.float64]:
    """The sum of each group's values, in the order of the groups' numbers. Without groups, the values."""
    if groups is None:
        return values
    order = np.argsort(values)
    return np.bincount(np.unique(groups, return_inverse=True)[1][order], values[order]).astype(np.float64)


@dataclass(frozen=True, eq=False)
class PairedTest:
    """Whether one run is better than another on the same queries. `changes` are its values less the other's."""

    changes: NDArray[np.float64]
    seed: int = 0
    groups: Groups | None = None
    largest_change: float = 1.0  # that the measure allows

    def among(self, queries: NDArray[np.bool_] | NDArray[np.intp]) -> "PairedTest":
        groups = None if self.groups is None else self.groups[queries]
        return PairedTest(self.changes[queries], self.seed, groups, self.largest_change)

    @cached_property
    def totals(self) -> NDArray[np.float64]:
        """Each group's net change."""
        return group_totals(self.changes, self.groups)

    def without_groups(self, places: NDArray[np.intp]) -> "PairedTest":
        """`places` are in `totals`."""
        own = np.arange(len(self.changes)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        return self.among(~np.isin(own, places))

    @property
    def delta(self) -> float:
        """0 without queries."""
        return float(self.changes.mean()) if len(self.changes) else 0.0

    @property
    def interval(self) -> list[float]:
        bounds = (-self.largest_change, self.largest_change)
        return list(bootstrap_interval(self.changes, seed=self.seed, groups=self.groups, bounds=bounds))

    @property
    def tally(self) -> Tally:
        changes = self.changes
        return {"wins": int((changes > 0).sum()), "ties": int((changes == 0).sum()), "losses": int((changes < 0).sum())}

    @cached_property
    def p_value(self) -> float:
        """How often flipping signs at random gives a mean as far from 0. Exact if up to 13 groups change."""
        return _randomisation_p_value(self.totals, self.seed)

    @property
    def sign_p_value(self) -> float:
        """The same test of the signs alone, which is exact. It suits preferences, whose changes have no size."""
        from scipy.special import betainc  # It takes a quarter of a second to import.

        fewer, more = sorted((int((self.totals > 0).sum()), int((self.totals < 0).sum())))
        return 1.0 if more - fewer <= 1 else 2 * float(betainc(more, fewer + 1, 0.5))

    def detectable_gain(self, alpha: float) -> float | None:
        """The least true gain that the test at `alpha` finds four times in five, if changes vary as these do."""
        n_queries, n_groups = len(self.changes), len(self.totals)
        if not n_queries or np.ptp(self.changes) == 0 or has_too_few_groups(n_queries, n_groups):
            return None
        if n_groups == n_queries:
            standard_error = float(self.changes.std(ddof=1)) / math.sqrt(n_queries)
        else:
            residuals = np.sort(group_totals(self.changes - self.delta, self.groups))
            standard_error = float(residuals.std(ddof=1)) * math.sqrt(n_groups) / n_queries
        normal = NormalDist()
        return (normal.inv_cdf(1 - alpha / 2) + normal.inv_cdf(POWER)) * standard_error


def bootstrap_interval(
    values: ArrayLike, *, seed: int = 0, groups: Groups | None = None, bounds: tuple[float, float] = (0.0, 1.0)
) -> tuple[float, float]:
    """The 95% percentile interval of the mean; NaN without values. Per-query differences give a paired interval.

    With too few groups it is `bounds`, the range that the values can have.
    """
    if _are_too_few(groups):
        return bounds
    return _central_95(_resampled_means(values, groups, np.random.default_rng(seed)))


def difference_interval(
    first: ArrayLike, second: ArrayLike, *, seed: int = 0, groups: tuple[Groups | None, Groups | None] = (None, None)
) -> tuple[float, float]:
    """The 95% interval of mean(first) - mean(second), for independent samples; NaN if either is empty.

    With too few groups in either it is -1 to 1.
    """
    if any(map(_are_too_few, groups)):
        return -1.0, 1.0
    generator = np.random.default_rng(seed)
    return _central_95(_resampled_means(first, groups[0], generator) - _resampled_means(second, groups[1], generator))


def _are_too_few(groups: Groups | None) -> bool:
    return groups is not None and has_too_few_groups(len(groups), len(np.unique(groups)))


def _randomisation_p_value(differences: ArrayLike, seed: int) -> float:
    changes = _sorted_finite(differences)
    changes = changes[changes != 0]
    sizes = np.abs(changes)
    sizes.sort()
    # Equal sums, added up in another order, must still count as equal.
    observed = abs(changes.sum()) - 1e-12 * sizes.sum()

    def count_as_extreme(flips: NDArray[np.integer]) -> int:
        return int((np.abs(np.where(flips, -sizes, sizes).sum(axis=1)) >= observed).sum())

    n_patterns = 2 ** len(sizes)
    if n_patterns <= N_RESAMPLES:
        return count_as_extreme(np.arange(n_patterns)[:, None] >> np.arange(len(sizes)) & 1) / n_patterns
    generator = np.random.default_rng(seed)
    if tally := _repeated_values(sizes):
        distinct, counts = tally
        sums = np.zeros(N_RESAMPLES)
        for size, count in zip(distinct, counts, strict=True):
            sums += size * (count - 2 * generator.binomial(count, 0.5, N_RESAMPLES))
        return (1 + int((np.abs(sums) >= observed).sum())) / (1 + N_RESAMPLES)
    draws = _draws(generator, below=2, width=len(sizes))
    return (1 + sum(map(count_as_extreme, draws))) / (1 + N_RESAMPLES)


def holm(p_values: ArrayLike) -> list[float]:
    """Holm's step-down correction, in the order given."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw, kind="stable")
    corrected = np.empty_like(raw)
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return [float(value) for value in np.minimum(corrected, 1.0)]


def _sorted_finite(values: ArrayLike) -> NDArray[np.float64]:
    numbers = np.sort(np.asarray(values, dtype=np.float64))
    if not np.isfinite(numbers).all():
        raise ValueError("per-query values must be finite; leave out the queries that have none")
    return numbers


def _repeated_values(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.intp]] | None:
    """The distinct values and their counts, where that pays."""
    if len(values) < _MIN_VALUES_TO_TALLY:
        return None
    distinct, counts = np.unique(values, return_counts=True)
    return (distinct, counts) if counts.mean() >= _MIN_MEAN_TALLY else None


def _draws(generator: np.random.Generator, below: int, width: int) -> Iterator[NDArray[np.int32]]:
    """N_RESAMPLES rows of random integers, in batches that bound memory."""
    rows = max(1, _CELLS_PER_BATCH // width)
    for start in range(0, N_RESAMPLES, rows):
        yield generator.integers(below, size=(min(rows, N_RESAMPLES - start), width), dtype=np.int32)


def _drawn_tallies(counts: NDArray[np.intp], generator: np.random.Generator) -> Iterator[NDArray[np.int64]]:
    """In batches, a row for each resample: how often it holds each distinct value."""
    return (generator.multinomial(counts.sum(), counts / counts.sum(), _TALLIES_PER_BATCH) for _ in _TALLY_BATCHES)


def _means_of_resampled_groups(
    values: NDArray[np.float64], groups: Groups, generator: np.random.Generator
) -> NDArray[np.float64]:
    """Still means over queries, so a group weighs as much as it has queries."""
    totals, sizes = group_totals(values, groups), np.unique(groups, return_counts=True)[1]
    kinds, counts = np.unique(np.column_stack([totals, sizes]), axis=0, return_counts=True)
    totals, sizes = kinds.T
    if counts.sum() >= _MIN_VALUES_TO_TALLY and counts.mean() >= _MIN_MEAN_TALLY:
        tallies = _drawn_tallies(counts, generator)
        return np.concatenate([(batch * totals).sum(axis=1) / (batch * sizes).sum(axis=1) for batch in tallies])
    totals, sizes = totals.repeat(counts), sizes.repeat(counts)
    draws = _draws(generator, len(totals), len(totals))
    return np.concatenate([totals[picks].sum(axis=1) / sizes[picks].sum(axis=1) for picks in draws])


def _resampled_means(values: ArrayLike, groups: Groups | None, generator: np.random.Generator) -> NDArray[np.float64]:
    sample = _sorted_finite(values)
    if groups is not None and len(np.unique(groups)) < len(sample):
        return _means_of_resampled_groups(np.asarray(values, dtype=np.float64), groups, generator)
    if not len(sample):
        return np.full(N_RESAMPLES, np.nan)
    if tally := _repeated_values(sample):
        distinct, counts = tally
        drawn = _drawn_tallies(counts, generator)
        return np.concatenate([(batch * distinct).sum(axis=1) for batch in drawn]) / len(sample)
    return np.concatenate([sample[picks].mean(axis=1) for picks in _draws(generator, len(sample), len(sample))])


def _central_95(estimates: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.quantile(estimates, [0.025, 0.975])
    return float(low), float(high)


def resampled_totals(values: NDArray[np.float64], n_resamples: int, seed: int) -> NDArray[np.float64]:
    """A row for each resample: the sum of each row of `values`, when the columns are drawn anew, the same for all."""
    n_rows, n_columns = values.shape
    generator = np.random.default_rng(seed)
    totals = np.empty((n_resamples, n_rows))
    for row in totals:
        counts = np.bincount(generator.integers(n_columns, size=n_columns), minlength=n_columns)
        row[:] = np.einsum("rq,q->r", values, counts.astype(float))  # Not BLAS, whose rounding depends on threads.
    return totals


def first_place_shares(
    values: NDArray[np.float64], *, seed: int = 0, groups: Groups | None = None, luck: NDArray[np.float64] | float = 0.0
) -> list[float]:
    """How often each run, a row, has the best mean when the queries are drawn anew.

    Equal runs share the place, and so do all where there are too few groups to tell. `luck` is added to the
    means, by resample and run.
    """
    if not values.size or _are_too_few(groups):
        return [1 / len(values)] * len(values)
    n_queries = values.shape[1]
    values = np.array([group_totals(row, groups) for row in values])
    # In an order that neither the queries' nor the runs' can change.
    by_run = values[np.lexsort(np.sort(values, axis=1).T)]
    ordered = np.ascontiguousarray(values[:, np.lexsort(by_run)])
    totals = resampled_totals(ordered, FIRST_PLACE_RESAMPLES, seed) + luck * n_queries
    are_first = np.isclose(totals, totals.max(axis=1, keepdims=True), rtol=1e-12, atol=0)
    return [float(share) for share in (are_first / are_first.sum(axis=1, keepdims=True)).mean(axis=0)]
