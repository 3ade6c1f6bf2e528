"""The formula, charge and mass of each text's parent. A kernel reads nearly all, and RDKit the rest."""

import re
from typing import NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from casmi_eval.chem.canonical import parent_mol
from casmi_eval.chem.descriptors import ELEMENTS
from casmi_eval.chem.graphs.any_spelling import CHARGE, LAST_ELEMENT, UNITS_A_DA, Drawing, Texts, part_at, text_buffers
from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS
from casmi_eval.chem.graphs.text_parents import FOR_RDKIT, TOO_LARGE, known_parts, mass_of, read_parent, total_of
from casmi_eval.chem.parent import TOO_MANY_ATOMS, UnusableStructureError, atoms_mass_da
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_NO_COLUMN = -1
_COLUMN_OF = np.full(LAST_ELEMENT + 1, _NO_COLUMN)
_COLUMN_OF[[Chem.GetPeriodicTable().GetAtomicNumber(symbol) for symbol in ELEMENTS]] = range(len(ELEMENTS))
_HYDROGEN_COLUMN = ELEMENTS.index("H")
_SYMBOL_AND_COUNT = re.compile(r"([A-Z][a-z]*)(\d*)")
_MASS_DECIMALS = 9  # Below these, RDKit's sums and the kernel's differ.


class TextWeights(NamedTuple):
    """A value for each text. One that is unusable has a mass of NaN."""

    mass_da: Array
    charge: Array
    formulas: Array  # counts of `ELEMENTS`
    causes: dict[int, str]  # by row, why it is unusable
    n_by_rdkit: int


@kernel
def _weigh(letters: Array, starts: Array, drawing: Drawing, known: Array, found: Array, formulas: Array) -> None:
    """The rows of `found` get each text's outcome of `read_parent`, its mass and its charge."""
    for row in range(len(formulas)):
        found[0, row] = part = read_parent(letters, starts[row], starts[row + 1], drawing, known)
        if part >= 0:
            atoms, _ = part_at(drawing, part)
            found[1, row], found[2, row] = mass_of(atoms), total_of(atoms, wide(CHARGE))
            formulas[row, _HYDROGEN_COLUMN] = total_of(atoms, wide(HYDROGENS))
            for atom in range(len(atoms)):
                if _COLUMN_OF[atoms[atom, ELEMENT]] != _NO_COLUMN:
                    formulas[row, _COLUMN_OF[atoms[atom, ELEMENT]]] += 1


def _weigh_by_rdkit(smiles: str) -> tuple[float, int, list[int]]:
    parent = parent_mol(smiles)
    written = _SYMBOL_AND_COUNT.findall(rdMolDescriptors.CalcMolFormula(parent))
    counts = {symbol: int(count or 1) for symbol, count in written}
    return atoms_mass_da(parent), Chem.GetFormalCharge(parent), [counts.get(symbol, 0) for symbol in ELEMENTS]


def weigh_texts(smiles: Texts) -> TextWeights:
    """As `parents_and_causes` and `weigh_parents` would, except that a text which RDKit refuses may get a mass."""
    found, formulas = np.zeros((3, len(smiles)), np.int64), np.zeros((len(smiles), len(ELEMENTS)), np.int16)
    _weigh(*text_buffers(smiles), Drawing.empty(), known_parts(), found, formulas)
    outcome, mass, charge = found
    mass_da = np.where(outcome >= 0, mass / UNITS_A_DA, np.nan)
    causes = dict.fromkeys(np.flatnonzero(outcome == TOO_LARGE).tolist(), TOO_MANY_ATOMS)
    odd = np.flatnonzero(outcome == FOR_RDKIT).tolist()
    for row in odd:
        try:
            mass_da[row], charge[row], formulas[row] = _weigh_by_rdkit(str(smiles[row]))
        except UnusableStructureError as error:
            causes[row] = str(error)
    small_charge = charge.clip(-99, 99).astype(np.int8)
    return TextWeights(mass_da.round(_MASS_DECIMALS), small_charge, formulas, dict(sorted(causes.items())), len(odd))
