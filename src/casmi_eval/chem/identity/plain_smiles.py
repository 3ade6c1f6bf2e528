"""The skeleton of an everyday SMILES, which a kernel reads from its text in a fiftieth of the time that RDKit takes.

It does not tell whether the text is a molecule, and any text is safe to give it. Hydrogens as atoms and rare notations
are left to RDKit.
"""

from collections.abc import Sequence

import numpy as np
from rdkit import Chem

from casmi_eval.chem.identity.skeletons import NONMETALS, ODD_MULTIPLIER, OWN_COLOUR_WEIGHT, ROUNDS
from casmi_eval.support import limits
from casmi_eval.support.arrays import Array, offsets_of
from casmi_eval.support.compiled import kernel, wide

_MOST_ATOMS = limits.MAX_HEAVY_ATOMS
_MOST_BONDS = 4 * _MOST_ATOMS
_OPEN, _CLOSE, _BRACKET, _END, _DOT, _PERCENT, _AT, _PLUS, _MINUS, _H, _ZERO, _NINE = b"()[].%@+-H09"
_ALONE = 0  # as the second letter of a symbol that has only one
_LAST_ELEMENT, _RING_LABELS, _NO_ATOM = 103, 100, -1


def _symbol_table(symbols: Sequence[str]) -> Array:
    """Atomic numbers by first and second letter, and 0 for what is no symbol."""
    table = np.zeros((128, 128), np.uint8)
    for symbol in symbols:
        first, second, *_ = *symbol.encode(), _ALONE
        table[first, second] = Chem.GetPeriodicTable().GetAtomicNumber(symbol.capitalize())
    return table


_BARE = _symbol_table([*"BCNOPSFIcnos", "Cl", "Br"])
_BRACKETED = _symbol_table([*"cnos", *map(Chem.GetPeriodicTable().GetElementSymbol, range(2, _LAST_ELEMENT + 1))])
_IS_BOND = np.isin(np.arange(128), list(b"-=#/\\"))
_IS_METAL = ~np.isin(np.arange(_LAST_ELEMENT + 1), list(NONMETALS))


@kernel
def _is_digit(letter: int) -> bool:
    return _ZERO <= letter <= _NINE


@kernel
def _read_atom(text: Array, place: int) -> tuple[int, int]:
    """The element, 0 if there is no everyday atom here, and the place after it. No step passes the text's last zero."""
    if text[place] != _BRACKET:
        if _BARE[text[place], text[place + 1]] and text[place + 1]:
            return wide(_BARE[text[place], text[place + 1]]), place + 2
        return wide(_BARE[text[place], _ALONE]), place + 1
    place += 1
    while _is_digit(text[place]):
        place += 1
    if not text[place]:
        return 0, place
    second = text[place + 1] if _BRACKETED[text[place], text[place + 1]] else np.uint8(_ALONE)
    element, place = wide(_BRACKETED[text[place], second]), place + 1 + (second != _ALONE)
    while text[place] == _AT:
        place += 1
    if text[place] == _H:
        place += 1 + _is_digit(text[place + 1])
    if text[place] == _PLUS or text[place] == _MINUS:
        place += 1 + _is_digit(text[place + 1])
    return element if text[place] == _END else 0, place + 1


@kernel
def _read_graph(text: Array, elements: Array, bonds: Array, branches: Array, open_rings: Array) -> tuple[int, int]:
    """The numbers of atoms and bonds; no atoms if the text is left to RDKit. It ends in its only zero."""
    for label in range(_RING_LABELS):
        open_rings[label] = _NO_ATOM
    place = n_atoms = n_bonds = depth = n_open_rings = wide(0)
    last = wide(_NO_ATOM)
    while text[place]:
        letter, other = text[place], wide(_NO_ATOM)
        if _IS_BOND[letter]:
            place += 1
        elif letter == _DOT:
            last, place = _NO_ATOM, place + 1
        elif letter == _OPEN and last != _NO_ATOM and depth < len(branches):
            branches[depth], depth, place = last, depth + 1, place + 1
        elif letter == _CLOSE and depth:
            last, depth, place = branches[depth - 1], depth - 1, place + 1
        elif last != _NO_ATOM and (_is_digit(letter) or letter == _PERCENT):
            label = wide(letter) - _ZERO
            if letter == _PERCENT:
                if not (_is_digit(text[place + 1]) and _is_digit(text[place + 2])):
                    return 0, 0
                label, place = 10 * (wide(text[place + 1]) - _ZERO) + wide(text[place + 2]) - _ZERO, place + 2
            other, place = open_rings[label], place + 1
            open_rings[label] = last if other == _NO_ATOM else _NO_ATOM
            n_open_rings += 1 if other == _NO_ATOM else -1
        else:
            element, place = _read_atom(text, place)
            if not element or n_atoms == _MOST_ATOMS:
                return 0, 0
            elements[n_atoms], other, last, n_atoms = element, last, n_atoms, n_atoms + 1
        if other != _NO_ATOM:
            if n_bonds == _MOST_BONDS:
                return 0, 0
            bonds[n_bonds, 0], bonds[n_bonds, 1], n_bonds = other, last, n_bonds + 1
    is_whole = place == len(text) - 1 and not depth and not n_open_rings
    return (n_atoms, n_bonds) if is_whole else (0, 0)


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
def _fill(text: Array, starts: Array, rings_only: bool, skeletons: Array, is_read: Array) -> None:
    elements, bonds = np.empty(_MOST_ATOMS, np.int64), np.empty((_MOST_BONDS, 2), np.int64)
    by_atom, by_label = np.empty(_MOST_ATOMS, np.int64), np.empty(_RING_LABELS, np.int64)
    colours, around = np.empty(_MOST_ATOMS, np.uint64), np.empty(_MOST_ATOMS, np.uint64)
    for row in range(len(skeletons)):
        n_atoms, n_bonds = _read_graph(text[starts[row] : starts[row + 1]], elements, bonds, by_atom, by_label)
        if rings_only:
            n_bonds = _drop_side_chains(elements[:n_atoms], bonds[:n_bonds], by_atom)
        skeletons[row], is_read[row] = _skeleton(elements[:n_atoms], bonds[:n_bonds], colours, around), n_atoms > 0


def plain_skeletons(smiles: Sequence[str], *, rings_only: bool = False) -> list[int | None]:
    """None for a text that is left to RDKit. If RDKit reads one of the others, that is as this skeleton."""
    # Each other character becomes one question mark, which no SMILES has.
    text = np.frombuffer(bytearray("\0".join([*smiles, ""]), "ascii", "replace"), np.uint8)
    starts = offsets_of(np.fromiter(map(len, smiles), np.int64, len(smiles)) + 1)
    skeletons, is_read = np.empty(len(smiles), np.uint64), np.empty(len(smiles), np.bool_)
    _fill(text, starts, rings_only, skeletons, is_read)
    return list(np.where(is_read, skeletons.view(np.int64).astype(object), np.array(None)))
