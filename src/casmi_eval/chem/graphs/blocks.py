"""Keys that isomers share if collision breaks them into the same pieces.

Collision breaks the bonds at heteroatoms, carbonyls and rings, and seldom those within a ring system or a plain chain.
So a structure is seen as a tree of such blocks. A key says which blocks are joined, and not at which of their atoms.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS, IN_RING, SINGLE, Graphs, graph_at, read_graphs
from casmi_eval.chem.graphs.walking import bond_tag, depth_first
from casmi_eval.chem.parent import without_zwitterion
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

NO_KEY = 0  # of a structure that is not plain, such as one with a metal or an isotope
_CARBON, _OXYGEN = 6, 8
_OTHER, _HYDROCARBON, _CARBINOL = range(3)  # An atom's role. A carbinol is a chain's carbon with one single bond to O.
_ROUNDS = 12  # An atom's colour tells of all that lies within so many bonds.


class BlockKeys(NamedTuple):
    """A number for each structure. Those that share `sn_positions` also share `pieces`."""

    # Blind to the places on a ring system or a polyol, and to a plain chain's branches and double bonds.
    pieces: Array
    # Blind only to which of a glycerol's oxygens bears what.
    sn_positions: Array


@kernel
def _mixed(first: int, second: int) -> int:
    """A hash of two numbers, in their order."""
    return bond_tag(bond_tag(first) + second)


@kernel
def _roles(atoms: Array, bonds: Array) -> Array:
    """Each atom's role."""
    roles = np.full(len(atoms), _OTHER)
    for atom in range(len(atoms)):
        if atoms[atom, ELEMENT] == _CARBON and not atoms[atom, IN_RING]:
            roles[atom] = _HYDROCARBON
    for end in range(2 * len(bonds)):
        bond, side = end >> 1, end & 1
        atom, element = bonds[bond, side], atoms[bonds[bond, 1 - side], ELEMENT]
        if element != _CARBON:
            is_first_oxygen = roles[atom] == _HYDROCARBON and element == _OXYGEN and bonds[bond, 2] == SINGLE
            roles[atom] = _CARBINOL if is_first_oxygen else _OTHER
    return roles


@kernel
def _chain_bonds(roles: Array, bonds: Array) -> Array:
    """Whether each bond lies within a hydrocarbon chain or a polyol."""
    within = np.zeros(len(bonds), np.bool_)
    for bond in range(len(bonds)):
        role = roles[bonds[bond, 0]]
        within[bond] = role != _OTHER and role == roles[bonds[bond, 1]]
    return within


@kernel
def _glycerol_bonds(atoms: Array, roles: Array, bonds: Array) -> Array:
    """Whether each bond joins the middle carbon of a glycerol to an outer one."""
    middle, n_outer = np.full(len(bonds), -1), np.zeros(len(atoms), np.int64)
    for end in range(2 * len(bonds)):
        atom, other = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
        are_carbinols = roles[atom] == _CARBINOL and roles[other] == _CARBINOL
        if are_carbinols and atoms[atom, HYDROGENS] == 1 and atoms[other, HYDROGENS] == 2:
            middle[end >> 1] = atom
            n_outer[atom] += 1
    within = np.zeros(len(bonds), np.bool_)
    for bond in range(len(bonds)):
        within[bond] = middle[bond] >= 0 and n_outer[middle[bond]] == 2
    return within


@kernel
def _blocks(n_atoms: int, bonds: Array, holds: Array) -> Array:
    """For each atom, the first atom of those that the holding bonds join it to."""
    block, has_changed = np.arange(n_atoms), True
    while has_changed:
        has_changed = False
        for bond in range(len(bonds)):
            first, second = bonds[bond, 0], bonds[bond, 1]
            if holds[bond] and block[first] != block[second]:
                block[first] = block[second] = min(block[first], block[second])
                has_changed = True
    return block


@kernel
def _refine(colours: Array, node_of: Array, atoms: Array, bonds: Array, counts: Array) -> None:
    """Mix each node's colour with its neighbours', across the bonds that count. `node_of` is by atom."""
    around = np.zeros(len(colours), np.int64)
    for _ in range(_ROUNDS):
        for end in range(2 * len(bonds)):
            bond, side = end >> 1, end & 1
            if counts[bond]:
                atom, other = bonds[bond, side], bonds[bond, 1 - side]
                link = _mixed(wide(bonds[bond, 2]), wide(atoms[atom, ELEMENT]))
                around[node_of[atom]] += _mixed(link, colours[node_of[other]])
        for node in range(len(colours)):
            colours[node], around[node] = _mixed(colours[node], around[node]), 0


@kernel
def _key(atoms: Array, bonds: Array, atom_colours: Array, holds: Array) -> int:
    """A hash of the graph of blocks. Of a block it knows the hydrogens' number and the atoms' colours."""
    block, colours = _blocks(len(atoms), bonds, holds), np.zeros(len(atoms), np.int64)
    for atom in range(len(atoms)):
        colours[block[atom]] += atom_colours[atom] + wide(atoms[atom, HYDROGENS])
    _refine(colours, block, atoms, bonds, ~holds)
    key = 0
    for atom in range(len(atoms)):
        key += colours[block[atom]]
    return key


@kernel
def _fill_keys(graphs: Graphs, keys: BlockKeys) -> None:
    for row in range(len(keys.pieces)):
        atoms, bonds, _ = graph_at(graphs, row)
        if not len(atoms):
            continue
        in_ring, roles = depth_first(len(atoms), bonds)[1][:, 2] != 0, _roles(atoms, bonds)
        # These tell of an atom's bare ring system, so that pyrazine is no pyrimidine.
        colours = atoms[:, ELEMENT].astype(np.int64)
        _refine(colours, np.arange(len(atoms)), atoms, bonds, in_ring)
        keys.pieces[row] = _key(atoms, bonds, colours, in_ring | _chain_bonds(roles, bonds))
        keys.sn_positions[row] = _key(atoms, bonds, colours, _glycerol_bonds(atoms, roles, bonds))


def block_keys(canonical_smiles: Sequence[str]) -> BlockKeys:
    """The keys of structures as RDKit writes them, without stereochemistry."""
    size = len(canonical_smiles)
    keys = BlockKeys(np.full(size, NO_KEY, np.int64), np.full(size, NO_KEY, np.int64))
    _fill_keys(read_graphs(list(map(without_zwitterion, canonical_smiles))), keys)
    return keys
