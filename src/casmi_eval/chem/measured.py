"""Which part of a salt a spectrum is of, and under which of several adducts, as its precursor shows."""

from functools import lru_cache
from typing import NamedTuple

from rdkit import Chem

from casmi_eval.chem.adducts import ELECTRON_DA, USUAL_ADDUCTS, parse_adduct
from casmi_eval.chem.parent import UnusableStructureError, atoms_mass_da, is_organic, parse_parent

_NOMINAL_DA = 0.5  # Libraries round their precursors.
_GUESSED_ADDUCT_DA = 0.02  # Among many adducts, one would fit a nominal mass by chance.


class Measured(NamedTuple):
    smiles: str
    adduct: str | None  # None unless it is one of those stated


class _Part(NamedTuple):
    smiles: str
    mass_da: float
    charge: int


class _Ion(NamedTuple):
    mz: float
    tolerance_da: float
    measured: Measured


def measured_part(smiles: str, precursor_mz: float, adducts: tuple[str, ...], polarity: int) -> Measured | None:
    """The part of a label that gives the precursor, under a stated adduct or else a usual one. None if none does."""
    for ions in _ions_by_trust(smiles, adducts, polarity):
        fitting = [ion for ion in ions if abs(ion.mz - precursor_mz) <= ion.tolerance_da]
        if fitting:
            return min(fitting, key=lambda ion: round(abs(ion.mz - precursor_mz), 4)).measured
    return None


@lru_cache(maxsize=8192)
def _ions_by_trust(smiles: str, adducts: tuple[str, ...], polarity: int) -> tuple[list[_Ion], ...]:
    stated: list[_Ion] = []
    plain: list[_Ion] = []
    guessed: list[_Ion] = []
    commonest, *others = USUAL_ADDUCTS[polarity]
    for part in _organic_parts(smiles):
        unstated = Measured(part.smiles, None)
        for name in adducts:
            stated.append(_Ion(_mz(part, name), _NOMINAL_DA, Measured(part.smiles, name)))
        if part.charge * polarity > 0:  # A permanent ion needs no adduct, whatever the record says.
            own_mz = (part.mass_da - part.charge * ELECTRON_DA) / abs(part.charge)
            plain.append(_Ion(own_mz, _NOMINAL_DA, unstated))
        plain.append(_Ion(_mz(part, commonest), _NOMINAL_DA, unstated))
        for name in others:
            guessed.append(_Ion(_mz(part, name), _GUESSED_ADDUCT_DA, unstated))
    return stated, plain, guessed


def _mz(part: _Part, adduct: str) -> float:
    return parse_adduct(adduct).precursor_mz(part.mass_da)


@lru_cache(maxsize=32768)
def _organic_parts(smiles: str) -> tuple[_Part, ...]:
    """The usual parent comes first, and so wins against an isomer."""
    try:
        mols = [parse_parent(smiles)]
    except UnusableStructureError:
        return ()  # It is reported where labels are parsed.
    if "." not in smiles:
        return (_Part(smiles, atoms_mass_da(mols[0]), Chem.GetFormalCharge(mols[0])),)
    for fragment in Chem.GetMolFrags(Chem.MolFromSmiles(smiles), asMols=True):
        try:
            mols.append(parse_parent(Chem.MolToSmiles(fragment)))
        except UnusableStructureError:
            continue
    organic = filter(is_organic, mols)
    parts = (_Part(Chem.MolToSmiles(mol), atoms_mass_da(mol), Chem.GetFormalCharge(mol)) for mol in organic)
    return tuple(dict.fromkeys(parts))
