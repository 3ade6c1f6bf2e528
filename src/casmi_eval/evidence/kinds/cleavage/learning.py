"""Train the network. Only this module and `layers` need autograd, so prediction and the bundle do without it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from autograd import make_vjp

from casmi_eval.evidence.kinds.adam import step_adam
from casmi_eval.evidence.kinds.cleavage.codes import TABLE_ROWS
from casmi_eval.evidence.kinds.cleavage.inputs import Batch, Structure, batch_of
from casmi_eval.evidence.kinds.cleavage.layers import Layers, cuts_and_wholes, embedded, matrices_of
from casmi_eval.evidence.kinds.cleavage.likelihood import LastLayers, Slopes, put_slopes
from casmi_eval.evidence.kinds.cleavage.links import empty_rows, step_table, zero_rows
from casmi_eval.support.arrays import Array

_BATCH = 32  # examples at most
_RATE, _TABLE_RATE, _DAMPING = 4e-3, 0.2, 1e-3
_WARM_UP_STEPS = 30
_ATOM_SPREAD = 0.1
_LARGE_BLOCK_BYTES = 30 * 2**20


def _slopes_of(parts: Array, batch: Batch, model: Layers) -> tuple[Array, dict[str, Array]]:
    """Of the batch's summed score: by `parts`, which `cuts_and_wholes` gave, and by the last layers."""
    (width, n_modes), last = model["modes"].shape, LastLayers(model["piece"], model["modes"])
    rows, modes_by_mode = parts.reshape(-1, width), last.modes.T.copy()
    by_row, n_pieces = zero_rows(len(rows), width), batch.starts["piece"][-1]
    by_piece, by_logit, units = (empty_rows(n_pieces, n_columns) for n_columns in (width, n_modes, width))
    cut_starts, piece_starts = (2 * batch.starts["end"]).tolist(), batch.starts["piece"].tolist()
    whole_starts = range(cut_starts[-1], len(rows) + 1, 2)
    spans = ([slice(*span) for span in pairwise(starts)] for starts in (cut_starts, whole_starts, piece_starts))
    for structure, cuts, wholes, pieces in zip(batch.structures, *spans, strict=True):
        slopes = Slopes(by_row[cuts], by_row[wholes], by_piece[pieces], by_logit[pieces], units[pieces])
        put_slopes(structure, rows[cuts], rows[wholes], last, modes_by_mode, slopes)
    return by_row.reshape(parts.shape), {"piece": by_piece, "modes": units.T @ by_logit}


def gradients_of(model: Layers, batch: Batch) -> dict[str, Array]:
    """Of the batch's summed score: by each matrix, and by the sum of the codes' rows of each atom, end and piece."""
    first = {name: values for name, values in model.items() if name not in LastLayers._fields} | embedded(model, batch)
    pull_back, parts = make_vjp(lambda values: cuts_and_wholes(dict(zip(first, values, strict=True)), batch))(
        tuple(first.values())
    )
    by_part, of_the_last = _slopes_of(parts, batch, model)
    return dict(zip(first, pull_back(by_part), strict=True)) | of_the_last


class IonLearner:
    """Adam for the matrices, and Adagrad for the tables, of which a batch uses few rows."""

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        self._matrices = {
            name: spread * width**-0.5 * rng.standard_normal((width, n_columns), np.float32)
            for name, (n_columns, spread) in matrices_of(width).items()
        }
        self._tables = {name: zero_rows(size, width) for name, size in TABLE_ROWS.items()}
        self._tables["atom"] += _ATOM_SPREAD * rng.standard_normal(self._tables["atom"].shape, np.float32)
        self._moments = {name: np.zeros((2, matrix.size), np.float32) for name, matrix in self._matrices.items()}
        self._squares = {name: np.full(size, _DAMPING, np.float32) for name, size in TABLE_ROWS.items()}
        self._n_steps = 0
        # Once a large block was freed, glibc keeps smaller ones for reuse. Else each step maps its layers anew, which
        # takes a third of the time.
        np.empty(_LARGE_BLOCK_BYTES, np.uint8)

    def learn(self, examples: Sequence[list[Structure]], share_done: float) -> None:
        n_batches = -(-len(examples) // _BATCH)
        for number in range(n_batches):
            self._n_steps += 1
            pace = min(self._n_steps / _WARM_UP_STEPS, 1 - share_done)
            # Runs, not every nth: one example less then moves few others to another step.
            own = examples[number * len(examples) // n_batches : (number + 1) * len(examples) // n_batches]
            self._step(batch_of([structure for example in own for structure in example]), pace)

    def _step(self, batch: Batch, pace: float) -> None:
        gradients = gradients_of(self.model(), batch)
        for name, matrix in self._matrices.items():
            mean, square = self._moments[name]
            step_adam(matrix.ravel(), -gradients[name].ravel(), mean, square, _RATE * pace)
        for name, table in self._tables.items():
            step_table(table, self._squares[name], batch.codes[name], gradients[name], _TABLE_RATE * pace**0.5)

    def model(self) -> Layers:
        return self._matrices | self._tables
