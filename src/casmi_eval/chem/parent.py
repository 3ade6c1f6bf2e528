"""The molecule that a mass spectrometer sees when given a salt or an ion."""

from rdkit import Chem, RDLogger
from rdkit.Chem import rdMolDescriptors
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval import limits
from casmi_eval.chem.adducts import ELECTRON_DA

RDLogger.DisableLog("rdApp.*")

_LARGEST = rdMolStandardize.LargestFragmentChooser(preferOrganic=True)
_UNCHARGER = rdMolStandardize.Uncharger()


class UnusableStructureError(ValueError):
    """The message is the cause, in words that rows can be counted by."""


def parse_parent(smiles: str) -> Chem.Mol:
    """The largest organic part, neutral unless its charge is permanent."""
    if len(smiles) > limits.MAX_SMILES_CHARACTERS:
        raise UnusableStructureError(f"SMILES longer than {limits.MAX_SMILES_CHARACTERS} characters")
    mol = Chem.MolFromSmiles(smiles)
    if mol is None or mol.GetNumHeavyAtoms() == 0:
        raise UnusableStructureError("unparseable SMILES")
    if "." in smiles:
        mol = _LARGEST.choose(mol)
    if mol.GetNumHeavyAtoms() > limits.MAX_HEAVY_ATOMS:
        raise UnusableStructureError(f"more than {limits.MAX_HEAVY_ATOMS} heavy atoms")
    if "*" in smiles and any(atom.GetAtomicNum() == 0 for atom in mol.GetAtoms()):
        raise UnusableStructureError("structure with a wildcard atom")
    if Chem.GetFormalCharge(mol):
        mol = _UNCHARGER.uncharge(mol)
    return mol


def atoms_mass_da(mol: Chem.Mol) -> float:
    """The monoisotopic mass of the atoms: the M of an adduct, for a permanent ion too."""
    return float(rdMolDescriptors.CalcExactMolWt(mol) + Chem.GetFormalCharge(mol) * ELECTRON_DA)
