"""What `parse_parent` does, for a kernel: choose the main part of a salt, and move protons until it is neutral.

Wherever the outcome could differ from `parse_parent`'s, the text is left to RDKit.
"""

from functools import cache, lru_cache

import numpy as np
from rdkit import Chem

from casmi_eval.chem.graphs.any_spelling import (
    CARBON,
    CHARGE,
    ELEMENT_MASS,
    HYDROGEN,
    IS_AROMATIC,
    ISOTOPE_SHIFT,
    LAST_ELEMENT,
    SCRATCH,
    UNITS_A_DA,
    VALENCE,
    Drawing,
    part_at,
    read_drawing,
    text_buffers,
)
from casmi_eval.chem.graphs.colours import graph_hash, scrambled
from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS, PLAIN_ELEMENTS
from casmi_eval.chem.parent import FEWEST_HEAVY_ATOMS, KNOWN_PARTS, Standing
from casmi_eval.support import limits
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

FOR_RDKIT, TOO_LARGE = -1, -2  # in place of a part's number
_FORMULA, _SKELETON, _GRAPH, _STANDING = range(4)  # the rows of `known_parts`
_SOLVENT, _COMPOUND = int(Standing.SOLVENT), int(Standing.COMPOUND)
_NITROGEN, _OXYGEN = PLAIN_ELEMENTS["N"], PLAIN_ELEMENTS["O"]
_MOST_ATOMS = limits.MAX_HEAVY_ATOMS
_CLEAR_MASS_GAP = UNITS_A_DA // 50  # RDKit compares the masses of ions, and so counts their electrons.


def _valence_table(valences: dict[str, int]) -> Array:
    table = np.zeros(LAST_ELEMENT + 1, np.int64)
    table[[PLAIN_ELEMENTS[symbol] for symbol in valences]] = list(valences.values())
    return table


_VALENCE_OF_CATION = _valence_table({"N": 4, "P": 4, "O": 3, "S": 3})
_VALENCE_OF_ANION = _valence_table({"C": 3, "N": 2, "O": 1, "S": 1})


@kernel
def total_of(atoms: Array, column: int) -> int:
    total = 0
    for atom in range(len(atoms)):
        total += atoms[atom, column]
    return total


@kernel
def mass_of(atoms: Array) -> int:
    """Of the atoms with their hydrogens, in `UNITS_A_DA`."""
    mass = 0
    for atom in range(len(atoms)):
        mass += ELEMENT_MASS[atoms[atom, ELEMENT]] + atoms[atom, ISOTOPE_SHIFT]
        mass += ELEMENT_MASS[HYDROGEN] * atoms[atom, HYDROGENS]
    return mass


@kernel
def _has_carbon(atoms: Array) -> bool:
    n_carbons = 0
    for atom in range(len(atoms)):
        n_carbons += atoms[atom, ELEMENT] == CARBON
    return n_carbons > 0


@kernel
def _count_opposite_neighbours(atoms: Array, bonds: Array) -> None:
    """Into `SCRATCH`. Charges side by side, as in a nitro group, are only a way to draw a bond."""
    for atom in range(len(atoms)):
        atoms[atom, SCRATCH] = 0
    for bond in range(len(bonds)):
        first, second = bonds[bond, 0], bonds[bond, 1]
        if atoms[first, CHARGE] * atoms[second, CHARGE] < 0:
            atoms[first, SCRATCH] += 1
            atoms[second, SCRATCH] += 1


@kernel
def _neutralise(atoms: Array, bonds: Array) -> bool:
    """Move the protons of a charged part as RDKit would. Where that is not certain, move none and give False."""
    if not total_of(atoms, wide(CHARGE)):
        return True
    _count_opposite_neighbours(atoms, bonds)
    n_permanent = n_anions = 0
    for atom in range(len(atoms)):
        charge, hydrogens = atoms[atom, CHARGE], atoms[atom, HYDROGENS]
        if abs(charge) > 1 or atoms[atom, SCRATCH] > 1:
            return False
        if charge and not atoms[atom, SCRATCH]:
            element = atoms[atom, ELEMENT]
            usual = _VALENCE_OF_CATION[element] if charge > 0 else _VALENCE_OF_ANION[element]
            if not usual or not 0 <= usual - atoms[atom, VALENCE] - hydrogens <= atoms[atom, IS_AROMATIC]:
                return False
            n_permanent += charge > 0 and not hydrogens
            n_anions += charge < 0
    if n_permanent and n_anions not in (0, n_permanent):  # RDKit chooses which anions stay.
        return False
    for atom in range(len(atoms)):
        charge = 0 if atoms[atom, SCRATCH] else atoms[atom, CHARGE]
        if (charge > 0 and atoms[atom, HYDROGENS]) or (charge < 0 and not n_permanent):
            atoms[atom, HYDROGENS] -= charge
            atoms[atom, CHARGE] = 0
    return True


@kernel
def _formula_hash(atoms: Array) -> int:
    """The same for an acid and its anions."""
    total = 0
    for atom in range(len(atoms)):
        total += scrambled(atoms[atom, ELEMENT]) + atoms[atom, HYDROGENS] - atoms[atom, CHARGE]
    return total


@kernel
def _skeleton_hash(atoms: Array, bonds: Array) -> int:
    """The same for tautomers."""
    bare = atoms.copy()
    for atom in range(len(bare)):
        bare[atom, HYDROGENS] = 0
    return graph_hash(bare, bonds)


@kernel
def _has_only_usual_ions(atoms: Array, bonds: Array) -> bool:
    """Ammonium ions and the anions of oxoacids. InChI takes those for the neutral part, but not an alkoxide."""
    has_oxo_group = np.zeros(len(atoms), np.bool_)
    for end in range(2 * len(bonds)):
        atom, other = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
        is_an_end = (bonds == atom).sum() == 1
        has_oxo_group[other] |= is_an_end and atoms[atom, ELEMENT] == _OXYGEN and atoms[atom, VALENCE] == 2
    for end in range(2 * len(bonds)):
        atom, other = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
        if atoms[atom, CHARGE] < 0 and not (atoms[atom, ELEMENT] == _OXYGEN and has_oxo_group[other]):
            return False
        if atoms[atom, CHARGE] > 0 and atoms[atom, ELEMENT] != _NITROGEN:
            return False
    return True


@kernel
def _standing(atoms: Array, bonds: Array, known: Array) -> int:
    """A part's `Standing`, or `FOR_RDKIT` for a tautomer or rare ion of a known part, which InChI must judge."""
    if len(atoms) < FEWEST_HEAVY_ATOMS or not _has_carbon(atoms):
        return _SOLVENT
    formula, standing = _formula_hash(atoms), _COMPOUND
    for number in range(known.shape[1]):
        if known[_FORMULA, number] == formula and known[_SKELETON, number] == _skeleton_hash(atoms, bonds):
            if _has_only_usual_ions(atoms, bonds):
                _neutralise(atoms, bonds)
            if known[_GRAPH, number] == graph_hash(atoms, bonds):
                return known[_STANDING, number]
            standing = FOR_RDKIT
    return standing


@kernel
def _are_alike(drawing: Drawing, first: int, second: int) -> bool:
    """Whether two parts are one structure, as the two anions of a calcium salt are."""
    atoms, bonds = part_at(drawing, first)
    other_atoms, other_bonds = part_at(drawing, second)
    return (
        mass_of(atoms) == mass_of(other_atoms)
        and total_of(atoms, wide(CHARGE)) == total_of(other_atoms, wide(CHARGE))
        and graph_hash(atoms, bonds) == graph_hash(other_atoms, other_bonds)
    )


@kernel
def _main_part(drawing: Drawing, n_parts: int, known: Array) -> int:
    """Of the parts of the best standing the largest, organic if it can be, and of those the heaviest."""
    best, best_rank, best_mass, is_tied = 0, (-1, False, 0), 0, False
    for part in range(n_parts):
        atoms, bonds = part_at(drawing, part)
        size, mass = len(atoms) + total_of(atoms, wide(HYDROGENS)), mass_of(atoms)  # as drawn
        standing = _standing(atoms, bonds, known)
        if standing == FOR_RDKIT:
            return FOR_RDKIT
        rank = (standing, _has_carbon(atoms), size)
        if rank > best_rank or (rank == best_rank and mass > best_mass + _CLEAR_MASS_GAP):
            best, best_rank, best_mass, is_tied = part, rank, mass, False
        elif rank == best_rank and mass >= best_mass - _CLEAR_MASS_GAP:
            is_tied |= not _are_alike(drawing, best, part)
    return FOR_RDKIT if is_tied else best


@kernel
def read_parent(letters: Array, start: int, stop: int, drawing: Drawing, known: Array) -> int:
    """Fill `drawing` from this range of `letters`. Give the part that is its parent, `FOR_RDKIT` or `TOO_LARGE`."""
    n_parts = read_drawing(letters, start, stop, drawing)
    if not n_parts:
        return FOR_RDKIT
    part = _main_part(drawing, n_parts, known) if n_parts > 1 else 0
    if part == FOR_RDKIT:
        return FOR_RDKIT
    atoms, bonds = part_at(drawing, part)
    if len(atoms) > _MOST_ATOMS:
        return TOO_LARGE
    return part if atoms[0, ELEMENT] != HYDROGEN and _neutralise(atoms, bonds) else FOR_RDKIT


@cache
def known_parts() -> Array:
    """The solvents and counter-ions, a column for each, as `read_parent` takes them."""
    drawing, columns = Drawing.empty(), []
    for standing, parts in KNOWN_PARTS.items():
        for smiles in parts.values():
            letters, (start, stop) = text_buffers([smiles])
            if read_drawing(letters, start, stop, drawing) != 1:
                raise ValueError(f"the known part {smiles} must be one molecule in everyday notation")
            atoms, bonds = part_at(drawing, 0)
            columns.append((_formula_hash(atoms), _skeleton_hash(atoms, bonds), graph_hash(atoms, bonds), standing))
    return np.array(columns, np.int64).T.copy()


@kernel
def _find_parents(letters: Array, starts: Array, drawing: Drawing, known: Array, parts: Array) -> None:
    for row in range(len(parts)):
        parts[row] = read_parent(letters, starts[row], starts[row + 1], drawing, known)


@lru_cache(maxsize=4096)
def _is_a_molecule(smiles: str) -> bool:
    return Chem.MolFromSmiles(smiles) is not None


def main_parts(texts: list[str]) -> list[str]:
    """The texts, with most salts cut down to their main part. Each has the same parent, which RDKit finds sooner."""
    salts = [row for row, text in enumerate(texts) if "." in text]
    main, shortened = np.zeros(len(salts), np.int64), texts.copy()
    if salts:
        _find_parents(*text_buffers([texts[row] for row in salts]), Drawing.empty(), known_parts(), main)
    for row, number in zip(salts, main.tolist(), strict=True):
        parts = texts[row].split(".")
        if number >= 0 and all(map(_is_a_molecule, parts[:number] + parts[number + 1 :])):
            shortened[row] = parts[number]
    return shortened
