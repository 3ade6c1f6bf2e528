"""Score a molecule's candidates with a trained network, in one kernel.

`_cuts_and_wholes` is `layers.cuts_and_wholes` for one structure, and a test holds the two together. Joining structures
into a batch for NumPy takes twice as long.
"""

from typing import NamedTuple

import numpy as np

from casmi_eval.evidence.kind import Model
from casmi_eval.evidence.kinds.cleavage.inputs import Structure, structure_against
from casmi_eval.evidence.kinds.cleavage.likelihood import SCORES, LastLayers, add_fit, odds_of
from casmi_eval.evidence.kinds.cleavage.links import (
    TARGET,
    add_linked,
    add_row,
    empty_rows,
    keep_where_active,
    linked_sums,
    product,
    zero_rows,
)
from casmi_eval.fragments.fragmenter import Graphs, WantedMasses
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide
from casmi_eval.support.lanes import N_LANES, load, multiply_add, spread, store


class _FirstLayers(NamedTuple):
    atom: Array
    end: Array
    sides: Array
    roles: Array
    make_up: Array
    molecule: Array


@kernel
def _cuts(structure: Structure, atoms: Array, make_up: Array, layers: _FirstLayers) -> Array:
    n_ends, width, signs = len(structure.signs), atoms.shape[1], structure.signs
    ends = linked_sums(layers.end, structure.end_codes, n_ends, wide(TARGET))
    add_linked(ends, product(atoms, layers.sides).reshape(-1, width), structure.end_atoms, wide(TARGET))
    keep_where_active(ends, ends)
    under = linked_sums(make_up, structure.end_ranges, n_ends, wide(TARGET))
    cuts = product(ends, layers.roles).reshape(-1, width)
    for row in range(len(cuts)):
        end = row // 2
        for block in range(width // N_LANES):
            lane = block * N_LANES
            store(cuts, row, lane, multiply_add(load(under, end, lane), spread(signs[end, 0]), load(cuts, row, lane)))
    return cuts


@kernel
def _cuts_and_wholes(structure: Structure, layers: _FirstLayers) -> tuple[Array, Array]:
    atoms = linked_sums(layers.atom, structure.atom_codes, structure.n_atoms, wide(TARGET))
    keep_where_active(atoms, atoms)
    make_up, width = product(atoms, layers.make_up), atoms.shape[1]
    mean_atom, wholes = zero_rows(wide(1), width), zero_rows(wide(2), width)
    for atom in range(len(atoms)):
        add_row(mean_atom, wide(0), atoms, atom)
        add_row(wholes, wide(1), make_up, atom)
    for unit in range(width):
        mean_atom[0, unit] /= np.float32(len(atoms))
    molecule = product(mean_atom, layers.molecule)
    for row in range(len(wholes)):
        add_row(wholes, row, molecule, wide(0))
    return _cuts(structure, atoms, make_up, layers), wholes


@kernel
def _add_scores(
    graphs: Graphs, needs: WantedMasses, weights: Array, first: _FirstLayers, last: LastLayers, scores: Array
) -> None:
    for row in range(len(scores)):
        structure = structure_against(graphs, row, needs)
        if len(structure.matches):
            cuts, wholes = _cuts_and_wholes(structure, first)
            n_pieces, (width, n_modes) = len(structure.stocks), last.modes.shape
            odds = odds_of(structure, cuts, wholes, last, empty_rows(n_pieces, width), empty_rows(n_pieces, n_modes))
            add_fit(odds, weights[row], scores[row])


def fit_scores(model: Model, graphs: Graphs, needs: WantedMasses, weights: Array) -> Array:
    """`SCORES` by structure. `weights` is by structure and peak."""
    first, scores = _FirstLayers(*(model[name] for name in _FirstLayers._fields)), np.zeros((len(weights), len(SCORES)))
    _add_scores(graphs, needs, weights, first, LastLayers(model["piece"], model["modes"]), scores)
    return scores
