"""From a batch to the logit of each piece and mode. Training runs the same function under autograd."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from casmi_eval.evidence.kinds.cleavage.codes import TABLE_ROWS
from casmi_eval.evidence.kinds.cleavage.inputs import N_MODES, Batch
from casmi_eval.evidence.kinds.cleavage.links import TARGET, activated_sums, linked_sums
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


class Operations(NamedTuple):
    sums: Callable[[Array, Array, int], Array]  # of rows, by links, for this many targets
    activated_sums: Callable[[Array, Array, Array], Array]
    product: Callable[[Array, Array], Array]
    maximum: Callable[[Array, float], Array]
    concatenate: Callable[[list[Array], int], Array]


PLAIN = Operations(
    lambda rows, links, size: linked_sums(rows, links, size, TARGET),
    activated_sums,
    np.matmul,
    np.maximum,
    np.concatenate,
)


def embedded(model: Layers, batch: Batch) -> dict[str, Array]:
    """For each atom, end and piece, the sum of its codes' rows."""
    return {name: PLAIN.sums(model[name], batch.codes[name], batch.sizes[name]) for name in TABLE_ROWS}


def ion_logits(layers: Layers, batch: Batch, operations: Operations = PLAIN) -> Array:
    """`layers` has the matrices, and what `embedded` gives."""
    sums, activated, product, maximum, concatenate = operations
    n_ends, n_structures = batch.sizes["end"], len(batch.n_atoms)
    width = len(layers["modes"])
    atoms = maximum(layers["atom"], 0)
    ends = activated(layers["end"], product(atoms, layers["sides"]).reshape(-1, width), batch.end_atoms)
    # A piece's make-up is a sum over its atoms, which it gets through its ends: see `fragmenter`.
    make_up = product(atoms, layers["make_up"])
    under = sums(make_up, batch.end_ranges, n_ends) * batch.signs
    cuts = product(ends, layers["roles"]) + concatenate([under, under], 1)
    molecule = product(sums(atoms, batch.structure_atoms, n_structures) / batch.n_atoms, layers["molecule"])
    wholes = concatenate([molecule, molecule + sums(make_up, batch.structure_atoms, n_structures)], 1)
    parts = concatenate([cuts, wholes], 0).reshape(-1, width)
    return product(activated(layers["piece"], parts, batch.piece_parts), layers["modes"])
