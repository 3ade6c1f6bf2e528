"""The network's last layers, from one structure's cuts to how well its predicted intensities fit the peaks.

Each ion gets a probability by a softmax over its structure's ions, and a peak's is the sum over the ions of its mass.
So an easy cleavage that left no peak counts against a candidate. A structure has hundreds of pieces, so these layers
are most of the work. They take one structure at a time, which stays in the processor's cache.
"""

from typing import NamedTuple

import numpy as np

from casmi_eval.evidence.kinds.cleavage.inputs import N_MODES, Structure
from casmi_eval.evidence.kinds.cleavage.links import (
    SOURCE,
    TARGET,
    add_linked,
    add_row,
    clear,
    keep_where_active,
    layer_kernel,
    multiply_into,
    row_kernel,
    zero_rows,
)
from casmi_eval.fragments.ions import POSSIBLE_MODES
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide
from casmi_eval.support.lanes import N_LANES, Lanes, load, spread, store, where_above

SCORES = ("cleavage_score", "cleavage_strong_ions", "cleavage_unnormalised", "cleavage_overlap")
_NOISE, _WEAK = 3e-4, 3e-3  # the probabilities under which a peak might as well be noise, and is no strong ion
_UNIT_ODDS = 1e-2
_LARGEST_LOGIT = 40


class LastLayers(NamedTuple):
    piece: Array  # the table of the pieces' codes
    modes: Array
    possible_modes: Array = POSSIBLE_MODES


class Odds(NamedTuple):
    of_peaks: Array
    total: float


@row_kernel
def exponential(logits: Lanes) -> Lanes:
    """Near enough to that of each lane."""
    highest, lowest = spread(_LARGEST_LOGIT), spread(-_LARGEST_LOGIT)
    values = where_above(highest, logits, logits, highest)
    values = where_above(values, lowest, values, lowest)
    values = spread(1) + values * spread(1 / 256)
    for _ in range(8):
        values = values * values
    return values


@layer_kernel
def _to_odds(logits: Array, possible_modes: Array, stocks: Array, totals: Array) -> None:
    """Change the logits in place, and put the sum of each lane into the one row of `totals`."""
    total = spread(0)
    for piece in range(len(logits)):
        for lane in range(0, N_MODES, N_LANES):
            odds = exponential(load(logits, piece, lane)) * load(possible_modes, stocks[piece], lane)
            store(logits, piece, lane, odds)
            total = total + odds
    store(totals, 0, 0, total)


@kernel
def odds_of(structure: Structure, cuts: Array, wholes: Array, layers: LastLayers, units: Array, of_ions: Array) -> Odds:
    """Fill the `units` and the odds `of_ions`, each with a row for each piece.

    `cuts` has two rows for each end, and `wholes` one for the pieces without the first atom and one for the rest.
    """
    holds_first, matches, totals = structure.holds_first, structure.matches, zero_rows(wide(1), wide(N_LANES))
    clear(units)
    add_linked(units, layers.piece, structure.piece_codes, wide(TARGET))
    add_linked(units, cuts, structure.piece_ends, wide(TARGET))
    for piece in range(len(units)):
        add_row(units, piece, wholes, wide(holds_first[piece]))
    keep_where_active(units, units)
    multiply_into(of_ions, units, layers.modes)
    _to_odds(of_ions, layers.possible_modes, structure.stocks, totals)
    ions, of_peaks, total = of_ions.reshape(-1), np.zeros(len(structure.weights)), 0.0
    for lane in range(N_LANES):
        total += totals[0, lane]
    for match in range(len(matches)):
        of_peaks[matches[match, SOURCE]] += ions[matches[match, TARGET]]
    return Odds(of_peaks, total)


@kernel
def add_fit(odds: Odds, weights: Array, scores: Array) -> None:
    """Add to each of `SCORES` what the peaks give, by their `weights`."""
    for peak in range(len(weights)):
        weight, own = weights[peak], odds.of_peaks[peak]
        if weight and own:
            probability = own / odds.total
            scores[0] += weight * np.log1p(probability / _NOISE)
            scores[1] += weight * np.log1p(probability / _WEAK)
            scores[2] += weight * np.log1p(own / _UNIT_ODDS)
            scores[3] += np.sqrt(weight * probability)


@kernel
def _to_slopes(structure: Structure, odds: Odds, of_ions: Array) -> None:
    """Replace the odds `of_ions` with the slopes of the first of `SCORES` by their logits."""
    ions, matches = of_ions.reshape(-1), structure.matches
    by_peak, pulls, push = np.empty(len(odds.of_peaks)), np.empty(len(matches)), 0.0
    for peak in range(len(by_peak)):
        by_peak[peak] = structure.weights[peak] / (odds.of_peaks[peak] + _NOISE * odds.total)
        push -= by_peak[peak] * odds.of_peaks[peak]
    for match in range(len(matches)):
        pulls[match] = ions[matches[match, TARGET]] * by_peak[matches[match, SOURCE]]
    factor = np.float32(push / odds.total)
    for ion in range(len(ions)):
        ions[ion] *= factor
    for match in range(len(matches)):
        ions[matches[match, TARGET]] += pulls[match]


class Slopes(NamedTuple):
    """Of the first of `SCORES`. With the `units`, those by the `logits` give the slopes by the modes' weights."""

    cuts: Array
    wholes: Array
    pieces: Array  # by the sum of each piece's rows of the table
    logits: Array
    units: Array


@kernel
def put_slopes(
    structure: Structure, cuts: Array, wholes: Array, layers: LastLayers, modes_by_mode: Array, slopes: Slopes
) -> None:
    """Fill `slopes`, whose `cuts` and `wholes` must be 0. `modes_by_mode` is `layers.modes` transposed."""
    odds = odds_of(structure, cuts, wholes, layers, slopes.units, slopes.logits)
    _to_slopes(structure, odds, slopes.logits)
    multiply_into(slopes.pieces, slopes.logits, modes_by_mode)
    keep_where_active(slopes.pieces, slopes.units)
    add_linked(slopes.cuts, slopes.pieces, structure.piece_ends, wide(SOURCE))
    for piece in range(len(slopes.pieces)):
        add_row(slopes.wholes, wide(structure.holds_first[piece]), slopes.pieces, piece)
