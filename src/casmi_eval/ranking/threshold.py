"""Choose the threshold from its curve."""

import numpy as np

from casmi_eval.ranking.policy import RouteCurves, ThresholdCurve
from casmi_eval.support.arrays import Array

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
