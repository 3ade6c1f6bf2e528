"""The molecule that a mass spectrometer sees when given a salt or an ion."""

import re
from enum import IntEnum
from functools import cache, reduce

from rdkit import Chem, RDLogger
from rdkit.Chem import rdMolDescriptors
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.chem import counter_ions
from casmi_eval.chem.adducts import ELECTRON_DA
from casmi_eval.support import limits

RDLogger.DisableLog("rdApp.*")

UNPARSEABLE = "unparseable SMILES"
TOO_MANY_ATOMS = f"more than {limits.MAX_HEAVY_ATOMS} heavy atoms"
_LARGEST = rdMolStandardize.LargestFragmentChooser(preferOrganic=True)
_UNCHARGER = rdMolStandardize.Uncharger()
_CARBON = Chem.MolFromSmarts("[#6]")
_HYDROGENS_AND_CHARGE = re.compile(r"H(?![a-z])\d*|[+-]\d*$")
_PROTONATED = re.compile(r"H\d?\+\]")
FEWEST_HEAVY_ATOMS = 4  # Below this are methanol, formate, cyanide and their like.


class Standing(IntEnum):
    """How likely a part of a salt is to be the compound that was meant."""

    SOLVENT = 0
    COUNTER_ION = 1
    EITHER = 2
    COMPOUND = 3


KNOWN_PARTS = {
    Standing.SOLVENT: counter_ions.SOLVENTS,
    Standing.COUNTER_ION: counter_ions.COUNTER_IONS,
    Standing.EITHER: counter_ions.EITHER,
}


class UnusableStructureError(ValueError):
    """The message is the cause, in words that rows can be counted by."""


def parse_parent(smiles: str) -> Chem.Mol:
    """The largest organic part that is no known counter-ion, neutral unless its charge is permanent."""
    if len(smiles) > limits.MAX_SMILES_CHARACTERS:
        raise UnusableStructureError(f"SMILES longer than {limits.MAX_SMILES_CHARACTERS} characters")
    mol = Chem.MolFromSmiles(smiles)
    if mol is None or mol.GetNumHeavyAtoms() == 0:
        raise UnusableStructureError(UNPARSEABLE)
    if "." in smiles:
        mol = _main_part(mol)
    if mol.GetNumHeavyAtoms() > limits.MAX_HEAVY_ATOMS:
        raise UnusableStructureError(TOO_MANY_ATOMS)
    if "*" in smiles and any(atom.GetAtomicNum() == 0 for atom in mol.GetAtoms()):
        raise UnusableStructureError("structure with a wildcard atom")
    if Chem.GetFormalCharge(mol):
        mol = _neutralised(mol)
    return mol


def _neutralised(ion: Chem.Mol) -> Chem.Mol:
    """By moving protons. Where that cannot be done, the ion stays as drawn."""
    drawn = Chem.Mol(ion)
    Chem.Kekulize(drawn, clearAromaticFlags=True)  # A ring that gains a proton may cease to be aromatic.
    neutral = Chem.MolFromSmiles(Chem.MolToSmiles(_UNCHARGER.uncharge(drawn)))
    if neutral is None:
        return ion
    # RDKit also adds a hydride to a carbocation, which makes another molecule of it.
    gained_hydrogens = _count_hydrogens(neutral) - _count_hydrogens(ion)
    gained_charge = Chem.GetFormalCharge(neutral) - Chem.GetFormalCharge(ion)
    return neutral if gained_hydrogens == gained_charge else ion


def _count_hydrogens(mol: Chem.Mol) -> int:
    return int(mol.GetNumAtoms(onlyExplicit=False) - mol.GetNumHeavyAtoms())


def without_zwitterion(parent: str) -> str:
    """With the protons back on the acid groups. Evidence must not depend on how a database drew an amino acid.

    What is submitted keeps its spelling, since the contest's key can differ between the two.
    """
    if "-]" not in parent or not _PROTONATED.search(parent):
        return parent
    mol = Chem.MolFromSmiles(parent)
    return parent if mol is None else str(Chem.MolToSmiles(_neutralised(mol)))


def is_organic(mol: Chem.Mol) -> bool:
    return bool(mol.HasSubstructMatch(_CARBON))


def _main_part(salt: Chem.Mol) -> Chem.Mol:
    largest = _LARGEST.choose(salt)
    largest_standing = _standing(largest)
    if largest_standing == Standing.COMPOUND:
        return largest
    parts = [(_standing(part), part) for part in Chem.GetMolFrags(salt, asMols=True)]
    best = max(standing for standing, _ in parts)
    if best == largest_standing:
        return largest
    rivals = reduce(Chem.CombineMols, [part for standing, part in parts if standing == best])
    return _LARGEST.choose(rivals)


def _standing(part: Chem.Mol) -> Standing:
    if part.GetNumHeavyAtoms() < FEWEST_HEAVY_ATOMS or not is_organic(part):
        return Standing.SOLVENT
    known = _known_parts().get(_heavy_atoms(part))
    return Standing.COMPOUND if known is None else known.get(_connectivity(part), Standing.COMPOUND)


@cache
def _known_parts() -> dict[str, dict[str, Standing]]:
    """By `_heavy_atoms`, which rules out most parts cheaply, and then by `_connectivity`."""
    known: dict[str, dict[str, Standing]] = {}
    for standing, parts in KNOWN_PARTS.items():
        for mol in map(Chem.MolFromSmiles, parts.values()):
            known.setdefault(_heavy_atoms(mol), {})[_connectivity(mol)] = standing
    return known


def _heavy_atoms(mol: Chem.Mol) -> str:
    return _HYDROGENS_AND_CHARGE.sub("", rdMolDescriptors.CalcMolFormula(mol))


def _connectivity(mol: Chem.Mol) -> str:
    """The same for an acid and its anions, for stereoisomers, and for most tautomers."""
    return str(Chem.MolToInchiKey(mol))[:14]


def atoms_mass_da(mol: Chem.Mol) -> float:
    """The monoisotopic mass of the atoms: the M of an adduct, for a permanent ion too."""
    return float(rdMolDescriptors.CalcExactMolWt(mol) + Chem.GetFormalCharge(mol) * ELECTRON_DA)
