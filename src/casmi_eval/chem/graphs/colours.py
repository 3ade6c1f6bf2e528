"""Hashes of a connected graph of heavy atoms and their hydrogens. No bond order, charge or isotope enters them.

The hydrogens tell nearly all that the bond orders would, and are the same in an aromatic and a Kekulé spelling.
"""

import numpy as np

from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS, IN_RING, mark_rings
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_ODD_MULTIPLIER = 0x2545F4914F6CDD1D
_OWN_WEIGHT = 0x5851F42D4C957F2D  # so that an atom's own colour never passes for a neighbour's
_BITS_A_FIELD = 12


@kernel
def scrambled(value: int) -> int:
    """So that different values do not add up to one sum."""
    value *= _ODD_MULTIPLIER
    return (value ^ (value >> 32 & 0xFFFFFFFF)) * _ODD_MULTIPLIER


@kernel
def first_colours(atoms: Array, bonds: Array) -> Array:
    """Two rows. The first hashes each atom's element, hydrogens, degree and `IN_RING`; the second is scratch."""
    colours = np.zeros((2, len(atoms)), np.int64)
    for end in range(2 * len(bonds)):
        colours[1, bonds[end >> 1, end & 1]] += 1
    for atom in range(len(atoms)):
        fields = colours[1, atom]
        for column in (ELEMENT, HYDROGENS, IN_RING):
            fields = fields << _BITS_A_FIELD | atoms[atom, column]
        colours[0, atom] = scrambled(fields)
    return colours


@kernel
def widen(colours: Array, bonds: Array) -> None:
    """Let each atom's colour reach one bond further."""
    for atom in range(colours.shape[1]):
        colours[1, atom] = colours[0, atom] * _OWN_WEIGHT
    for bond in range(len(bonds)):
        first, second = np.uint64(bonds[bond, 0]), np.uint64(bonds[bond, 1])  # Unsigned indices need no check.
        colours[1, first] += colours[0, second]
        colours[1, second] += colours[0, first]
    for atom in range(colours.shape[1]):
        colours[0, atom] = scrambled(colours[1, atom])


@kernel
def graph_hash(atoms: Array, bonds: Array) -> int:
    """The same in any order of the atoms. It sets their `IN_RING`."""
    is_ring_bond = mark_rings(atoms, bonds)
    colours = first_colours(atoms, bonds)
    for end in range(2 * len(bonds)):  # Colours alone would not tell decalin from bicyclopentyl.
        colours[0, bonds[end >> 1, end & 1]] += is_ring_bond[end >> 1]
    for _ in range(len(atoms) // 2 + 1):  # An atom in the middle then sees all others.
        widen(colours, bonds)
    total = wide(0)
    for atom in range(len(atoms)):
        total += colours[0, atom]
    return total
