"""Intervals and tests for runs that were fitted several times, so that both the queries and the fits are a sample.

The multi-bootstrap (Sellam et al., 2022) draws both anew, with the same queries for both runs. Of a mean, its variance
is a sum of parts that need no drawing. Three corrections make it hold its level with as few as two fits:

- The variance between fits is scaled by n / (n - 1).
- A query that changes from fit to fit adds to the variance between fits and to that between queries. It counts once.
- Each of the two gets the t quantile of its own degrees of freedom. Satterthwaite's joint ones trust two fits that
  agree by chance, and then call equal runs different more than twice too often.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from casmi_eval.measures.significance import (
    FIRST_PLACE_RESAMPLES,
    MIN_GROUPS,
    N_RESAMPLES,
    POWER,
    Groups,
    PairedTest,
    group_totals,
    has_too_few_groups,
)

Floats = NDArray[np.float64]

_ALPHA = 0.05
_EQUAL_DIGITS = 12  # Equal means of different numbers of fits must still tie.
_NO_VARIANCE = 1e-24
_LEAST_P_VALUE = 1 / (1 + N_RESAMPLES)  # as in the randomisation test


@dataclass(frozen=True, eq=False)
class FitValues:
    """A run's values, with a row for each fit and a column for each query."""

    values: Floats
    seeds: tuple[int, ...] | None = None  # of the fits, if they are known
    has_luck: bool = True  # False if nothing is learned, so that another fit would be the same

    def among(self, queries: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return replace(self, values=self.values[:, queries])

    @property
    def means(self) -> Floats:
        """Of each query."""
        return np.sort(self.values, axis=0).mean(axis=0)


class _Luck(NamedTuple):
    """What the choice of fits adds to the variance of a mean."""

    variance: float
    of_single_queries: float  # the part of it that is expected even if no fit shifts all queries together
    degrees: float


def _variance_of_mean(values: Floats, groups: Groups | None) -> float:
    """If the groups of queries were drawn anew."""
    residuals = np.sort(group_totals(values - np.sort(values).mean(), groups))
    n_groups = len(residuals)
    return float((residuals**2).sum()) * n_groups / max(1, n_groups - 1) / len(values) ** 2


def _luck_of(values: Floats, groups: Groups | None, weight: float) -> _Luck:
    """`weight` is 1/n for the mean of n fits."""
    degrees, deviations = len(values) - 1, values - values.mean(axis=0)
    variance = float(np.sort(deviations).mean(axis=1).var(ddof=1))
    of_single_queries = math.fsum(_variance_of_mean(row, groups) for row in deviations) / degrees
    if variance < _NO_VARIANCE:  # Reciprocal ranks take few values, so the means of unlike fits can be equal.
        variance = of_single_queries
    return _Luck(weight * variance, weight * of_single_queries, degrees)


def _joint_luck(first: _Luck, second: _Luck) -> _Luck:
    """Welch's degrees of freedom, with each run's share told by its queries, which are many, and not by its fits."""
    shares = [first.of_single_queries, second.of_single_queries]
    if sum(shares) < _NO_VARIANCE:
        shares = [1.0, 1.0]
    degrees = sum(shares) ** 2 / (shares[0] ** 2 / first.degrees + shares[1] ** 2 / second.degrees)
    return _Luck(first.variance + second.variance, first.of_single_queries + second.of_single_queries, degrees)


def _t_quantile(degrees: float, share: float) -> float:
    from scipy.special import stdtrit  # It takes a quarter of a second to import.

    return float(stdtrit(degrees, share))


def are_paired(new: FitValues, old: FitValues) -> bool:
    """Whether the runs' fits have the same seeds, one by one. Each pair is then independent of the others."""
    return new.seeds is not None and new.seeds == old.seeds


def _luck_between(new: FitValues, old: FitValues, groups: Groups | None) -> _Luck:
    repeated, other = sorted((new, old), key=lambda run: -len(run.values))
    n_fits = len(repeated.values)
    if len(other.values) == 1:  # A lone fit is taken to be as lucky as one of the other run's.
        return _luck_of(repeated.values, groups, 1 / n_fits + other.has_luck)
    apart = _joint_luck(*(_luck_of(run.values, groups, 1 / len(run.values)) for run in (new, old)))
    if not are_paired(new, old):
        return apart
    # Pairs cancel the luck of shared networks, but halve the degrees of freedom. The choice must not look at the
    # spread of the fits' means, which the test then uses.
    paired = _luck_of(new.values - old.values, groups, 1 / n_fits)
    return min(paired, apart, key=lambda luck: luck.of_single_queries * _t_quantile(luck.degrees, 1 - _ALPHA / 2) ** 2)


@dataclass(frozen=True, eq=False, kw_only=True)
class RepeatedTest(PairedTest):
    """`changes` are between each query's means over the fits. Fits that do not differ give the plain test."""

    new: FitValues
    old: FitValues

    def among(self, queries: NDArray[np.bool_] | NDArray[np.intp]) -> PairedTest:
        groups = None if self.groups is None else self.groups[queries]
        return paired_test(self.new.among(queries), self.old.among(queries), self.seed, groups, self.largest_change)

    @cached_property
    def _variances(self) -> list[tuple[float, float]]:
        """That of the fits and that of the queries, each with its degrees of freedom. Empty for the plain test."""
        n_queries = len(self.changes)
        if n_queries < 2 or has_too_few_groups(n_queries, len(self.totals)):
            return []
        luck = _luck_between(self.new, self.old, self.groups)
        if luck.variance < _NO_VARIANCE:
            return []
        of_queries = max(0.0, _variance_of_mean(self.changes, self.groups) - luck.of_single_queries)
        return [(luck.variance, luck.degrees), (of_queries, max(1, int(np.count_nonzero(self.totals)) - 1))]

    def _margin(self, share: float) -> float:
        """The error that is not exceeded, on one side, in this share of samples."""
        return math.sqrt(sum(variance * _t_quantile(degrees, share) ** 2 for variance, degrees in self._variances))

    @property
    def interval(self) -> list[float]:
        if not self._variances:
            return super().interval
        margin = self._margin(1 - _ALPHA / 2)
        return [max(-self.largest_change, self.delta - margin), min(self.largest_change, self.delta + margin)]

    @cached_property
    def p_value(self) -> float:
        """The level at which the interval just reaches 0."""
        from scipy.optimize import brentq

        def excess(p_value: float) -> float:
            return self._margin(1 - p_value / 2) - abs(self.delta)

        if not self._variances or np.count_nonzero(self.totals) < MIN_GROUPS:
            return super().p_value
        if excess(1.0) >= 0:
            return 1.0
        return _LEAST_P_VALUE if excess(_LEAST_P_VALUE) <= 0 else float(brentq(excess, _LEAST_P_VALUE, 1.0))

    def detectable_gain(self, alpha: float) -> float | None:
        if not self._variances:
            return super().detectable_gain(alpha)
        return self._margin(1 - alpha / 2) + self._margin(POWER)


def paired_test(
    new: FitValues, old: FitValues, seed: int = 0, groups: Groups | None = None, largest_change: float = 1.0
) -> PairedTest:
    """Of the change from `old` to `new`, with any number of fits on each side."""
    changes = new.means - old.means
    if len(new.values) == len(old.values) == 1:
        return PairedTest(changes, seed, groups, largest_change)
    return RepeatedTest(changes.round(_EQUAL_DIGITS), seed, groups, largest_change, new=new, old=old)


def mean_interval(run: FitValues, seed: int, groups: Groups | None) -> list[float]:
    """The 95% interval of the mean over queries and fits, for values from 0 to 1."""
    nothing = FitValues(np.zeros((1, run.values.shape[1])), has_luck=False)
    return [max(0.0, bound) for bound in paired_test(run, nothing, seed, groups).interval]


def resampled_luck(runs: Sequence[FitValues], seed: int) -> Floats:
    """A row for each resample: how far each run's mean moves when its fits are drawn anew. Paired runs draw alike."""
    luck = np.zeros((FIRST_PLACE_RESAMPLES, len(runs)))
    for place, run in enumerate(runs):
        n_fits, n_queries = run.values.shape
        if n_fits == 1 or not n_queries:
            continue
        means = np.sort(run.values).mean(axis=1)
        own_stream = run.seeds or means.view(np.uint64).tolist()  # So the order of the runs changes nothing.
        picks = np.random.default_rng([seed, *own_stream]).integers(n_fits, size=(FIRST_PLACE_RESAMPLES, n_fits))
        luck[:, place] = (means[picks].mean(axis=1) - means.mean()) * math.sqrt(n_fits / (n_fits - 1))
    return luck
