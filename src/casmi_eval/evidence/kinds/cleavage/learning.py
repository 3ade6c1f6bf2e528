"""Train the network. Only this module needs autograd, so prediction and the bundle do without it."""

from collections.abc import Callable, Sequence

import autograd.numpy as traced
import numpy as np
from autograd import make_vjp
from autograd.extend import defvjp, defvjp_argnums, primitive

from casmi_eval.evidence.kinds.adam import step_adam
from casmi_eval.evidence.kinds.cleavage.codes import TABLE_ROWS
from casmi_eval.evidence.kinds.cleavage.inputs import Batch, Structure, batch_of
from casmi_eval.evidence.kinds.cleavage.layers import PLAIN, Layers, Operations, embedded, ion_logits, matrices_of
from casmi_eval.evidence.kinds.cleavage.likelihood import gradient_of_score
from casmi_eval.evidence.kinds.cleavage.links import SOURCE, linked_sums, step_table, where_active
from casmi_eval.support.arrays import Array

_BATCH = 32  # examples at most
_RATE, _TABLE_RATE, _DAMPING = 4e-3, 0.2, 1e-3
_WARM_UP_STEPS = 30
_ATOM_SPREAD = 0.1
_LARGE_BLOCK_BYTES = 30 * 2**20


def _transposed_sums(slope: Array, links: Array, size: int) -> Array:
    return linked_sums(np.ascontiguousarray(slope, np.float32), links, size, SOURCE)


def _activation_rule(_: object, result: Array, arguments: Sequence[Array], __: object) -> Callable[[Array], object]:
    rows, links = arguments[1], arguments[2]

    def pull_back(slope: Array) -> tuple[Array, Array]:
        passed = where_active(slope.ravel(), result.ravel()).reshape(result.shape)
        return passed, _transposed_sums(passed, links, len(rows))

    return pull_back


_TRACED = Operations(
    primitive(PLAIN.sums),
    primitive(PLAIN.activated_sums),
    primitive(PLAIN.product),
    primitive(PLAIN.maximum),
    traced.concatenate,
)
defvjp(_TRACED.sums, lambda _, rows, links, size: lambda slope: _transposed_sums(slope, links, len(rows)))
defvjp_argnums(_TRACED.activated_sums, _activation_rule)
# Autograd's own rules for these two serve any shape and type, and are slower for it.
defvjp(
    _TRACED.product,
    lambda _, rows, matrix: lambda slope: slope @ matrix.T,
    lambda _, rows, matrix: lambda slope: rows.T @ slope,
)
defvjp(_TRACED.maximum, lambda result, rows, least: lambda slope: slope * (result > least))


def gradients_of(layers: Layers, batch: Batch) -> dict[str, Array]:
    """Of the batch's summed score, by each of `ion_logits`' layers."""
    pull_back, logits = make_vjp(lambda values: ion_logits(dict(zip(layers, values, strict=True)), batch, _TRACED))(
        tuple(layers.values())
    )
    return dict(zip(layers, pull_back(gradient_of_score(logits, batch)), strict=True))


class IonLearner:
    """Adam for the matrices, and Adagrad for the tables, of which a batch uses few rows."""

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        self._matrices = {
            name: spread * width**-0.5 * rng.standard_normal((width, n_columns), np.float32)
            for name, (n_columns, spread) in matrices_of(width).items()
        }
        self._tables = {name: np.zeros((size, width), np.float32) for name, size in TABLE_ROWS.items()}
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
        gradients = gradients_of(self._matrices | embedded(self._tables, batch), batch)
        for name, matrix in self._matrices.items():
            mean, square = self._moments[name]
            step_adam(matrix.ravel(), -gradients[name].ravel(), mean, square, _RATE * pace)
        for name, table in self._tables.items():
            step_table(table, self._squares[name], batch.codes[name], gradients[name], _TABLE_RATE * pace**0.5)

    def model(self) -> Layers:
        return self._matrices | self._tables
