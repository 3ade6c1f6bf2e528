"""The atoms and bonds of a SMILES as anyone wrote it: aromatic or Kekulé, with stereo, isotopes, metals and salts.

Any text is safe to give it. It does not tell whether the text is a molecule, but if RDKit reads it, then with these
atoms and hydrogens. Rare notations and valences are left to RDKit.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from rdkit import Chem

from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS, IN_RING
from casmi_eval.support import limits
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

# The further columns of `atoms`. `VALENCE` leaves out hydrogens, and counts an aromatic bond as 1.
CHARGE, VALENCE, IS_AROMATIC, ISOTOPE_SHIFT, SCRATCH = range(IN_RING + 1, IN_RING + 6)
N_COLUMNS = SCRATCH + 1
LAST_ELEMENT, HYDROGEN, CARBON = 103, 1, 6
UNITS_A_DA = 10**12  # Masses are whole numbers here, so that their sum does not depend on the order of the atoms.
Texts: TypeAlias = Sequence[str] | Array | pa.Array

_TABLE = Chem.GetPeriodicTable()
_OPEN, _CLOSE, _BRACKET, _END, _DOT, _PERCENT, _AT, _PLUS, _MINUS, _H, _ZERO, _NINE, _LOWER = b"()[].%@+-H09a"
_LONGEST = limits.MAX_SMILES_CHARACTERS  # An atom takes a character, and so does a bond that closes a ring.
_PADDING = 4  # zeros after a text, which are more than any step looks ahead
_RING_LABELS, _NO_ATOM, _IMPLIED, _UNKNOWN = 100, -1, -1, -1
_ALONE = 0  # as the second letter of a symbol that has only one
_AROMATIC_BOND = 5
_LAST_WITH_ISOTOPES, _ISOTOPES = 53, 136
_VALENCES = 8


def _symbol_table(symbols: Sequence[str]) -> Array:
    """Atomic numbers by first and second letter, and 0 for what is no symbol."""
    table = np.zeros((256, 256), np.uint8)
    for symbol in symbols:
        first, second, *_ = *symbol.encode(), _ALONE
        table[first, second] = _TABLE.GetAtomicNumber(symbol.capitalize())
    return table


def _hydrogen_table(by_symbol: dict[str, dict[int, int]]) -> Array:
    """Implied hydrogens by whether the atom is aromatic, its element and its valence."""
    table = np.full((2, LAST_ELEMENT + 1, _VALENCES), _UNKNOWN, np.int8)
    for symbol, by_valence in by_symbol.items():
        element = _TABLE.GetAtomicNumber(symbol.capitalize())
        table[int(symbol.islower()), element, list(by_valence)] = list(by_valence.values())
    return table


def _filled_to(valence: int, *higher: int) -> dict[int, int]:
    return {own: valence - own for own in range(valence + 1)} | dict.fromkeys(higher, 0)


def _in_units(mass_da: Sequence[float] | Sequence[Sequence[float]]) -> Array:
    return np.round(np.array(mass_da) * UNITS_A_DA).astype(np.int64)


_HYDROGENS_BY_SYMBOL = {
    **{"B": _filled_to(3), "C": _filled_to(4), "N": _filled_to(3, 5), "O": _filled_to(2), "F": _filled_to(1)},
    **{"P": _filled_to(3, 5) | {4: 1}, "S": _filled_to(2, 4, 6) | {3: 1, 5: 1}},
    **{halogen: _filled_to(1, 3, 5, 7) for halogen in ("Cl", "Br", "I")},
    **{"c": {2: 1, 3: 0, 4: 0}, "n": {2: 0, 3: 0}, "o": {2: 0}, "p": {2: 0}, "s": {2: 0}},
}
_IMPLIED_HYDROGENS = _hydrogen_table(_HYDROGENS_BY_SYMBOL)
_BARE = _symbol_table(list(_HYDROGENS_BY_SYMBOL))
_BRACKETED = _symbol_table([*"bcnops", "se", "te", *map(_TABLE.GetElementSymbol, range(1, LAST_ELEMENT + 1))])
_ORDER_OF = np.zeros(256, np.uint8)
_ORDER_OF[list(b"-/\\=#:")] = 1, 1, 1, 2, 3, _AROMATIC_BOND
ELEMENT_MASS = _in_units([0.0, *map(_TABLE.GetMostCommonIsotopeMass, range(1, LAST_ELEMENT + 1))])
_ISOTOPE_MASS = _in_units(
    [
        [_TABLE.GetMassForIsotope(element, isotope) for isotope in range(_ISOTOPES)]
        for element in range(_LAST_WITH_ISOTOPES + 1)
    ]
)


class Drawing(NamedTuple):
    """Room for one text at a time. Each of its parts, which dots divide, has a range of `atoms` and one of `bonds`."""

    text: Array
    atoms: Array
    bonds: Array  # two atoms, numbered within their part
    part_starts: Array  # among the atoms, and among the bonds
    branches: Array
    open_rings: Array  # by label: the atom, and the order of the bond

    @classmethod
    def empty(cls) -> "Drawing":
        shapes = (_LONGEST, N_COLUMNS), (_LONGEST, 2), (_LONGEST + 1, 2), _LONGEST, (_RING_LABELS, 2)
        return cls(np.zeros(_LONGEST + _PADDING, np.uint8), *(np.zeros(shape, np.int64) for shape in shapes))


def text_buffers(texts: Texts) -> tuple[Array, Array]:
    """The bytes of all texts, end to end, and where each starts."""
    column = texts.cast(pa.large_string()) if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
    _, starts, letters = column.buffers()
    own_starts = np.frombuffer(starts, np.int64)[column.offset : column.offset + len(column) + 1]
    return np.frombuffer(letters or b"", np.uint8)[own_starts[0] : own_starts[-1]].copy(), own_starts - own_starts[0]


@kernel
def _is_digit(letter: int) -> bool:
    return _ZERO <= letter <= _NINE


@kernel
def _read_bracket(text: Array, place: int, atoms: Array, atom: int) -> int:
    """Fill in the atom whose bracket opens at `place`. Give the place after it, or 0 if it is left to RDKit."""
    place, isotope = place + 1, 0
    while _is_digit(text[place]) and isotope < _ISOTOPES:
        place, isotope = place + 1, 10 * isotope + wide(text[place]) - _ZERO
    first = text[place]
    second = text[place + 1] if _BRACKETED[first, text[place + 1]] else np.uint8(_ALONE)
    element, place = wide(_BRACKETED[first, second]), place + 1 + (second != _ALONE)
    if not element:
        return 0
    shift = hydrogens = charge = 0
    if isotope:
        if element > _LAST_WITH_ISOTOPES or isotope >= _ISOTOPES or not _ISOTOPE_MASS[element, isotope]:
            return 0
        shift = _ISOTOPE_MASS[element, isotope] - ELEMENT_MASS[element]
    while text[place] == _AT:
        place += 1
    if text[place] == _H:
        hydrogens, place = 1, place + 1
        if _is_digit(text[place]):
            hydrogens, place = wide(text[place]) - _ZERO, place + 1
    if text[place] == _PLUS or text[place] == _MINUS:
        charge, place = 1 if text[place] == _PLUS else -1, place + 1
        if _is_digit(text[place]):
            charge, place = charge * (wide(text[place]) - _ZERO), place + 1
    atoms[atom, ELEMENT], atoms[atom, HYDROGENS], atoms[atom, CHARGE] = element, hydrogens, charge
    atoms[atom, IS_AROMATIC], atoms[atom, ISOTOPE_SHIFT] = first >= _LOWER, shift
    return place + 1 if text[place] == _END else 0


@kernel
def _read_part(drawing: Drawing, place: int, atoms: Array, bonds: Array) -> tuple[int, int, int]:
    """Read up to a dot or the end. Give that place and the numbers of atoms and bonds; no atoms for RDKit's."""
    text, branches, open_rings = drawing.text, drawing.branches, drawing.open_rings
    n_atoms = n_bonds = depth = order = n_open_rings = n_cleared_labels = wide(0)
    last = wide(_NO_ATOM)
    while text[place] and text[place] != _DOT:
        letter, other = text[place], wide(_NO_ATOM)
        if _BARE[letter, _ALONE]:
            second = text[place + 1] if _BARE[letter, text[place + 1]] else np.uint8(_ALONE)
            atoms[n_atoms, ELEMENT], atoms[n_atoms, IS_AROMATIC] = _BARE[letter, second], letter >= _LOWER
            atoms[n_atoms, HYDROGENS] = _IMPLIED
            atoms[n_atoms, CHARGE] = atoms[n_atoms, VALENCE] = atoms[n_atoms, ISOTOPE_SHIFT] = 0
            other, last, n_atoms, place = last, n_atoms, n_atoms + 1, place + 1 + (second != _ALONE)
        elif letter == _BRACKET:
            place, atoms[n_atoms, VALENCE] = _read_bracket(text, place, atoms, n_atoms), 0
            if not place:
                return 0, 0, 0
            other, last, n_atoms = last, n_atoms, n_atoms + 1
        elif last == _NO_ATOM:
            return 0, 0, 0
        elif _ORDER_OF[letter] and not order:
            order, place = wide(_ORDER_OF[letter]), place + 1
        elif letter == _OPEN and not order and text[place + 1] != _CLOSE:
            branches[depth], depth, place = last, depth + 1, place + 1
        elif letter == _CLOSE and depth and not order:
            last, depth, place = branches[depth - 1], depth - 1, place + 1
        elif _is_digit(letter) or (letter == _PERCENT and _is_digit(text[place + 1]) and _is_digit(text[place + 2])):
            label, place = wide(letter) - _ZERO, place + 1
            if letter == _PERCENT:
                label, place = 10 * (wide(text[place]) - _ZERO) + wide(text[place + 1]) - _ZERO, place + 2
            while n_cleared_labels <= label:
                open_rings[n_cleared_labels, 0], n_cleared_labels = _NO_ATOM, n_cleared_labels + 1
            other, opening_order = open_rings[label, 0], open_rings[label, 1]
            if other == _NO_ATOM:
                open_rings[label, 0], open_rings[label, 1], order, n_open_rings = last, order, 0, n_open_rings + 1
            elif other == last or (order and opening_order and order != opening_order):
                return 0, 0, 0
            else:
                open_rings[label, 0], order, n_open_rings = _NO_ATOM, max(order, opening_order), n_open_rings - 1
        else:
            return 0, 0, 0
        if other != _NO_ATOM:
            if order > 1 and (atoms[other, IS_AROMATIC] & atoms[last, IS_AROMATIC]) != (order == _AROMATIC_BOND):
                return 0, 0, 0
            order = 1 if order == _AROMATIC_BOND else max(1, order)
            atoms[other, VALENCE] += order
            atoms[last, VALENCE] += order
            bonds[n_bonds, 0], bonds[n_bonds, 1], n_bonds, order = other, last, n_bonds + 1, 0
    return (0, 0, 0) if depth or order or n_open_rings else (place, n_atoms, n_bonds)


@kernel
def _imply_hydrogens(atoms: Array, n_atoms: int) -> int:
    """Count the hydrogens that are written as atoms, or give `_UNKNOWN` for a valence that is left to RDKit."""
    n_written = 0
    for atom in range(n_atoms):
        element, valence = atoms[atom, ELEMENT], atoms[atom, VALENCE]
        n_written += element == HYDROGEN
        if atoms[atom, HYDROGENS] == _IMPLIED:
            if valence >= _VALENCES or _IMPLIED_HYDROGENS[atoms[atom, IS_AROMATIC], element, valence] == _UNKNOWN:
                return _UNKNOWN
            atoms[atom, HYDROGENS] = _IMPLIED_HYDROGENS[atoms[atom, IS_AROMATIC], element, valence]
    return n_written


@kernel
def _fold_hydrogens(atoms: Array, bonds: Array) -> tuple[int, int]:
    """Count written hydrogens with their neighbours. Give the atoms and bonds that are left; no atoms for RDKit's."""
    n_atoms = n_bonds = 0
    for atom in range(len(atoms)):
        if atoms[atom, ELEMENT] != HYDROGEN:
            atoms[atom, SCRATCH], n_atoms = n_atoms, n_atoms + 1
        elif atoms[atom, VALENCE] != 1 or atoms[atom, CHARGE] or atoms[atom, HYDROGENS]:
            return 0, 0
    for bond in range(len(bonds)):
        heavy, other = bonds[bond, 0], bonds[bond, 1]
        if atoms[heavy, ELEMENT] == HYDROGEN:
            heavy, other = other, heavy
        if atoms[other, ELEMENT] != HYDROGEN:
            bonds[n_bonds, 0], bonds[n_bonds, 1], n_bonds = atoms[heavy, SCRATCH], atoms[other, SCRATCH], n_bonds + 1
        elif atoms[heavy, ELEMENT] == HYDROGEN or atoms[heavy, CHARGE]:  # RDKit takes no deuteron off an ion.
            return 0, 0
        else:
            atoms[heavy, HYDROGENS] += 1
            atoms[heavy, VALENCE] -= 1
            atoms[heavy, ISOTOPE_SHIFT] += atoms[other, ISOTOPE_SHIFT]
    for atom in range(len(atoms)):
        if atoms[atom, ELEMENT] != HYDROGEN:
            for column in range(SCRATCH):
                atoms[atoms[atom, SCRATCH], column] = atoms[atom, column]
    return n_atoms, n_bonds


@kernel
def read_drawing(letters: Array, start: int, stop: int, drawing: Drawing) -> int:
    """Fill `drawing` from this range of `letters`, and count its parts. A text that is left to RDKit has none."""
    text, part_starts, length = drawing.text, drawing.part_starts, stop - start
    if length > _LONGEST:
        return 0
    for place in range(length):
        text[place] = letters[start + place]
    for place in range(length, length + _PADDING):
        text[place] = 0
    place = n_parts = wide(0)
    while place <= length:
        atoms, bonds = drawing.atoms[part_starts[n_parts, 0] :], drawing.bonds[part_starts[n_parts, 1] :]
        place, n_atoms, n_bonds = _read_part(drawing, place, atoms, bonds)
        n_written_hydrogens = _imply_hydrogens(atoms, n_atoms)
        if n_written_hydrogens > 0 and n_atoms > 1:
            n_atoms, n_bonds = _fold_hydrogens(atoms[:n_atoms], bonds[:n_bonds])
        if not n_atoms or n_written_hydrogens == _UNKNOWN or (place < length and text[place] != _DOT):
            return 0
        part_starts[n_parts + 1, 0] = part_starts[n_parts, 0] + n_atoms
        part_starts[n_parts + 1, 1] = part_starts[n_parts, 1] + n_bonds
        place, n_parts = place + 1, n_parts + 1
    return n_parts


@kernel
def part_at(drawing: Drawing, part: int) -> tuple[Array, Array]:
    """Views of one part's atoms and bonds."""
    starts = drawing.part_starts
    return drawing.atoms[starts[part, 0] : starts[part + 1, 0]], drawing.bonds[starts[part, 1] : starts[part + 1, 1]]
