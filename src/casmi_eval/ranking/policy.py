"""What tuning chooses, and its file. The threshold is chosen from its curve."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NotRequired

import numpy as np
from pydantic import TypeAdapter
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from casmi_eval.support.arrays import Array

POLICY_FILE = "policy.json"
NEVER = 2.0  # a threshold that no similarity reaches


@dataclass(frozen=True)
class Policy:
    threshold: float
    pool_size: int
    tolerance_ppm: float


@dataclass(frozen=True)
class Calibration:
    """A logistic regression, with a slope for each feature by name."""

    intercept: float
    slopes: dict[str, float]


@dataclass(frozen=True)
class Logits:
    """A linear score for each outcome, from features by name."""

    intercepts: list[float]
    slopes: dict[str, list[float]]


@dataclass(frozen=True)
class Coverage:
    """The region of the features that the panels cover: a Mahalanobis distance up to `limit`."""

    centre: list[float]
    precision: list[list[float]]
    limit: float


@dataclass(frozen=True)
class RouteCurves:
    """For classes 1 and 2, the panel's MRR at each threshold, by either route alone, and by the better of the two."""

    n_molecules: int
    routed: list[list[float]]
    always_class1: list[float]
    always_class2: list[float]
    oracle: list[float]


@dataclass(frozen=True)
class ProbabilityModel:
    """What turns scores into probabilities, under any mix.

    A molecule has one of four outcomes: class 1, class 2, class 3 with its answer generated, and class 3 without.
    """

    outcomes: Logits  # as if all four were equally common
    is_possible: list[bool]  # for each outcome: whether the panel had enough of it
    shares: list[float]  # of the outcomes, where nothing else is known
    choices: list[dict[str, float]]  # for each of the first three: the weights of a softmax over the candidates
    recalls: list[float]  # and how often the answer is among those
    formula: Logits  # whether the first guess has the formula of an answer that is no candidate
    coverage: Coverage
    curves: RouteCurves | None  # None if the threshold is not to be chosen
    holds_for_queries: bool  # False with an outside model, whose scores the panel lacked


class ThresholdCurve(TypedDict):
    set: str
    slice: str
    n: int
    thresholds: list[float]
    mrr: list[float]
    chosen: float
    mrr_at_chosen: float
    mrr_at_used: float
    always_class1: float
    always_class2: float
    oracle: float


class PoolPoint(TypedDict):
    set: str
    tolerance_ppm: float | None  # None for fixed lists
    pool_size: int
    recall: float
    conditional_mrr: float | None
    mrr: float


class FitSummary(TypedDict):
    ranker: Literal["learned", "untrained"]
    routing: bool
    threshold: float | None
    threshold_source: Literal["tuned", "fixed", "frozen"]
    pool_size: int
    tolerance_ppm: float
    n_molecules: int
    routing_gain: NotRequired[float]
    routing_gains_nothing: NotRequired[bool]
    wrong_threshold_cost: NotRequired[float]


class FusionSummary(TypedDict):
    """The counts are of molecules that the scorers never saw. The gain in MRR is over the same method unfused."""

    weights: dict[str, float]  # by scorer
    is_tuned: bool
    n_tuning_molecules: int
    n_reported_molecules: int
    gain: NotRequired[float]
    gain_interval: NotRequired[list[float]]


class TuningFindings(TypedDict):
    warnings: list[str]
    fit: FitSummary
    fusion: NotRequired[FusionSummary]
    pool_curves: NotRequired[list[PoolPoint]]
    threshold_curves: NotRequired[list[ThresholdCurve]]


@dataclass(frozen=True)
class Tuning:
    policy: Policy
    findings: TuningFindings
    chances: ProbabilityModel | None = None  # None if the panel was too small
    calibration: Calibration | None = None  # what a model of format 1 has in their place

    @classmethod
    def load(cls, folder: Path) -> "Tuning":
        return TypeAdapter(cls).validate_json((folder / POLICY_FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / POLICY_FILE).write_bytes(TypeAdapter(Tuning).dump_json(self))


THRESHOLDS = np.round(np.linspace(0, 1, 51), 2)
_SMOOTHING = 0.05  # in similarity: the best threshold of one panel is mostly noise


def flat_optimum(mrr: Array, n_molecules: int) -> float:
    """The middle of the plateau: the stretch within one molecule's worth of the smoothed curve's top."""
    kernel = np.exp(-(((THRESHOLDS[:, None] - THRESHOLDS) / _SMOOTHING) ** 2) / 2)
    smooth = (kernel * mrr).sum(1) / kernel.sum(1)
    low = smooth < smooth.max() - 1 / n_molecules
    stretch = np.cumsum(low)
    plateau = np.flatnonzero((stretch == stretch[smooth.argmax()]) & ~low)
    return float(THRESHOLDS[plateau[len(plateau) // 2]])


def curve_under(curves: RouteCurves, mix: Array) -> ThresholdCurve:
    """The tuning panel's, with its classes in these shares, which sum to 1. It counts known structures only."""
    mrr = mix[0] * np.array(curves.routed[0]) + mix[1] * np.array(curves.routed[1])
    # Class 3 does not depend on the threshold, so it must not flatten the curve that chooses it.
    chosen = flat_optimum(mrr / max(1e-9, mix[0] + mix[1]), curves.n_molecules)
    at_chosen = float(mrr[THRESHOLDS.searchsorted(chosen)])
    return {
        "set": "panel, in the queries' mix",
        "slice": "all",
        "n": curves.n_molecules,
        "thresholds": THRESHOLDS.tolist(),
        "mrr": mrr.tolist(),
        "chosen": chosen,
        "mrr_at_chosen": at_chosen,
        "mrr_at_used": at_chosen,
        "always_class1": float(mix[:2] @ curves.always_class1),
        "always_class2": float(mix[:2] @ curves.always_class2),
        "oracle": float(mix[:2] @ curves.oracle),
    }
