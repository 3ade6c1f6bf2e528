"""How right a set of molecules' guesses are likely to be, told without their answers."""

from dataclasses import replace
from statistics import NormalDist
from typing import Literal, NotRequired, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.ranking.confidence.beliefs import BatchShares
from casmi_eval.ranking.confidence.outcomes import FOREIGN, PRIOR_MOLECULES, WIDE, inferred_shares, mix_of
from casmi_eval.ranking.merging import BatchPolicy, Merger
from casmi_eval.ranking.policy import Coverage, ProbabilityModel
from casmi_eval.settings import FALSE_DISCOVERY_RATES
from casmi_eval.support.arrays import Array

_RESAMPLES, _MOST_RESAMPLED = 100, 5000
# The standard deviation of what panels cannot show, and what is added if all molecules lie outside their range.
_PANELS_MISFIT, _OUTSIDE_MISFIT = 0.04, 0.15
# What is added for each unit of the forecast times the share of class 3. Chosen with benchmarks/forecast.py.
_CLASS3_MISFIT = 0.2
_OUTSIDE_SHARE, _LEAST_OUTSIDE = 0.15, 3


class Forecast(TypedDict):
    mrr: float
    interval: list[float]  # 95%
    mix: list[float]
    mix_source: Literal["inferred", "given"]
    n: int
    first_right: float  # the expected share of the first guesses
    passing: dict[str, int]  # by false discovery rate, the first guesses whose q-value is within it
    outside_share: float  # of the molecules, whose evidence is unlike any panel molecule's
    is_outside: bool
    no_candidate_share: NotRequired[float]  # of the spectra, which are not those of any structure of their mass
    only_wide_share: NotRequired[float]  # of the molecules, whose answer only the wide database has


def distances(features: pd.DataFrame, coverage: Coverage) -> Array:
    centred = features.to_numpy()[:, : len(coverage.centre)] - coverage.centre
    return np.sqrt(((centred @ np.array(coverage.precision)) * centred).sum(1).clip(0))


def _mix_variance(merger: Merger, shares: BatchShares, if_outcome: Array, usual: Array) -> float:
    """Return the forecast's variance over the mixes that resamples of the molecules point to."""
    beliefs, rng = merger.beliefs, np.random.default_rng(0)
    telling, weights = beliefs.telling(shares, beliefs.weights())
    if not len(telling):
        return 0.0
    counts = rng.poisson(1, (_RESAMPLES, min(len(telling), _MOST_RESAMPLED))).astype(float)
    sample = np.linspace(0, len(telling) - 1, counts.shape[1]).astype(int)
    # The prior is as unsure as its weight says: a few molecules must not make it look certain.
    priors = rng.dirichlet(PRIOR_MOLECULES * usual + 1e-3, _RESAMPLES)
    mixes = inferred_shares(telling[sample], priors, counts * weights[sample])
    totals = [(beliefs.joint(replace(shares, outcomes=mix.tolist())) * if_outcome).sum() for mix in mixes]
    return float(np.var(np.array(totals) / len(merger.facts.has_peaks)))


def _are_outside(merger: Merger, joint: Array, coverage: Coverage) -> Array:
    """By molecule, whether the evidence under its likeliest hypothesis is unlike any panel molecule's."""
    groups, are_outside = merger.beliefs.choice.groups, np.zeros(len(merger.facts.has_peaks), bool)
    likeliest = groups.order(joint.sum(1))[groups.starts]
    are_outside[merger.beliefs.owner[likeliest]] = distances(merger.features.iloc[likeliest], coverage) > coverage.limit
    return are_outside & merger.facts.has_peaks.to_numpy(bool)


def misfit(mrr: float, class3_share: float, outside_share: float) -> float:
    """The standard deviation of a forecast's error that panels cannot show.

    They tell least of class 3: how often it passes for class 2, and how often it is in reach, differ with the source.
    """
    return _PANELS_MISFIT + _OUTSIDE_MISFIT * outside_share + _CLASS3_MISFIT * mrr * class3_share


def forecast_of(
    merger: Merger, ranked: pd.DataFrame, claims: pd.DataFrame, batch: BatchPolicy, model: ProbabilityModel, k: int
) -> Forecast:
    assert batch.shares
    size, rank, joint = len(claims), ranked["rank"].to_numpy(), merger.beliefs.joint(batch.shares)
    worth = np.where((rank >= 1) & (rank <= k), 1 / rank.clip(1), 0)

    def if_outcome(values: Array) -> Array:
        by_outcome = [np.bincount(merger.under, values * given, len(joint)) for given in merger.given_outcome.T]
        return np.column_stack(by_outcome)

    expected, squared = (merger.beliefs.by_molecule(joint * if_outcome(own)).sum(1) for own in (worth, worth**2))
    is_outside = _are_outside(merger, joint, model.coverage)
    mrr, mix = float(expected.mean()), mix_of(batch.shares.outcomes)
    variance = (squared - expected**2).sum() / size**2 + misfit(mrr, mix[2], is_outside.mean()) ** 2
    if batch.is_inferred:
        variance += _mix_variance(merger, batch.shares, if_outcome(worth), merger.beliefs.usual)
    reach = NormalDist().inv_cdf(0.975) * float(np.sqrt(variance))
    forecast: Forecast = {
        "mrr": mrr,
        "interval": [max(0.0, mrr - reach), min(1.0, mrr + reach)],
        "mix": mix.tolist(),
        "mix_source": "inferred" if batch.is_inferred else "given",
        "n": size,
        "first_right": float(claims["confidence"].mean()),
        "passing": {str(rate): int((claims["q_value"] <= rate).sum()) for rate in FALSE_DISCOVERY_RATES},
        "outside_share": float(is_outside.mean()),
        "is_outside": bool(is_outside.mean() > _OUTSIDE_SHARE and is_outside.sum() >= min(size, _LEAST_OUTSIDE)),
    }
    if model.knows_foreign:
        forecast["no_candidate_share"] = float(joint[:, FOREIGN].sum() / size)
    if merger.weighs_wide:
        forecast["only_wide_share"] = float(joint[:, WIDE].sum() / size)
    return forecast
