"""Which molecules moved by more than another fit of the same method would move them."""

from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import groups_of
from casmi_eval.assessment.molecule_columns import ANSWER_PROBABILITY, numbers
from casmi_eval.comparison.fits import seeds_of
from casmi_eval.comparison.pairing import Pair, leak_free
from casmi_eval.measures.fit_luck import are_paired, paired_test
from casmi_eval.results.folders import Result
from casmi_eval.support.arrays import Array

# A new seed moves about 1% of molecules' ranks with a greater change than this in their answer's probability.
# `benchmarks/refits.py` measures it.
LUCKY_CHANGE = 0.3
LEAST_PROBABILITY = 1e-3  # An answer that is not in the pool has none, and no logarithm.


def shares_its_fit(old: Result, new: Result) -> bool | None:
    """None if a side does not record its fit."""
    fits = [result.run.get("fit") for result in (old, new)]
    if None in fits:
        return None
    # With `repeats`, the digest is of the first fit, from which the seeds tell the others.
    is_repeated = old.fits is not None or new.fits is not None
    has_the_same_repeats = not is_repeated or (seeds_of(old) is not None and seeds_of(old) == seeds_of(new))
    return fits[0] == fits[1] and has_the_same_repeats


def _has_probabilities(pair: Pair) -> bool:
    return not any(np.isnan(side.probabilities).any() for side in (pair.old_fits, pair.new_fits))


def is_close_call(rank_change: Array, probability_change: Array, bound: float = LUCKY_CHANGE) -> Array:
    """Whether each molecule's rank moved although its answer's probability did not follow by more than `bound`."""
    return (rank_change != 0) & (np.sign(rank_change) * probability_change <= bound)


def _fits_agree(pair: Pair) -> Array:
    """Whether each molecule moved in one direction from every old fit to every new one, or in each pair of one seed."""
    old, new = pair.old_fits.reciprocal_ranks, pair.new_fits.reciprocal_ranks
    if are_paired(new, old):
        least, most = (new.values - old.values).min(axis=0), (new.values - old.values).max(axis=0)
    else:
        least, most = new.values.min(axis=0) - old.values.max(axis=0), new.values.max(axis=0) - old.values.min(axis=0)
    return (least > 0) | (most < 0)


def with_close_calls(table: pd.DataFrame, pair: Pair, shared_fit: bool | None) -> pd.DataFrame:
    """`table` has a `delta` for each row of the pair. Without probabilities, only a shared fit or repeats can tell."""
    table = table.copy()
    if _has_probabilities(pair):
        old, new = (side.probabilities.mean(axis=0) for side in (pair.old_fits, pair.new_fits))
        table["old_probability"], table["new_probability"], table["probability_change"] = old, new, new - old
        table["close_call"] = is_close_call(table["delta"].to_numpy(), new - old)
    if max(len(pair.old_fits), len(pair.new_fits)) > 1:
        is_disputed = (table["delta"].to_numpy() != 0) & ~_fits_agree(pair)
        # A lone fit has no other to agree with, so there the probability must still follow.
        has_a_lone_fit = any(len(side) == 1 and side.has_luck for side in (pair.old_fits, pair.new_fits))
        table["close_call"] = is_disputed | (table.get("close_call", False) & has_a_lone_fit)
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

    Each fit has its own calibration, so the test would call a new seed a change. Only a shared fit is tested, or
    repeats, which show how far the calibration varies.
    """
    is_leak_free = leak_free([pair.old, pair.new])
    if not (_has_probabilities(pair) and is_leak_free.any()):
        return None
    sides = [side.among(is_leak_free) for side in (pair.old_fits, pair.new_fits)]
    old, new = (side.for_a_test(np.array([log_probabilities(table) for table in side.tables])) for side in sides)
    test = paired_test(new, old, seed, groups_of(pair.new[is_leak_free]), largest_change=-np.log(LEAST_PROBABILITY))
    is_tested = shared_fit or max(map(len, sides)) > 1
    return {
        "old": float(old.means.mean()),
        "new": float(new.means.mean()),
        "delta": test.delta,
        "delta_interval": test.interval if is_tested else None,
        "p_value": test.p_value if is_tested else None,
    }
