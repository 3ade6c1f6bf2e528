"""Whether a change is more than noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casmi_eval.measures.significance import PairedTest, holm

ALPHA = 0.05
BETTER, WORSE, NOT_DISTINGUISHABLE = "better", "worse", "not distinguishable"
# With fewer changed molecules the smallest p-value, 2 / 2^n, is above ALPHA: a test would only weaken the others.
_MIN_CHANGED = 6
_TOP_COUNTS = (1, 5, 10)
_NO_CHANGE = 1e-9


def verdict(delta: float, p_value: float | None) -> str:
    if p_value is None or p_value >= ALPHA:
        return NOT_DISTINGUISHABLE
    return BETTER if delta > 0 else WORSE


def slice_p_values(slices: Sequence[PairedTest]) -> list[float | None]:
    """Each slice's p-value, Holm-corrected among the slices; None where too few molecules changed for a test."""
    tested = [test for test in slices if np.count_nonzero(test.changes) >= _MIN_CHANGED]
    corrected = dict(zip(tested, holm([test.p_value for test in tested]), strict=True))
    return [corrected.get(test) for test in slices]


def concentration(test: PairedTest) -> list[dict[str, Any]]:
    """How much of a gain, or a loss, its largest molecules carry, and whether it is still there without them."""
    total = float(test.changes.sum())
    if abs(total) < _NO_CHANGE:
        return []
    largest_first = np.argsort(test.changes * np.sign(total))[::-1]
    gains = test.changes[largest_first] * np.sign(total)
    rows = []
    for top in _TOP_COUNTS:
        if top >= len(gains):
            break
        n_removed = min(top, int((gains > 0).sum()))
        rest = test.among(largest_first[n_removed:])
        rows.append(
            {
                "top": top,
                "share": float(gains[:n_removed].sum()) / abs(total),
                "delta_without": rest.delta + 0.0,
                "p_value_without": rest.p_value,
                "survives": verdict(rest.delta * np.sign(total), rest.p_value) == BETTER,
            }
        )
    return rows
