"""The one spelling under which a structure is searched and submitted."""

import re
from collections.abc import Sequence

from rdkit import Chem

from casmi_eval.chem.parent import UnusableStructureError, parse_parent
from casmi_eval.support import limits

_WITHOUT_STEREO = str.maketrans("", "", "@/\\")
# Anything but one neutral molecule without isotopes, atom maps, hydrogens as atoms, or a name after it.
_UNUSUAL = re.compile(r"[^\w()\[\]=#%@/\\-]|\[[\dH]|-\d*\]|@[A-GI-Z]")
# These steps refuse nothing, and no SMILES without stereochemistry or Morgan fingerprint needs them.
_IDLE_STEPS = Chem.SANITIZE_SETCONJUGATION | Chem.SANITIZE_SETHYBRIDIZATION | Chem.SANITIZE_CLEANUPATROPISOMERS
SANITISING_CHECKS = Chem.SANITIZE_ALL ^ _IDLE_STEPS


def _usual_mol(text: str) -> Chem.Mol | None:
    """A third quicker, since RDKit need not look for stereocentres."""
    if len(text) > limits.MAX_SMILES_CHARACTERS or _UNUSUAL.search(text):
        return None
    mol = Chem.MolFromSmiles(text.translate(_WITHOUT_STEREO), sanitize=False)
    if (
        mol is None
        or not 0 < mol.GetNumAtoms() <= limits.MAX_HEAVY_ATOMS
        or Chem.SanitizeMol(mol, SANITISING_CHECKS, catchErrors=True)
    ):
        return None
    return mol


def parent_mol(text: str) -> Chem.Mol:
    """The molecule that `parent_smiles` would spell. It may lack its stereochemistry."""
    return _usual_mol(text) or parse_parent(text)


def parent_smiles(text: str) -> str:
    """The canonical SMILES of its parent, without stereochemistry."""
    if mol := _usual_mol(text):
        return str(Chem.MolToSmiles(mol, isomericSmiles=False))
    mol = parse_parent(text)
    Chem.RemoveStereochemistry(mol)
    return str(Chem.MolToSmiles(mol))


def parents_and_causes(texts: Sequence[str]) -> list[tuple[str, str]]:
    """For each text its `parent_smiles`, or else why it is unusable. The other is empty."""
    found = []
    for text in texts:
        try:
            found.append((parent_smiles(text), ""))
        except UnusableStructureError as error:
            found.append(("", str(error)))
    return found
