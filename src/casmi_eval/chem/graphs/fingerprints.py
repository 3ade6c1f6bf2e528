"""RDKit's Morgan and atom-pair fingerprints, bit for bit, computed on graphs. Tests hold them to RDKit's own.

They save a fifth of a practice run: RDKit's generators would add about 180 s of processor time to its 660 s, most
of it for the 850,000 generated products, which are graphs that RDKit would first have to parse.

Both simulate counts: a feature has four bits, which are set from 1, 2, 4 and 8 occurrences.
"""

import numpy as np

from casmi_eval.chem.descriptors import FINGERPRINT_BITS
from casmi_eval.chem.graphs.reading import (
    AROMATIC,
    ELEMENT,
    HYDROGENS,
    IN_RING,
    Graph,
    Graphs,
    aromatic_atoms,
    graph_at,
)
from casmi_eval.chem.graphs.walking import NO_BOND, NeighbourLists, atoms_within, bond_tag, neighbour_lists
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

MORGAN_RADIUS, LONGEST_PAIR_BONDS = 2, 12
BITS_A_FEATURE = 4
_PAIR_ELEMENTS = (5, 6, 7, 8, 9, 14, 15, 16, 17, 33, 34, 35, 51, 52, 53)
_PAIR_TYPE = np.array([_PAIR_ELEMENTS.index(n) if n in _PAIR_ELEMENTS else len(_PAIR_ELEMENTS) for n in range(119)])
_RDKIT_AROMATIC = 12
_LOW_32 = 2**32 - 1


@kernel
def _combined(seed: int, value: int) -> int:
    """Boost's `hash_combine`, in 32 bits."""
    return (seed ^ ((value & _LOW_32) + 0x9E3779B9 + (seed << 6) + (seed >> 2))) & _LOW_32


@kernel
def count_feature(code: int, counts: Array, packed: Array) -> None:
    """Add an occurrence of this code's feature to `counts`, and set the bit of `packed` that it earns."""
    feature = code % len(counts)
    counts[feature] += 1
    for level in range(BITS_A_FEATURE):
        if counts[feature] == 1 << level:
            bit = BITS_A_FEATURE * feature + level
            packed[bit >> 3] |= 128 >> (bit & 7)


@kernel
def _atom_codes(atoms: Array, charges: Array, starts: Array) -> Array:
    codes = np.zeros(len(atoms), np.int64)
    for atom in range(len(atoms)):
        hydrogens = wide(atoms[atom, HYDROGENS])
        degree = starts[atom + 1] - starts[atom] + hydrogens
        isotope_shift = wide(0)
        for value in (wide(atoms[atom, ELEMENT]), degree, hydrogens, wide(charges[atom]), isotope_shift):
            codes[atom] = _combined(codes[atom], value)
        if atoms[atom, IN_RING]:
            codes[atom] = _combined(codes[atom], wide(1))
    return codes


@kernel
def _wider_code(atom: int, layer: int, codes: Array, bonds: Array, lists: NeighbourLists, keys: Array) -> int:
    """The atom's code one bond further out than `codes` reach. `keys` is scratch."""
    starts, neighbours, via = lists
    degree = starts[atom + 1] - starts[atom]
    for number in range(degree):  # in order of bond type, then of code
        order = wide(bonds[via[starts[atom] + number], 2])
        key = (_RDKIT_AROMATIC if order == AROMATIC else order // 2) << 32 | codes[neighbours[starts[atom] + number]]
        place = number
        while place and keys[place - 1] > key:
            keys[place], place = keys[place - 1], place - 1
        keys[place] = key
    code = _combined(layer, codes[atom])
    for number in range(degree):
        code = _combined(code, _combined(_combined(wide(0), keys[number] >> 32), keys[number]))
    return code


@kernel
def _bond_set(atom: int, layer: int, lists: NeighbourLists, marks: Array) -> int:
    """Of the bonds within `layer` + 1 of the atom, for layers 0 and 1."""
    starts, neighbours, via = lists
    total, mark = 0, 2 * atom + layer
    for slot in range(starts[atom], starts[atom + 1]):
        near = neighbours[slot]
        for other in range(starts[near], starts[near + 1]) if layer else range(slot, slot + 1):
            if marks[via[other]] != mark:
                marks[via[other]] = mark
                total += bond_tag(via[other])
    return total


@kernel
def _morgan(graph: Graph, packed: Array) -> None:
    """Set the bits of `packed`, which are bytes. Of the environments that span the same bonds, only one counts."""
    atoms, bonds, charges = graph
    n_atoms, counts = len(atoms), np.zeros(8 * len(packed) // BITS_A_FEATURE, np.int16)
    lists = neighbour_lists(n_atoms, bonds)
    codes = _atom_codes(atoms, charges, lists[0])
    for atom in range(n_atoms):
        count_feature(codes[atom], counts, packed)
    if not len(bonds):
        return
    spans, wider = np.zeros(MORGAN_RADIUS * n_atoms, np.int64), np.zeros(MORGAN_RADIUS * n_atoms, np.int64)
    keys, marks, is_done = np.zeros(n_atoms, np.int64), np.full(len(bonds), -1), np.zeros(n_atoms, np.bool_)
    for layer in range(MORGAN_RADIUS):
        first = layer * n_atoms
        for atom in range(n_atoms):
            if not is_done[atom]:
                spans[first + atom] = _bond_set(atom, layer, lists, marks)
                wider[first + atom] = _wider_code(atom, layer, codes, bonds, lists, keys)
        for atom in range(n_atoms):
            own = first + atom
            for other in range(0 if is_done[atom] else first + n_atoms):
                if spans[other] == spans[own] and (other < first or (wider[other], other) < (wider[own], own)):
                    is_done[atom] = True
                    break
            if not is_done[atom]:
                count_feature(wider[own], counts, packed)
        codes = wider[first : first + n_atoms]


@kernel
def _pair_codes(graph: Graph, starts: Array) -> Array:
    atoms, bonds, charges = graph
    pi_electrons, is_aromatic = np.zeros(len(atoms), np.int64), aromatic_atoms(graph)
    for end in range(2 * len(bonds)):
        pi_electrons[bonds[end >> 1, end & 1]] += bonds[end >> 1, 2] // 2 - 1
    codes = np.zeros(len(atoms), np.int64)
    for atom in range(len(atoms)):
        element, degree = atoms[atom, ELEMENT], starts[atom + 1] - starts[atom]
        n_pi = pi_electrons[atom]
        if element > 10:  # RDKit counts none for an sp3 atom, as a sulfone's sulfur is.
            outer = element - 10 if element < 19 else 7
            n_sigma = degree + atoms[atom, HYDROGENS]
            if n_sigma + (outer - n_sigma - n_pi - charges[atom]) // 2 == 4:
                n_pi = 0
        n_pi = 1 if is_aromatic[atom] else n_pi
        codes[atom] = degree % 7 | n_pi % 3 << 3 | _PAIR_TYPE[element] << 5
    return codes


@kernel
def _atom_pairs(graph: Graph, packed: Array) -> None:
    """Set the bits of `packed`, which are bytes."""
    n_atoms, counts = len(graph[0]), np.zeros(8 * len(packed) // BITS_A_FEATURE, np.int16)
    lists, work = neighbour_lists(n_atoms, graph[1]), np.zeros((2, n_atoms), np.int64)
    codes, near, distance = _pair_codes(graph, lists[0]), work[0], work[1]
    for origin in range(n_atoms):
        for number in range(atoms_within(lists, origin, wide(LONGEST_PAIR_BONDS), wide(NO_BOND), work)):
            other = near[number]
            if other > origin:
                low, high = min(codes[origin], codes[other]), max(codes[origin], codes[other])
                count_feature(_combined(_combined(_combined(wide(0), low), distance[other]), high), counts, packed)


@kernel
def _fill(graphs: Graphs, is_morgan: bool, packed: Array) -> None:
    for row in range(len(packed)):
        if is_morgan:
            _morgan(graph_at(graphs, row), packed[row])
        else:
            _atom_pairs(graph_at(graphs, row), packed[row])


def fingerprints_of(graphs: Graphs, name: str) -> Array:
    """Packed into words, as `Descriptors` has them."""
    packed = np.zeros((len(graphs.atom_starts) - 1, FINGERPRINT_BITS[name] // 8), np.uint8)
    _fill(graphs, name == "morgan", packed)
    return packed.view(np.uint64)
