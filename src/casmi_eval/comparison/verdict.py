"""Whether a change is more than noise."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.contest.ties import reciprocal_rank_bounds
from casmi_eval.measures.significance import MIN_GROUPS, PairedTest, holm

ALPHA = 0.05
BETTER, WORSE, NOT_DISTINGUISHABLE = "better", "worse", "not distinguishable"
UNTRUSTED = "untrusted"  # The difference is significant, but the higher score cannot be trusted.
_TOP_COUNTS = (1, 5, 10)
_NO_CHANGE = 1e-9


class TieRange(TypedDict):
    """The least and the greatest lead that any order of two runs' ties would give."""

    low: float
    high: float
    could_reverse: bool  # whether some order leaves no lead, or gives it to the other run


def tie_range(run: pd.DataFrame, other: pd.DataFrame, k: int, of_further_fits: float = 0.0) -> TieRange | None:
    """Of the lead of `run` over `other`, on the same molecules. None if no order of ties changes it.

    Ties are known only of the first fits. `of_further_fits` is what the others add to the lead.
    """
    if run.empty:
        return None
    (worst, best), (others_worst, others_best) = (reciprocal_rank_bounds(table, k) for table in (run, other))
    low, high = float((worst - others_best).mean()), float((best - others_worst).mean())
    low, high = low + of_further_fits, high + of_further_fits
    if high - low < _NO_CHANGE:
        return None
    return {"low": low, "high": high, "could_reverse": low < _NO_CHANGE and high > -_NO_CHANGE}


def rests_on_ties(outcome: str, ties: TieRange | None) -> bool:
    return outcome in (BETTER, WORSE) and ties is not None and ties["could_reverse"]


def verdict(delta: float, p_value: float | None, doubted: tuple[bool, bool] = (False, False)) -> str:
    """Of a run whose score is `delta` above another's. `doubted` is of that run, and then of the other."""
    if p_value is None or p_value >= ALPHA:
        return NOT_DISTINGUISHABLE
    if doubted[0] if delta > 0 else doubted[1]:
        return UNTRUSTED
    return BETTER if delta > 0 else WORSE


def leak_clause(n_molecules: int, n_leak_free: int) -> str:
    """Words to end a verdict; empty without leaks."""
    if n_leak_free == n_molecules:
        return ""
    if n_leak_free == 0:
        return ", since every molecule leaks"
    return f", on the {n_leak_free:,} of {n_molecules:,} molecules without a leak"


def slice_p_values(slices: Sequence[PairedTest]) -> list[float | None]:
    """Each slice's p-value, Holm-corrected among the slices; None where too few answers changed for a test."""
    tested = [test for test in slices if np.count_nonzero(test.totals) >= MIN_GROUPS]
    corrected = dict(zip(tested, holm([test.p_value for test in tested]), strict=True))
    return [corrected.get(test) for test in slices]


def concentration(test: PairedTest) -> list[dict[str, Any]]:
    """How much of a gain, or a loss, its largest answers carry, and whether it is still there without them.

    `share` is of the net change, and has no bound when that is near 0. `share_of_gross` is of all gains, or losses.
    """
    total = float(test.changes.sum())
    if abs(total) < _NO_CHANGE:
        return []
    largest_first = np.argsort(test.totals * np.sign(total))[::-1]
    gains = test.totals[largest_first] * np.sign(total)
    rows = []
    for top in _TOP_COUNTS:
        if top >= len(gains):
            break
        n_removed = min(top, int((gains > 0).sum()))
        rest = test.without_groups(largest_first[:n_removed])
        carried = float(gains[:n_removed].sum())
        rows.append(
            {
                "top": top,
                "share": carried / abs(total),
                "share_of_gross": carried / float(gains[gains > 0].sum()),
                "delta_without": rest.delta + 0.0,
                "p_value_without": rest.p_value,
                "survives": verdict(rest.delta * np.sign(total), rest.p_value) == BETTER,
            }
        )
    return rows
