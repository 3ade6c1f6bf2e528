"""The skeleton of a SMILES, which kernels read from its text in a fiftieth of the time that RDKit takes.

It does not tell whether the text is a molecule, and any text is safe to give it.
"""

from collections.abc import Sequence

import numpy as np

from casmi_eval.chem.graphs.any_spelling import HYDROGEN, LAST_ELEMENT, Drawing, read_drawing, text_buffers
from casmi_eval.chem.graphs.reading import ELEMENT
from casmi_eval.chem.identity.skeletons import NONMETALS, ODD_MULTIPLIER, OWN_COLOUR_WEIGHT, ROUNDS
from casmi_eval.support import limits
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

_MOST_ATOMS = limits.MAX_HEAVY_ATOMS
_IS_METAL = ~np.isin(np.arange(LAST_ELEMENT + 1), list(NONMETALS))


@kernel
def _join_parts(drawing: Drawing, n_parts: int, elements: Array) -> tuple[int, int]:
    """Fill `elements`, and number the bonds' atoms through all parts. Count both; no atoms if it is left to RDKit."""
    starts = drawing.part_starts
    n_atoms, n_bonds = starts[n_parts, 0], starts[n_parts, 1]
    if n_atoms > _MOST_ATOMS:
        return 0, 0
    for atom in range(n_atoms):
        elements[atom] = drawing.atoms[atom, ELEMENT]
        if elements[atom] == HYDROGEN:
            return 0, 0
    for part in range(1, n_parts):
        for bond in range(starts[part, 1], starts[part + 1, 1]):
            drawing.bonds[bond, 0] += starts[part, 0]
            drawing.bonds[bond, 1] += starts[part, 0]
    return n_atoms, n_bonds


@kernel
def _drop_side_chains(elements: Array, bonds: Array, degrees: Array) -> int:
    """Move the bonds of the rings and their links to the front, and count them. Other atoms get the element 0.

    A graph without a ring stays whole.
    """
    for atom in range(len(elements)):
        degrees[atom] = 0
    for end in range(2 * len(bonds)):
        degrees[bonds[end >> 1, end & 1]] += 1
    n_kept, n_before = len(bonds), -1
    while n_kept != n_before:
        n_before = n_kept
        for bond in range(n_before - 1, -1, -1):
            first, second = bonds[bond, 0], bonds[bond, 1]
            if degrees[first] == 1 or degrees[second] == 1:
                degrees[first], degrees[second], n_kept = degrees[first] - 1, degrees[second] - 1, n_kept - 1
                bonds[bond, 0], bonds[bond, 1] = bonds[n_kept, 0], bonds[n_kept, 1]
                bonds[n_kept, 0], bonds[n_kept, 1] = first, second
    if not n_kept:
        return len(bonds)
    for atom in range(len(elements)):
        elements[atom] *= degrees[atom] > 0
    return n_kept


@kernel
def _scrambled(value: np.uint64) -> np.uint64:
    value *= ODD_MULTIPLIER
    return (value ^ value >> np.uint64(32)) * ODD_MULTIPLIER >> np.uint64(1)


@kernel
def _skeleton(elements: Array, bonds: Array, colours: Array, around: Array) -> np.uint64:
    """As `skeletons_of` gives it. `colours` and `around` are scratch."""
    n_bonds = len(bonds)
    for atom in range(len(elements)):
        colours[atom] = _scrambled(np.uint64(elements[atom] + 1))
        n_bonds = 0 if _IS_METAL[elements[atom]] else n_bonds
    for _ in range(ROUNDS):
        for atom in range(len(elements)):
            around[atom] = colours[atom] * np.uint64(OWN_COLOUR_WEIGHT)
        for bond in range(n_bonds):
            around[bonds[bond, 0]] += colours[bonds[bond, 1]]
            around[bonds[bond, 1]] += colours[bonds[bond, 0]]
        for atom in range(len(elements)):
            colours[atom] = _scrambled(around[atom])
    total = np.uint64(0)
    for atom in range(len(elements)):
        total += colours[atom] if elements[atom] else np.uint64(0)
    return total


@kernel
def _fill(letters: Array, starts: Array, drawing: Drawing, rings_only: bool, skeletons: Array, is_read: Array) -> None:
    elements, degrees, bonds = np.empty(_MOST_ATOMS, np.int64), np.empty(_MOST_ATOMS, np.int64), drawing.bonds
    colours, around = np.empty(_MOST_ATOMS, np.uint64), np.empty(_MOST_ATOMS, np.uint64)
    for row in range(len(skeletons)):
        n_parts = read_drawing(letters, starts[row], starts[row + 1], drawing)
        n_atoms, n_bonds = _join_parts(drawing, n_parts, elements)
        if rings_only:
            n_bonds = _drop_side_chains(elements[:n_atoms], bonds[:n_bonds], degrees)
        skeletons[row], is_read[row] = _skeleton(elements[:n_atoms], bonds[:n_bonds], colours, around), n_atoms > 0


def text_skeletons(smiles: Sequence[str], *, rings_only: bool = False) -> list[int | None]:
    """None for a text that is left to RDKit. If RDKit reads one of the others, that is as this skeleton."""
    skeletons, is_read = np.empty(len(smiles), np.uint64), np.empty(len(smiles), np.bool_)
    _fill(*text_buffers(smiles), Drawing.empty(), rings_only, skeletons, is_read)
    return list(np.where(is_read, skeletons.view(np.int64).astype(object), np.array(None)))
