"""Whether a change is more than noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casmi_eval.measures.significance import holm, randomisation_p_value

ALPHA = 0.05
BETTER, WORSE, NOT_DISTINGUISHABLE = "better", "worse", "not distinguishable"
# With fewer changed molecules the smallest p-value, 2 / 2^n, is above ALPHA: a test would only weaken the others.
_MIN_CHANGED = 6
_TOP_COUNTS = (1, 5, 10)


def verdict(delta: float, p_value: float | None) -> str:
    if p_value is None or p_value >= ALPHA:
        return NOT_DISTINGUISHABLE
    return BETTER if delta > 0 else WORSE


def slice_p_values(changes: np.ndarray, masks: Sequence[np.ndarray], seed: int) -> list[float | None]:
    """Each slice's p-value, Holm-corrected among the slices; None where too few molecules changed for a test."""
    tested = [index for index, mask in enumerate(masks) if np.count_nonzero(changes[mask]) >= _MIN_CHANGED]
    raw = [randomisation_p_value(changes[masks[index]], seed=seed) for index in tested]
    corrected = dict(zip(tested, holm(raw), strict=True))
    return [corrected.get(index) for index in range(len(masks))]


def concentration(changes: np.ndarray, seed: int) -> list[dict[str, Any]]:
    """How much of a gain, or a loss, its largest molecules carry, and whether it is still there without them."""
    total = float(changes.sum())
    if abs(total) < 1e-9:
        return []
    gains = np.sort(changes * np.sign(total))[::-1]
    rows = []
    for top in _TOP_COUNTS:
        if top >= len(gains):
            break
        n_removed = min(top, int((gains > 0).sum()))
        rest = gains[n_removed:]
        p_value = randomisation_p_value(rest, seed=seed)
        rows.append(
            {
                "top": top,
                "share": float(gains[:n_removed].sum()) / abs(total),
                "delta_without": float(rest.mean() * np.sign(total)) + 0.0,
                "p_value_without": p_value,
                "survives": verdict(rest.mean(), p_value) == BETTER,
            }
        )
    return rows
