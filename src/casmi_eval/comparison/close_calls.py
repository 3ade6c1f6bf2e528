"""Which molecules moved by more than another fit of the same method would move them."""

from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import groups_of
from casmi_eval.assessment.molecule_columns import ANSWER_PROBABILITY, numbers
from casmi_eval.comparison.pairing import Pair, leak_free
from casmi_eval.measures.significance import PairedTest
from casmi_eval.results.folders import Result
from casmi_eval.support.arrays import Array

# A new seed moves about 1% of molecules' ranks with a greater change than this in their answer's probability.
# `benchmarks/refits.py` measures it.
LUCKY_CHANGE = 0.3
LEAST_PROBABILITY = 1e-3  # An answer that is not in the pool has none, and no logarithm.


def shares_its_fit(old: Result, new: Result) -> bool | None:
    """None if a side does not record its fit."""
    fits = [result.run.get("fit") for result in (old, new)]
    return None if None in fits else fits[0] == fits[1]


def _has_probabilities(pair: Pair) -> bool:
    return not any(np.isnan(numbers(side, ANSWER_PROBABILITY)).any() for side in (pair.old, pair.new))


def is_close_call(rank_change: Array, probability_change: Array, bound: float = LUCKY_CHANGE) -> Array:
    """Whether each molecule's rank moved although its answer's probability did not follow by more than `bound`."""
    return (rank_change != 0) & (np.sign(rank_change) * probability_change <= bound)


def with_close_calls(table: pd.DataFrame, pair: Pair, shared_fit: bool | None) -> pd.DataFrame:
    """`table` has a `delta` for each row of the pair. Without probabilities, only a shared fit can tell."""
    table = table.copy()
    if _has_probabilities(pair):
        old, new = (numbers(side, ANSWER_PROBABILITY) for side in (pair.old, pair.new))
        table["old_probability"], table["new_probability"], table["probability_change"] = old, new, new - old
        table["close_call"] = is_close_call(table["delta"].to_numpy(), new - old)
    if shared_fit:
        table["close_call"] = False
    return table


def reliable_moves(table: pd.DataFrame) -> dict[str, int | None]:
    if "close_call" not in table:
        return dict.fromkeys(("reliably_improved", "reliably_worsened", "close_calls"))
    outcomes = table.loc[~table["close_call"], "outcome"]
    return {
        "reliably_improved": int((outcomes == "improved").sum()),
        "reliably_worsened": int((outcomes == "worsened").sum()),
        "close_calls": int(table["close_call"].sum()),
    }


def log_probabilities(molecules: pd.DataFrame) -> Array:
    return np.log(numbers(molecules, ANSWER_PROBABILITY).clip(LEAST_PROBABILITY))


def log_probability_change(pair: Pair, seed: int, shared_fit: bool | None) -> dict[str, Any] | None:
    """Of the molecules without a leak. It sees a change that moves no rank, and so a change of calibration too.

    Each fit has its own calibration, so the test would call a new seed a change. Only a shared fit is tested.
    """
    is_leak_free = leak_free([pair.old, pair.new])
    if not (_has_probabilities(pair) and is_leak_free.any()):
        return None
    old, new = (log_probabilities(side[is_leak_free]) for side in (pair.old, pair.new))
    test = PairedTest(new - old, seed, groups_of(pair.new[is_leak_free]), largest_change=-np.log(LEAST_PROBABILITY))
    return {
        "old": float(old.mean()),
        "new": float(new.mean()),
        "delta": test.delta,
        "delta_interval": test.interval if shared_fit else None,
        "p_value": test.p_value if shared_fit else None,
    }
