"""What the network is told of each atom, end and piece, as links to hashed rows of its three tables.

- An atom has its element, its rings, its neighbours, and each heteroatom within five bonds.
- An end has its bond's two atoms, their surroundings out to two bonds, its ring's size, and which side stays.
- A piece has its cut bonds, its atoms and the molecule's, its formula and the one that was lost, and which side has the
  likely charge sites.

Each also has the polarity, and whether the adduct has an alkali metal.

A change here changes what stored weights mean, and so needs a new feature version.
"""

from typing import NamedTuple

import numpy as np

from casmi_eval.chem.graphs.reading import AROMATIC, ELEMENT, HYDROGENS
from casmi_eval.chem.graphs.walking import NO_BOND, NeighbourLists, atoms_within, depth_first, neighbour_lists
from casmi_eval.evidence.kinds.cleavage.links import put_link
from casmi_eval.fragments.fragmenter import FUSED_RINGS, KIND, NO_END, Pieces, atom_environments, mix, sum_over
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

TABLE_ROWS = {"atom": 2**14, "end": 2**16, "piece": 2**16}
_ATOM_MASK, _END_MASK, _PIECE_MASK = (size - 1 for size in TABLE_ROWS.values())
# Counts that share one integer, by their first bit.
ATOMS, NITROGENS, OXYGENS, _HYDROXYLS, _AROMATIC_ATOMS = range(0, 50, 10)
_LARGEST_RING, _FARTHEST_HETEROATOM = 8, 5  # in bonds
_ATOM_CODES, _END_CODES, _PIECE_CODES = 7, 8, 5


class Surroundings(NamedTuple):
    atoms: Array
    bonds: Array
    lists: NeighbourLists
    around: Array  # by radius and atom, a hash
    ring_size: Array  # by bond, of the smallest ring through it; 0 for none or a large one
    top_order: Array  # by atom, of its bonds


@kernel
def count_of(packed: int, first_bit: int) -> int:
    """One count, such as `NITROGENS`, of a piece's `packed_counts`."""
    return packed >> first_bit & 1023


@kernel
def _ring_sizes(n_atoms: int, bonds: Array) -> Array:
    """`Surroundings.ring_size`. The search keeps to the bonds of rings."""
    rings, sizes = depth_first(n_atoms, bonds)[1][:, 2], np.zeros(len(bonds), np.int64)
    ring_bonds, numbers, count = np.empty_like(bonds), np.empty(len(bonds), np.int64), 0
    for bond in range(len(bonds)):
        ring_bonds[count, 0], ring_bonds[count, 1], numbers[count] = bonds[bond, 0], bonds[bond, 1], bond
        count += rings[bond] != 0
    lists, work = neighbour_lists(n_atoms, ring_bonds[:count]), np.zeros((2, n_atoms), np.int64)
    for own in range(count):
        atoms_within(lists, wide(ring_bonds[own, 0]), wide(_LARGEST_RING - 1), own, work)
        sizes[numbers[own]] = work[1, ring_bonds[own, 1]] + 1
    return sizes


@kernel
def surroundings_of(atoms: Array, bonds: Array) -> Surroundings:
    lists, top_order = neighbour_lists(len(atoms), bonds), np.zeros(len(atoms), np.int64)
    for bond in range(len(bonds)):
        for side in range(2):
            top_order[bonds[bond, side]] = max(top_order[bonds[bond, side]], bonds[bond, 2])
    return Surroundings(atoms, bonds, lists, atom_environments(atoms, bonds), _ring_sizes(len(atoms), bonds), top_order)


@kernel
def _polarity(ion_type: int) -> int:
    """Of `WantedMasses.context`: 1 for a negative ion, and 0 for a positive one."""
    return ion_type & 1


@kernel
def atom_codes(found: Surroundings, ion_type: int) -> Array:
    """An atom's own kind, its rings, its neighbours, and each heteroatom near it with its distance."""
    atoms, (starts, _, via), polarity = found.atoms, found.lists, _polarity(ion_type)
    links, count = np.empty((len(atoms) * (len(atoms) + _ATOM_CODES), 2), np.int32), wide(0)
    work = np.zeros((2, len(atoms)), np.int64)
    for atom in range(len(atoms)):
        rings = 0
        for slot in range(starts[atom], starts[atom + 1]):
            rings += 1 << 3 * found.ring_size[via[slot]] if found.ring_size[via[slot]] else 0
        bonding = 256 * (starts[atom + 1] - starts[atom]) + 16 * found.top_order[atom] + wide(atoms[atom, HYDROGENS])
        views = (
            ion_type,
            wide(atoms[atom, ELEMENT]),
            rings,
            bonding,
            found.around[0, atom],
            found.around[0, atom] + polarity,
            found.around[1, atom] + polarity,
        )
        for view in range(_ATOM_CODES):
            count = put_link(links, count, atom, mix(views[view], view) & _ATOM_MASK)
        if atoms[atom, ELEMENT] == 6:
            continue
        for near in range(atoms_within(found.lists, atom, wide(_FARTHEST_HETEROATOM), wide(NO_BOND), work)):
            other = work[0, near]
            if work[1, other] > 1:
                relation = 4 * work[1, other] + 2 * (found.top_order[other] == AROMATIC) + polarity
                count = put_link(links, count, other, mix(found.around[0, atom], relation) & _ATOM_MASK)
    return links[:count]


@kernel
def end_codes(found: Surroundings, ion_type: int) -> Array:
    """A cut bond with the surroundings of its two atoms, at several radii."""
    bonds, around = found.bonds, found.around
    links, count = np.empty((2 * len(bonds) * _END_CODES, 2), np.int32), wide(0)
    for end in range(2 * len(bonds)):
        stays, leaves = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
        near, far = wide(found.atoms[stays, ELEMENT]), wide(found.atoms[leaves, ELEMENT])
        setting = 2 * (16 * wide(bonds[end >> 1, 2]) + found.ring_size[end >> 1]) + _polarity(ion_type)
        views = (
            (ion_type, ion_type),
            (near, far),
            (around[0, stays], around[0, leaves]),
            (around[1, stays], far),
            (near, around[1, leaves]),
            (around[1, stays], around[1, leaves]),
            (around[2, stays], far),
            (near, around[2, leaves]),
        )
        for view in range(_END_CODES):
            code = mix(mix(views[view][0], views[view][1]), _END_CODES * setting + view)
            count = put_link(links, count, end, code & _END_MASK)
    return links


@kernel
def packed_counts(found: Surroundings, pieces: Pieces) -> Array:
    """By piece, for `count_of`."""
    packed = np.zeros(len(found.atoms), np.int64)
    for atom in range(len(packed)):
        element = found.atoms[atom, ELEMENT]
        packed[atom] = 1 << ATOMS
        packed[atom] += (element == 7) << NITROGENS
        packed[atom] += (element == 8) << OXYGENS
        packed[atom] += (element == 8 and found.atoms[atom, HYDROGENS] > 0) << _HYDROXYLS
        packed[atom] += (found.top_order[atom] == AROMATIC) << _AROMATIC_ATOMS
    return sum_over(pieces, packed)


@kernel
def _size_class(kept: int, whole: int) -> int:
    """From the packed counts of a piece and of its molecule."""
    eighths = min(7, 8 * count_of(kept, wide(ATOMS)) // count_of(whole, wide(ATOMS)))
    return 16 * eighths + min(count_of(kept, wide(ATOMS)) // 2, 8)


@kernel
def _charge_class(kept: int, lost: int) -> int:
    """Which side has the atoms that are likely to carry the charge."""
    sites = 3 * min(count_of(kept, wide(NITROGENS)), 2) + min(count_of(kept, wide(_HYDROXYLS)), 2)
    rings = 2 * (count_of(kept, wide(_AROMATIC_ATOMS)) > 1) + (count_of(lost, wide(_AROMATIC_ATOMS)) > 1)
    return 8 * sites + 4 * (count_of(lost, wide(NITROGENS)) > 0) + rings


@kernel
def piece_codes(found: Surroundings, pieces: Pieces, counts: Array, ion_type: int) -> Array:
    """A piece's size, its charge sites, its cuts taken together, its formula, and the formula that it lost."""
    bonds, table, polarity = found.bonds, pieces.table, _polarity(ion_type)
    by_atom, by_end = np.zeros(len(found.atoms), np.int64), np.zeros(2 * len(bonds), np.int64)
    for atom in range(len(by_atom)):
        by_atom[atom] = mix(wide(found.atoms[atom, ELEMENT]), wide(9)) + wide(found.atoms[atom, HYDROGENS])
    for end in range(len(by_end)):
        pair = mix(found.around[0, bonds[end >> 1, end & 1]], found.around[0, bonds[end >> 1, 1 - (end & 1)]])
        by_end[end] = mix(pair, 16 * wide(bonds[end >> 1, 2]) + found.ring_size[end >> 1])
    formulas = sum_over(pieces, by_atom)
    links, count = np.empty((len(table) * _PIECE_CODES, 2), np.int32), wide(0)
    for piece in range(len(table)):
        kind, cuts = wide(table[piece, KIND]), wide(0)
        for slot in range(3 if kind == FUSED_RINGS else 2):
            cuts += by_end[table[piece, slot]] if table[piece, slot] != NO_END else 0
        views = (
            (128 * kind + _size_class(counts[piece], counts[0]), ion_type),
            (_charge_class(counts[piece], counts[0] - counts[piece]), ion_type),
            (cuts + kind, polarity),
            (formulas[piece], polarity),
            (formulas[0] - formulas[piece], polarity),
        )
        for view in range(_PIECE_CODES):
            count = put_link(links, count, piece, mix(views[view][0], 8 * views[view][1] + view) & _PIECE_MASK)
    return links
