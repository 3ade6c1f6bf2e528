"""Write graphs as SMILES, for RDKit to check and to make canonical."""

import numpy as np

from casmi_eval.chem.graphs.reading import (
    AROMATIC,
    ELEMENT,
    HYDROGENS,
    PLAIN_ELEMENTS,
    Graph,
    Graphs,
    aromatic_atoms,
    graph_at,
)
from casmi_eval.chem.graphs.walking import NeighbourLists, neighbour_lists
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_SYMBOLS = np.zeros((119, 2), np.uint8)
for _symbol, _number in PLAIN_ELEMENTS.items():
    _SYMBOLS[_number, : len(_symbol)] = list(_symbol.encode())
_BOND_SIGNS = np.frombuffer(b"??-:=?#", np.uint8)  # by twice the order
_OPEN, _CLOSE, _BRACKET, _END, _PERCENT, _PLUS, _MINUS, _ZERO, _H, _SPACE = b"()[]%+-0H "
_TO_LOWER = ord("a") - ord("A")
_MOST_PER_ATOM, _MOST_PER_BOND = 11, 8  # characters
_N_LABELS = 89  # from 10 on


@kernel
def _put(text: Array, place: int, letter: int) -> int:
    """Write a letter at this place of the text, and give the next place. The letter 0 is none."""
    text[place] = letter
    return place + (letter != 0)


@kernel
def _put_atom(text: Array, place: int, graph: Graph, atom: int, is_aromatic: bool) -> int:
    element, hydrogens, charge = graph[0][atom, ELEMENT], wide(graph[0][atom, HYDROGENS]), wide(graph[2][atom])
    letters = (
        wide(_BRACKET),
        wide(_SYMBOLS[element, 0]) + (_TO_LOWER if is_aromatic else 0),
        wide(_SYMBOLS[element, 1]),
        _H if hydrogens else 0,
        _ZERO + hydrogens if hydrogens else 0,
        0 if charge == 0 else _PLUS if charge > 0 else _MINUS,
        _ZERO + abs(charge) if charge else 0,
        wide(_END),
    )
    for letter in letters:
        place = _put(text, place, letter)
    return place


@kernel
def _walk(n_atoms: int, lists: NeighbourLists) -> tuple[Array, Array, Array]:
    """The atoms in depth-first order, and for each its depth and the bond that it was reached by."""
    starts, neighbours, via = lists
    order, depth, entered = np.zeros(n_atoms, np.int64), np.full(n_atoms, -1), np.full(n_atoms, -1)
    path, next_slot = np.zeros(n_atoms, np.int64), starts.copy()
    depth[0], level, count = 0, 0, 1
    while level >= 0:
        atom = path[level]
        slot = next_slot[atom]
        if slot == starts[atom + 1]:
            level -= 1
            continue
        next_slot[atom] += 1
        if depth[neighbours[slot]] < 0:
            level += 1
            other = order[count] = path[level] = neighbours[slot]
            depth[other], entered[other], count = level, via[slot], count + 1
    return order, depth, entered


@kernel
def _spell(graph: Graph, text: Array, place: int) -> int:
    """Every neighbour is written as a branch."""
    atoms, bonds, _ = graph
    lists, is_aromatic = neighbour_lists(len(atoms), bonds), aromatic_atoms(graph)
    starts, neighbours, via = lists
    order, depth, entered = _walk(len(atoms), lists)
    labels, n_labels, n_open = np.zeros(len(bonds), np.int64), 0, 0
    for atom in order:
        if entered[atom] >= 0:
            for _ in range(n_open - depth[atom] + 1):
                place = _put(text, place, wide(_CLOSE))
            place, n_open = _put(text, place, wide(_OPEN)), depth[atom]
            sign = bonds[entered[atom], 2]
            place = _put(text, place, 0 if sign == AROMATIC else wide(_BOND_SIGNS[sign]))
        place = _put_atom(text, place, graph, atom, is_aromatic[atom])
        for slot in range(starts[atom], starts[atom + 1]):
            bond = via[slot]
            if bond != entered[atom] and bond != entered[neighbours[slot]]:
                if not labels[bond]:
                    labels[bond], n_labels = 10 + n_labels % _N_LABELS, n_labels + 1
                sign = 0 if bonds[bond, 2] == AROMATIC else wide(_BOND_SIGNS[bonds[bond, 2]])
                for letter in (sign, wide(_PERCENT), _ZERO + labels[bond] // 10, _ZERO + labels[bond] % 10):
                    place = _put(text, place, letter)
    for _ in range(n_open):
        place = _put(text, place, wide(_CLOSE))
    return place


@kernel
def _spell_all(graphs: Graphs, rows: Array, text: Array) -> int:
    place = wide(0)
    for row in rows:
        place = _put(text, _spell(graph_at(graphs, row), text, place), wide(_SPACE))
    return place


def smiles_of(graphs: Graphs, rows: Array) -> list[str]:
    """Each starts with its first atom."""
    n_atoms, n_bonds = np.diff(graphs.atom_starts)[rows].sum(), np.diff(graphs.bond_starts)[rows].sum()
    text = np.zeros(_MOST_PER_ATOM * n_atoms + _MOST_PER_BOND * n_bonds + len(rows) + 1, np.uint8)
    return text[: _spell_all(graphs, np.asarray(rows, np.int64), text)].tobytes().decode().split()
