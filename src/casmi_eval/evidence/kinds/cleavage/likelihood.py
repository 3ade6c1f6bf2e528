"""How well predicted intensities fit the peaks.

Each ion gets a probability by a softmax over its structure's ions, and a peak's is the sum over the ions of its mass.
So an easy cleavage that left no peak counts against a candidate.
"""

import numpy as np

from casmi_eval.evidence.kinds.cleavage.inputs import N_MODES, Batch
from casmi_eval.evidence.kinds.cleavage.links import SOURCE, TARGET, add_row, multiply_row
from casmi_eval.fragments.ions import POSSIBLE_MODES
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_NOISE, _WEAK = 3e-4, 3e-3  # the probabilities under which a peak might as well be noise, and is no strong ion
_UNIT_ODDS = 1e-2
_LANES = 32  # modes that are summed side by side
_ROWS_A_PIECE = N_MODES // _LANES
_PIECES, _MATCHES, _PEAKS = range(3)


@kernel
def exponentiate(values: Array) -> None:
    """Replace each of these single-precision `values` with its exponential."""
    for place in range(len(values)):
        value = values[place]
        value = value if value < np.float32(40) else np.float32(40)
        value = value if value > np.float32(-40) else np.float32(-40)
        value = np.float32(1) + value * np.float32(1 / 256)
        for _ in range(8):  # Near enough to the exponential.
            value *= value
        values[place] = value


@kernel
def _to_odds(logits: Array, possible: Array, stocks: Array, starts: Array, matches: Array) -> tuple[Array, Array]:
    """Change the logits in place. Give each peak's odds, and each structure's total."""
    rows, ions = logits.reshape(-1, _LANES), logits.reshape(-1)
    peak_odds, totals = np.zeros(starts[-1, _PEAKS]), np.zeros(len(starts) - 1)
    for structure in range(len(totals)):
        first, stop = starts[structure, _PIECES], starts[structure + 1, _PIECES]
        exponentiate(ions[first * N_MODES : stop * N_MODES])
        total = np.zeros((1, _LANES), np.float32)
        for piece in range(first, stop):
            for part in range(_ROWS_A_PIECE):
                multiply_row(rows, piece * _ROWS_A_PIECE + part, possible, wide(stocks[piece]) * _ROWS_A_PIECE + part)
                add_row(total, wide(0), rows, piece * _ROWS_A_PIECE + part)
        for lane in range(_LANES):
            totals[structure] += total[0, lane]
        for match in range(starts[structure, _MATCHES], starts[structure + 1, _MATCHES]):
            peak_odds[matches[match, SOURCE]] += ions[matches[match, TARGET]]
    return peak_odds, totals


def _odds(logits: Array, batch: Batch) -> tuple[Array, Array]:
    return _to_odds(logits, POSSIBLE_MODES.reshape(-1, _LANES), batch.stocks, batch.starts, batch.matches)


def fit_scores(logits: Array, batch: Batch) -> Array:
    """By structure, in the order of the cleavage evidence's columns. It uses `logits` up."""
    peak_odds, totals = _odds(logits, batch)
    starts, weights = batch.starts[:, _PEAKS], batch.weights
    probability = peak_odds / totals.repeat(np.diff(starts))
    by_peak = [
        weights * np.log1p(probability / _NOISE),
        weights * np.log1p(probability / _WEAK),
        weights * np.log1p(peak_odds / _UNIT_ODDS),
        np.sqrt(weights * probability),
    ]
    return np.add.reduceat(np.column_stack(by_peak), starts[:-1])


@kernel
def _to_gradient(ions: Array, starts: Array, matches: Array, pushes: Array, pulls: Array) -> None:
    """Scale the odds of each structure's `ions` by its push, and add each match's pull to its ion."""
    for structure in range(len(pushes)):
        own = ions[starts[structure, _PIECES] * N_MODES : starts[structure + 1, _PIECES] * N_MODES]
        push = np.float32(pushes[structure])
        for ion in range(len(own)):
            own[ion] *= push
    for match in range(len(matches)):
        ions[matches[match, TARGET]] += pulls[match]


def gradient_of_score(logits: Array, batch: Batch) -> Array:
    """Of the first of `fit_scores`, by logit. It uses `logits` up."""
    peak_odds, totals = _odds(logits, batch)
    starts, ions = batch.starts[:, _PEAKS], logits.reshape(-1)
    slopes = batch.weights / (peak_odds + _NOISE * totals.repeat(np.diff(starts)))
    pushes = -np.add.reduceat(slopes * peak_odds, starts[:-1]) / totals
    pulls = ions[batch.matches[:, TARGET]] * slopes[batch.matches[:, SOURCE]]
    _to_gradient(ions, batch.starts, batch.matches, pushes, pulls)
    return logits
