"""All that RDKit's tautomer rules could make of a structure, found without RDKit's slow listing of it.

This **space** is never too small. So two structures whose spaces do not meet have different keys, and RDKit finds no
more tautomers than a space has.
"""

from collections import defaultdict
from functools import cache, lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from casmi_eval.chem.graphs.reading import DOUBLE, ELEMENT, HYDROGENS, SINGLE, graph_at, mark_rings, read_graphs
from casmi_eval.chem.graphs.walking import neighbour_lists
from casmi_eval.chem.identity import shift_rules
from casmi_eval.chem.identity.shifting import Frame, follow_shifts
from casmi_eval.chem.identity.skeletons import atom_colours
from casmi_eval.chem.identity.tautomers import system_names
from casmi_eval.support.arrays import Array

_MOST_COMBINATIONS = 1_000_000
_TAKES_NO_PART = 2
_ELEMENT_KINDS = np.full(256, shift_rules.OTHER_ELEMENT)
_ELEMENT_KINDS[[6, 7, 8, 16]] = shift_rules.CARBON, shift_rules.NITROGEN, shift_rules.OXYGEN, shift_rules.SULFUR
_rule_table = cache(shift_rules.rule_table)


class System(NamedTuple):
    colours: frozenset[int]  # of its atoms
    patterns: Array  # for each of its tautomers, a hash of the hydrogens that its carbons gain and lose


class Space(NamedTuple):
    """Atoms are named by a colour of their place in the skeleton, which symmetric atoms share."""

    carbon_hydrogens: list[tuple[int, int]]  # each carbon's colour and hydrogens, as the structure is drawn
    systems: list[System]  # Each moves its hydrogens whatever the others do.

    @property
    def n_tautomers(self) -> int:
        return prod(len(system.patterns) for system in self.systems)


def _five_ring_atoms(adjacent: Array) -> Array:
    """Those from which five bonds lead back. With a ring of three nearby, that is a few too many."""
    two_bonds = adjacent @ adjacent
    return np.asarray(((two_bonds @ adjacent) * two_bonds).any(axis=1))


def _frame(atoms: Array, bonds: Array) -> tuple[Frame, Array]:
    """With the atoms' colours."""
    n_atoms, ends = len(atoms), bonds[:, :2].astype(np.int64)
    atom, neighbour = ends.ravel(), ends[:, ::-1].ravel()  # each bond both ways

    def count(is_counted: Array) -> Array:
        return np.bincount(atom[is_counted], minlength=n_atoms)

    is_ring_bond = mark_rings(atoms, bonds)
    along_ring = is_ring_bond.repeat(2)
    element, degree = _ELEMENT_KINDS[atoms[:, ELEMENT]], np.bincount(atom, minlength=n_atoms)
    is_carbon, n_ring_bonds = element == shift_rules.CARBON, count(along_ring)
    adjacent = np.zeros((n_atoms, n_atoms), np.float32)
    adjacent[atom[along_ring], neighbour[along_ring]] = 1
    rings = np.clip(n_ring_bonds - 1, shift_rules.CHAIN, shift_rules.FUSED)
    is_beside_ring = count((n_ring_bonds > 0)[neighbour]) > 0
    facts = (element, degree, count(~is_carbon[neighbour]), rings, _five_ring_atoms(adjacent), is_beside_ring, 0, 0)
    is_terminal_chalcogen = (element >= shift_rules.OXYGEN) & (degree == 1)
    colours = atom_colours(atoms[:, ELEMENT], atom, neighbour).view(np.int64)
    frame = Frame(
        *neighbour_lists(n_atoms, bonds),
        ends,
        is_ring_bond,
        np.ravel_multi_index(facts, shift_rules.KIND_SHAPE),
        is_carbon | (element == shift_rules.NITROGEN),
        is_carbon & (degree == 2) & (count(is_terminal_chalcogen[neighbour]) > 0),
        colours * is_carbon,
        *_rule_table(),
    )
    return frame, colours


def _connected_sets(atoms: set[int], neighbours: list[list[int]]) -> list[frozenset[int]]:
    found, waiting = [], set(atoms)
    while waiting:
        members = [waiting.pop()]
        for atom in members:
            near = waiting.intersection(neighbours[atom])
            waiting -= near
            members += near
        found.append(frozenset(members))
    return found


def _systems(atoms: Array, bonds: Array, most_tautomers: int) -> Space | None:
    """Follow each conjugated system alone. Those that come to touch are joined, and followed again as one."""
    frame, colours = _frame(atoms, bonds)
    hydrogens, is_double = atoms[:, HYDROGENS].astype(np.int64), bonds[:, 2] == DOUBLE
    if (frame.may_be_ketene & (hydrogens == 0)).any():
        return None
    starts, flat = frame.starts.tolist(), frame.neighbours.tolist()
    neighbours = [flat[starts[atom] : starts[atom + 1]] for atom in range(len(atoms))]
    unsaturated = frozenset(frame.bond_ends[is_double].ravel().tolist())
    flexible = set(unsaturated)
    followed: dict[frozenset[int], Array] = {}  # by the atoms of a system's double bonds, as they are drawn
    while True:
        found = _connected_sets(flexible, neighbours)
        new = [members & unsaturated for members in found if members & unsaturated not in followed]
        if not new:
            break
        for members in new:
            is_member = np.zeros(len(atoms), bool)
            is_member[list(members)] = True
            layout = np.where(bonds[:, 2] == SINGLE, 0, _TAKES_NO_PART)
            layout[is_double & is_member[frame.bond_ends[:, 0]]] = 1
            if (outcome := follow_shifts(frame, layout, hydrogens, most_tautomers)) is None:
                return None
            followed[members], is_reached = outcome
            flexible.update(is_reached.nonzero()[0].tolist())
    systems = [System(frozenset(colours[list(members)].tolist()), followed[members & unsaturated]) for members in found]
    is_carbon = atoms[:, ELEMENT] == 6
    return Space(list(zip(colours[is_carbon].tolist(), hydrogens[is_carbon].tolist(), strict=True)), systems)


@lru_cache(maxsize=1024)
def tautomer_space(smiles: str, most_tautomers: int) -> Space | None:
    """None if one system has more tautomers than that, or if the structure is not of the usual kind."""
    mol = Chem.MolFromSmiles(smiles)
    if mol is None or mol.GetNumBonds() == 0 or mol.HasSubstructMatch(shift_rules.UNFOLLOWED):
        return None
    graphs = read_graphs([Chem.MolToSmiles(mol, isomericSmiles=False, kekuleSmiles=True, canonical=False)])
    atoms, bonds, _ = graph_at(graphs, 0)
    return _systems(atoms, bonds, most_tautomers) if len(atoms) else None


def may_meet(first: Space, second: Space) -> bool:
    """False only if two structures of one skeleton certainly have different keys.

    InChI may move a heteroatom's hydrogens, but no carbon's. So those are what a tautomer of each must agree in.
    """
    names = system_names(frozenset(system.colours for system in (*first.systems, *second.systems)))
    surplus: defaultdict[int, int] = defaultdict(int)  # of the first, as a pattern
    for space, sign in ((first, 1), (second, -1)):
        for colour, n_hydrogens in space.carbon_hydrogens:
            surplus[names.get(colour, colour)] += sign * colour * n_hydrogens
    for name, pattern in surplus.items():
        if pattern:
            ours, theirs = (_joint_patterns(space, names, name) for space in (first, second))
            if ours is None or theirs is None:
                continue
            if not np.isin(ours + np.uint64(pattern % 2**64), theirs).any():
                return False
    return True


def spaces_are_apart(first: str, second: str, most_tautomers: int) -> bool:
    """True only if two structures of one skeleton certainly share neither a tautomer nor a key."""
    if (ours := tautomer_space(first, most_tautomers)) is None or (
        theirs := tautomer_space(second, most_tautomers)
    ) is None:
        return False
    return not may_meet(ours, theirs)


def _joint_patterns(space: Space, names: dict[int, int], name: int) -> Array | None:
    """Of the systems of that name together. None if there are too many."""
    joint = np.zeros(1, np.uint64)
    for system in space.systems:
        if names[min(system.colours)] == name:
            if len(joint) * len(system.patterns) > _MOST_COMBINATIONS:
                return None
            joint = np.unique(np.add.outer(joint, system.patterns.view(np.uint64)))
    return joint
