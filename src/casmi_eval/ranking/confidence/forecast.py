"""How right a set of molecules' guesses are likely to be, told without their answers."""

from statistics import NormalDist
from typing import Literal, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.ranking.confidence.outcomes import PRIOR_MOLECULES, by_class, inferred_shares, logits_of, posteriors
from casmi_eval.ranking.merging import BatchPolicy, Merger
from casmi_eval.ranking.policy import Coverage, ProbabilityModel
from casmi_eval.settings import FALSE_DISCOVERY_RATES
from casmi_eval.support.arrays import Array

CLAIMS = ("confidence", "q_value", "formula_confidence", "top5_confidence", "p_class1", "p_class2", "p_class3")
_RESAMPLES, _MOST_RESAMPLED = 100, 5000
# The standard deviation of what panels cannot show, and what is added if all molecules lie outside their range.
_PANELS_MISFIT, _OUTSIDE_MISFIT = 0.04, 0.15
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


def q_values(confidence: Array) -> Array:
    """For each first guess, the expected share that is wrong among all that are at least as confident."""
    falling = np.sort(confidence)[::-1]
    wrong_so_far = np.cumsum(1 - falling) / np.arange(1, len(falling) + 1)
    return wrong_so_far[(-falling).searchsorted(-confidence, "right") - 1]


def distances(features: pd.DataFrame, coverage: Coverage) -> Array:
    centred = features.to_numpy() - coverage.centre
    return np.sqrt(((centred @ np.array(coverage.precision)) * centred).sum(1).clip(0))


def claims_of(merger: Merger, ranked: pd.DataFrame, batch: BatchPolicy, model: ProbabilityModel) -> pd.DataFrame:
    """`CLAIMS` by molecule."""
    size, rank, probability = len(merger.has_peaks), ranked["rank"].to_numpy(), ranked["probability"].to_numpy()

    def total(rows: Array) -> Array:
        return np.bincount(merger.owner[rows], probability[rows], size).clip(0, 1)

    formula, first_formula = pd.factorize(ranked["formula"])[0], np.full(size, -1)
    first_formula[merger.owner[rank == 1]] = formula[rank == 1]
    if_missed = (0.5 + 0.5 * np.tanh(logits_of(merger.features, model.formula)[:, 0] / 2)) * (first_formula >= 0)
    confidence = total(rank == 1)
    values = [
        confidence,
        q_values(confidence),
        total((rank > 0) & (formula == first_formula[merger.owner])) + (1 - total(rank > 0)) * if_missed,
        total((rank > 0) & (rank <= 5)),
        *by_class(posteriors(merger.likelihoods, np.array(batch.shares))).T,
    ]
    return pd.DataFrame(np.column_stack(values), merger.features.index, list(CLAIMS))


def _mix_variance(merger: Merger, if_outcome: Array, usual: Array) -> float:
    """Return the forecast's variance over the mixes that resamples of the molecules point to."""
    rng, telling = np.random.default_rng(0), merger.telling_likelihoods()
    if not len(telling):
        return 0.0
    counts = rng.poisson(1, (_RESAMPLES, min(len(telling), _MOST_RESAMPLED))).astype(float)
    sample = telling[np.linspace(0, len(telling) - 1, counts.shape[1]).astype(int)]
    # The prior is as unsure as its weight says: a few molecules must not make it look certain.
    priors = rng.dirichlet(PRIOR_MOLECULES * usual + 1e-3, _RESAMPLES)
    mixes = inferred_shares(sample, priors, counts)
    return float(np.var([(posteriors(merger.likelihoods, shares) * if_outcome).sum(1).mean() for shares in mixes]))


def forecast_of(
    merger: Merger, ranked: pd.DataFrame, claims: pd.DataFrame, batch: BatchPolicy, model: ProbabilityModel, k: int
) -> Forecast:
    size, rank, shares = len(claims), ranked["rank"].to_numpy(), np.array(batch.shares)
    worth = np.where((rank >= 1) & (rank <= k), 1 / rank.clip(1), 0)

    def if_outcome(values: Array) -> Array:
        return np.column_stack([np.bincount(merger.owner, values * given, size) for given in merger.given_outcome.T])

    posterior = posteriors(merger.likelihoods, shares)
    expected, squared = ((posterior * if_outcome(values)).sum(1) for values in (worth, worth**2))
    is_outside = (distances(merger.features, model.coverage) > model.coverage.limit) & merger.has_peaks
    variance = (squared - expected**2).sum() / size**2 + (_PANELS_MISFIT + _OUTSIDE_MISFIT * is_outside.mean()) ** 2
    if batch.is_inferred:
        variance += _mix_variance(merger, if_outcome(worth), np.array(model.shares))
    mrr, reach = float(expected.mean()), NormalDist().inv_cdf(0.975) * float(np.sqrt(variance))
    return {
        "mrr": mrr,
        "interval": [max(0.0, mrr - reach), min(1.0, mrr + reach)],
        "mix": by_class(shares).tolist(),
        "mix_source": "inferred" if batch.is_inferred else "given",
        "n": size,
        "first_right": float(claims["confidence"].mean()),
        "passing": {str(rate): int((claims["q_value"] <= rate).sum()) for rate in FALSE_DISCOVERY_RATES},
        "outside_share": float(is_outside.mean()),
        "is_outside": bool(is_outside.mean() > _OUTSIDE_SHARE and is_outside.sum() >= min(size, _LEAST_OUTSIDE)),
    }
