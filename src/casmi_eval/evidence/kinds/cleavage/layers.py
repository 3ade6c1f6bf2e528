"""The network's first layers for a batch, under autograd. `likelihood` has the last ones."""

from collections.abc import Callable, Mapping, Sequence

import autograd.numpy as traced
import numpy as np
from autograd.extend import defvjp, defvjp_argnums, primitive

from casmi_eval.evidence.kinds.cleavage.inputs import N_MODES, Batch
from casmi_eval.evidence.kinds.cleavage.links import SOURCE, TARGET, activated_sums, keep_where_active, linked_sums
from casmi_eval.support.arrays import Array

Layers = Mapping[str, Array]


def matrices_of(width: int) -> dict[str, tuple[int, float]]:
    """By matrix: its number of columns, and its first weights' spread in units of 1 / sqrt(width)."""
    return {
        "sides": (2 * width, 1.0),
        "roles": (2 * width, 0.5),
        "make_up": (width, 0.08),
        "molecule": (width, 0.5),
        "modes": (N_MODES, 0.3),
    }


def _transposed_sums(slope: Array, links: Array, size: int) -> Array:
    return linked_sums(np.ascontiguousarray(slope, np.float32), links, size, SOURCE)


def _activation_rule(_: object, result: Array, arguments: Sequence[Array], __: object) -> Callable[[Array], object]:
    rows, links = arguments[1], arguments[2]

    def pull_back(slope: Array) -> tuple[Array, Array]:
        passed = slope.copy()
        keep_where_active(passed, result)
        return passed, _transposed_sums(passed, links, len(rows))

    return pull_back


_sums = primitive(lambda rows, links, size: linked_sums(rows, links, size, TARGET))
_activated, _product, _maximum = map(primitive, (activated_sums, np.matmul, np.maximum))
defvjp(_sums, lambda _, rows, links, size: lambda slope: _transposed_sums(slope, links, len(rows)))
defvjp_argnums(_activated, _activation_rule)
# Autograd's own rules for these two serve any shape and type, and are slower for it.
defvjp(
    _product,
    lambda _, rows, matrix: lambda slope: slope @ matrix.T,
    lambda _, rows, matrix: lambda slope: rows.T @ slope,
)
defvjp(_maximum, lambda result, rows, least: lambda slope: slope * (result > least))


def embedded(model: Layers, batch: Batch) -> dict[str, Array]:
    """For each atom and end, the sum of its codes' rows."""
    return {name: _sums(model[name], batch.codes[name], batch.starts[name][-1]) for name in ("atom", "end")}


def cuts_and_wholes(layers: Layers, batch: Batch) -> Array:
    """What a piece gets from each end, and after all those from each structure. Each has two rows, side by side.

    `layers` has the matrices, and what `embedded` gives.
    """
    (n_ends, width), n_structures = layers["end"].shape, len(batch.n_atoms)
    atoms = _maximum(layers["atom"], 0)
    ends = _activated(layers["end"], _product(atoms, layers["sides"]).reshape(-1, width), batch.end_atoms)
    # A piece's make-up is a sum over its atoms, which it gets through its ends: see `fragmenter`.
    make_up = _product(atoms, layers["make_up"])
    under = _sums(make_up, batch.end_ranges, n_ends) * batch.signs
    cuts = _product(ends, layers["roles"]) + traced.concatenate([under, under], 1)
    molecule = _product(_sums(atoms, batch.structure_atoms, n_structures) / batch.n_atoms, layers["molecule"])
    wholes = traced.concatenate([molecule, molecule + _sums(make_up, batch.structure_atoms, n_structures)], 1)
    parts: Array = traced.concatenate([cuts, wholes], 0)
    return parts
