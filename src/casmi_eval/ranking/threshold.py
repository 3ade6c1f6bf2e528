"""The threshold in use: which route a molecule takes, and which threshold a set of molecules gets.

A molecule whose best library match reaches the threshold takes the route of class 1, which trusts that match. Any
other takes that of class 2. The best threshold depends on how many of the molecules are in the library, so a model
keeps each class's curve of MRR against the threshold, and each set of molecules gets the optimum under its own mix.
`fit/threshold.py` measures those curves on the tuning panel.
"""

from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from casmi_eval.support.arrays import Array

THRESHOLDS = np.round(np.linspace(0, 1, 51), 2)  # those that are tried
NEVER = 2.0  # a threshold that no similarity reaches
_SMOOTHING = 0.05  # in similarity: the best threshold of one panel is mostly noise
_ROUNDING = 1e-6  # Similarities are stored in single precision, where 1 may fall short.


def goes_to_library(best_similarity: Array, threshold: float | Array) -> Array:
    """Tell whether each molecule takes the route of class 1. Even a threshold of 0 needs a match."""
    return (best_similarity > 0) & (best_similarity >= threshold - _ROUNDING)


def flat_optimum(mrr: Array, n_molecules: int) -> float:
    """Choose the threshold in the middle of the stretch within one molecule's worth of the smoothed curve's top."""
    kernel = np.exp(-(((THRESHOLDS[:, None] - THRESHOLDS) / _SMOOTHING) ** 2) / 2)
    smooth = (kernel * mrr).sum(1) / kernel.sum(1)
    low = smooth < smooth.max() - 1 / n_molecules
    stretch = np.cumsum(low)
    plateau = np.flatnonzero((stretch == stretch[smooth.argmax()]) & ~low)
    return float(THRESHOLDS[plateau[len(plateau) // 2]])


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


@dataclass(frozen=True)
class RouteCurves:
    """For classes 1 and 2, the panel's MRR at each threshold, by either route alone, and by the better of the two."""

    n_molecules: int
    routed: list[list[float]]
    always_class1: list[float]
    always_class2: list[float]
    oracle: list[float]


def curve_under(curves: RouteCurves, mix: Array) -> ThresholdCurve:
    """Weigh the tuning panel's curves by the classes' shares, which sum to 1, and choose the threshold on the sum."""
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
