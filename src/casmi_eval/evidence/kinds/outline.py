"""A circular fingerprint that sees only elements and bonds, and so still knows a core that has gained a substituent."""

import numpy as np

from casmi_eval.chem.graphs.fingerprints import BITS_A_FEATURE, count_feature
from casmi_eval.chem.graphs.reading import ELEMENT
from casmi_eval.fragments.fragmenter import Graphs, mix
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_BITS, _RADIUS = 4096, 3


@kernel
def _outline(atoms: Array, bonds: Array, packed: Array) -> None:
    counts, codes = np.zeros(_BITS // BITS_A_FEATURE, np.int16), np.zeros(len(atoms), np.int64)
    for atom in range(len(atoms)):
        codes[atom] = mix(wide(atoms[atom, ELEMENT]), wide(0))
        count_feature(codes[atom], counts, packed)
    for _ in range(_RADIUS):
        around = np.zeros(len(atoms), np.int64)
        for end in range(2 * len(bonds)):
            atom, other = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
            around[atom] += mix(codes[other], wide(bonds[end >> 1, 2]))
        for atom in range(len(atoms)):
            codes[atom] = mix(codes[atom], around[atom])
            count_feature(codes[atom], counts, packed)


@kernel
def _fill(graphs: Graphs, packed: Array) -> None:
    atom_starts, atoms, bond_starts, bonds = graphs
    for row in range(len(packed)):
        own_atoms = atoms[atom_starts[row] : atom_starts[row + 1]]
        _outline(own_atoms, bonds[bond_starts[row] : bond_starts[row + 1]], packed[row])


def outlines_of(graphs: Graphs) -> Array:
    """Packed into words, as `Descriptors` has its fingerprints."""
    packed = np.zeros((len(graphs[0]) - 1, _BITS // 8), np.uint8)
    _fill(graphs, packed)
    return packed.view(np.uint64)
