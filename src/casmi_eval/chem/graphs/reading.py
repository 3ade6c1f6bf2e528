"""Structures as graphs, read from the canonical SMILES that RDKit wrote.

Asking RDKit for each atom and bond takes several times as long as all evidence does. What RDKit writes is regular,
and already says which rings are aromatic, so a kernel can read it. It leaves isotopes, metals and the like to RDKit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from casmi_eval.chem.graphs.walking import depth_first
from casmi_eval.support import limits
from casmi_eval.support.arrays import Array, expand_ranges, offsets_of
from casmi_eval.support.compiled import kernel, wide

ELEMENT, HYDROGENS, IN_RING = range(3)  # the columns of `atoms`
SINGLE, AROMATIC, DOUBLE, TRIPLE = 2, 3, 4, 6  # twice a bond's order
PLAIN_ELEMENTS = {"C": 6, "B": 5, "Br": 35, "Cl": 17, "F": 9, "I": 53, "N": 7, "O": 8, "P": 15, "S": 16}
_MOST_ATOMS = limits.MAX_HEAVY_ATOMS
_RING_LABELS = 100
Graph = tuple[Array, Array, Array]  # one structure's atoms, bonds and charges


def _table(values: dict[str, int]) -> Array:
    table = np.zeros(256, np.int64)
    table[[ord(letter) for letter in values]] = list(values.values())
    return table


_ELEMENT_OF = _table(
    {symbol: number for symbol, number in PLAIN_ELEMENTS.items() if len(symbol) == 1}
    | {symbol.lower(): PLAIN_ELEMENTS[symbol] for symbol in "CNOS"}
)
_BOND_OF = _table({"-": SINGLE, "=": DOUBLE, "#": TRIPLE})
_OPEN, _CLOSE, _BRACKET, _END, _PERCENT, _PLUS, _MINUS, _ZERO, _NINE, _H, _L, _R, _LOWER = b"()[]%+-09Hlra"


class Graphs(NamedTuple):
    """End to end. A bond is its two atoms, numbered within their structure, and twice its order."""

    atom_starts: Array
    atoms: Array
    bond_starts: Array
    bonds: Array
    charges: Array  # by atom

    def take(self, rows: Array) -> "Graphs":
        atoms, _ = expand_ranges(self.atom_starts[rows], self.atom_starts[rows + 1])
        bonds, _ = expand_ranges(self.bond_starts[rows], self.bond_starts[rows + 1])
        atom_starts, bond_starts = (
            offsets_of(starts[rows + 1] - starts[rows]) for starts in (self.atom_starts, self.bond_starts)
        )
        return Graphs(
            atom_starts, self.atoms.take(atoms, 0), bond_starts, self.bonds.take(bonds, 0), self.charges[atoms]
        )

    def first(self, count: int) -> "Graphs":
        n_atoms, n_bonds = self.atom_starts[count], self.bond_starts[count]
        atom_starts, bond_starts = self.atom_starts[: count + 1], self.bond_starts[: count + 1]
        return Graphs(atom_starts, self.atoms[:n_atoms], bond_starts, self.bonds[:n_bonds], self.charges[:n_atoms])

    @classmethod
    def joined(cls, parts: Sequence["Graphs"]) -> "Graphs":
        def starts(name: str) -> Array:
            return offsets_of(np.concatenate([np.diff(getattr(part, name)) for part in parts]))

        def values(name: str) -> Array:
            return np.concatenate([getattr(part, name) for part in parts])

        return cls(starts("atom_starts"), values("atoms"), starts("bond_starts"), values("bonds"), values("charges"))


@kernel
def _read_symbol(text: Array, place: int) -> tuple[int, int]:
    """The element, 0 if it is not plain, and the place after its symbol."""
    element = _ELEMENT_OF[text[place]]
    if text[place] < _LOWER and element == 6 and text[place + 1] == _L:
        return 17, place + 2
    if element == 5 and text[place + 1] == _R:
        return 35, place + 2
    return element, place + 1


@kernel
def _read_count(text: Array, place: int) -> tuple[int, int]:
    """The digit at this place of the text, or 1 if there is none, and the place after it."""
    if _ZERO <= text[place] <= _NINE:
        return wide(text[place]) - _ZERO, place + 1
    return 1, place


@kernel
def _read_atom(text: Array, place: int) -> tuple[int, int, int, int]:
    """The element, its hydrogens (-1 if implied), its charge, and the place after it."""
    if text[place] != _BRACKET:
        element, place = _read_symbol(text, place)
        return element, -1, 0, place
    element, place = _read_symbol(text, place + 1)
    hydrogens = charge = 0
    if text[place] == _H:
        hydrogens, place = _read_count(text, place + 1)
    if text[place] == _PLUS or text[place] == _MINUS:
        sign = 1 if text[place] == _PLUS else -1
        charge, place = _read_count(text, place + 1)
        charge *= sign
    return element if text[place] == _END else 0, hydrogens, charge, place + 1


@kernel
def _implied_hydrogens(element: int, valence: int, is_aromatic: bool) -> int:
    """`valence` counts an aromatic bond as 1."""
    if is_aromatic:
        return max(0, 3 - valence) if element == 6 else 0
    if element == 6:
        return max(0, 4 - valence)
    if element == 5 or element == 7 or (element == 15 and valence <= 3):
        return max(0, 3 - valence)
    if element == 8 or element == 16:
        return max(0, 2 - valence) if valence <= 2 else valence % 2
    return 1 - valence % 2


@kernel
def mark_rings(atoms: Array, bonds: Array) -> Array:
    """Set `IN_RING`, and give whether each bond is in a ring. The graph must be connected."""
    _, below = depth_first(len(atoms), bonds)
    in_ring = np.zeros(len(bonds), np.bool_)
    for atom in range(len(atoms)):
        atoms[atom, IN_RING] = 0
    for bond in range(len(bonds)):
        if below[bond, 2]:
            in_ring[bond] = atoms[bonds[bond, 0], IN_RING] = atoms[bonds[bond, 1], IN_RING] = 1
    return in_ring


@kernel
def _read_graph(text: Array, place: int, atoms: Array, bonds: Array, charges: Array) -> tuple[int, int]:
    """The numbers of atoms and bonds; no atoms if the structure is not plain. The text ends in a zero."""
    is_aromatic, stated = np.zeros(_MOST_ATOMS, np.bool_), np.zeros(_MOST_ATOMS, np.int64)
    branches, rings = np.zeros(_MOST_ATOMS, np.int64), np.full((_RING_LABELS, 2), -1)
    n_atoms = n_bonds = depth = order = 0
    last = -1
    while text[place]:
        letter, other = text[place], -1
        if letter == _OPEN:
            branches[depth], depth, place = last, depth + 1, place + 1
        elif letter == _CLOSE:
            last, depth, place = branches[depth - 1], depth - 1, place + 1
        elif _BOND_OF[letter]:
            order, place = _BOND_OF[letter], place + 1
        elif letter == _PERCENT or _ZERO <= letter <= _NINE:
            label = wide(letter) - _ZERO
            if letter == _PERCENT:
                if text[place + 1] == _OPEN:
                    return 0, 0
                label = 10 * (wide(text[place + 1]) - _ZERO) + wide(text[place + 2]) - _ZERO
            place += 3 if letter == _PERCENT else 1
            other = rings[label, 0]
            if other < 0:
                rings[label, 0], rings[label, 1], order = last, order, 0
            else:
                rings[label, 0], order = -1, max(order, rings[label, 1])
        else:
            if n_atoms == _MOST_ATOMS:
                return 0, 0
            is_aromatic[n_atoms] = text[place + (letter == _BRACKET)] >= _LOWER
            element, stated[n_atoms], charges[n_atoms], place = _read_atom(text, place)
            if element == 0:
                return 0, 0
            atoms[n_atoms, ELEMENT], other, last = element, last, n_atoms
            n_atoms += 1
        if other >= 0:
            implied = AROMATIC if is_aromatic[other] and is_aromatic[last] else SINGLE
            bonds[n_bonds, 0], bonds[n_bonds, 1], bonds[n_bonds, 2] = other, last, order or implied
            n_bonds, order = n_bonds + 1, 0
    valence = np.zeros(n_atoms, np.int64)
    for end in range(2 * n_bonds):
        valence[bonds[end >> 1, end & 1]] += bonds[end >> 1, 2] // 2
    for atom in range(n_atoms):
        implied = _implied_hydrogens(wide(atoms[atom, ELEMENT]), valence[atom], is_aromatic[atom])
        atoms[atom, HYDROGENS] = implied if stated[atom] < 0 else stated[atom]
    if n_atoms:
        mark_rings(atoms[:n_atoms], bonds[:n_bonds])
    return n_atoms, n_bonds


@kernel
def _read_graphs(text: Array, starts: Array, graphs: Graphs) -> None:
    for row in range(len(starts) - 1):
        atom, bond = graphs.atom_starts[row], graphs.bond_starts[row]
        n_atoms, n_bonds = _read_graph(
            text, starts[row], graphs.atoms[atom:], graphs.bonds[bond:], graphs.charges[atom:]
        )
        graphs.atom_starts[row + 1], graphs.bond_starts[row + 1] = atom + n_atoms, bond + n_bonds


def read_graphs(canonical_smiles: Sequence[str]) -> Graphs:
    """A structure that is not plain gets no atoms."""
    text = np.frombuffer(bytearray("\0".join([*canonical_smiles, "\0"]), "ascii"), np.uint8)
    starts = offsets_of(np.array([len(smiles) + 1 for smiles in canonical_smiles], np.int64))
    size = len(text)  # An atom takes a character, and so does a bond that closes a ring.
    atom_starts, bond_starts = np.zeros((2, len(starts)), np.int64)
    atoms, bonds, charges = np.zeros((size, 3), np.uint8), np.zeros((size, 3), np.int16), np.zeros(size, np.int8)
    _read_graphs(text, starts, Graphs(atom_starts, atoms, bond_starts, bonds, charges))
    n_atoms, n_bonds = atom_starts[-1], bond_starts[-1]
    return Graphs(atom_starts, atoms[:n_atoms].copy(), bond_starts, bonds[:n_bonds].copy(), charges[:n_atoms].copy())


@kernel
def graph_at(graphs: Graphs, row: int) -> Graph:
    """Views of one row of `graphs`."""
    start, stop = graphs.atom_starts[row], graphs.atom_starts[row + 1]
    bonds = graphs.bonds[graphs.bond_starts[row] : graphs.bond_starts[row + 1]]
    return graphs.atoms[start:stop], bonds, graphs.charges[start:stop]


@kernel
def aromatic_atoms(graph: Graph) -> Array:
    """Whether each atom has an aromatic bond."""
    atoms, bonds, _ = graph
    is_aromatic = np.zeros(len(atoms), np.bool_)
    for end in range(2 * len(bonds)):
        is_aromatic[bonds[end >> 1, end & 1]] |= bonds[end >> 1, 2] == AROMATIC
    return is_aromatic
