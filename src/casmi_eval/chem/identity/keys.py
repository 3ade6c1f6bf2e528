"""When two structures are the same molecule."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import Literal

from rdkit import Chem, RDLogger
from rdkit.Chem import rdMolDescriptors
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.chem.identity.skeletons import skeleton_of
from casmi_eval.chem.identity.tautomer_ceiling import tautomer_ceiling
from casmi_eval.chem.identity.tautomers import hydrogen_map, may_be_tautomers

RDLogger.DisableLog("rdApp.*")

Identity = Literal["contest", "inchikey14"]

_HYDROGENS_AND_CHARGE = re.compile(r"H(?![a-z])\d*|[+-]\d*$")
_TAUTOMERS = rdMolStandardize.TautomerEnumerator()
_TAUTOMER_COUNTER = rdMolStandardize.TautomerEnumerator()
_TAUTOMER_COUNTER.SetReassignStereo(False)  # As `Canonicalize` does while it enumerates.


def stable_hash(text: str) -> int:
    """A signed 64-bit hash that is the same in every process."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "big", signed=True)


@lru_cache(maxsize=200_000)
def structure_key(smiles: str, identity: Identity = "contest") -> str | None:
    """The 14-character key of a structure, or None if it has none. The contest's rule can take seconds."""
    mol = Chem.MolFromSmiles(smiles)
    if mol is None:
        return None
    try:
        if identity == "contest":
            Chem.RemoveStereochemistry(mol)
            mol = _TAUTOMERS.Canonicalize(mol)
        return Chem.MolToInchiKey(mol)[:14] or None
    except (RuntimeError, ValueError):
        return None


@lru_cache(maxsize=200_000)
def skeleton(smiles: str) -> int | None:
    """`skeleton_of` a SMILES, or None if it cannot be parsed."""
    mol = Chem.MolFromSmiles(smiles)
    return None if mol is None or mol.GetNumAtoms() == 0 else skeleton_of(mol)


@lru_cache(maxsize=200_000)
def quick_formula(smiles: str) -> str:
    """The formula as written, or "" if unreadable. Quick for any structure, since it looks for no rings."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    if mol is None:
        return ""
    try:
        mol.UpdatePropertyCache(strict=False)
        return str(rdMolDescriptors.CalcMolFormula(mol))
    except (RuntimeError, ValueError):
        return ""


def _heavy_formula(smiles: str) -> str:
    return _HYDROGENS_AND_CHARGE.sub("", quick_formula(smiles))


@lru_cache(maxsize=200_000)
def _written_skeleton(smiles: str) -> int | None:
    """That of `skeleton`, without the cost of checking that the SMILES is a molecule."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    return None if mol is None else skeleton_of(mol)


@lru_cache(maxsize=200_000)
def _canonical(smiles: str) -> str:
    return str(Chem.MolToSmiles(_without_stereo(smiles)))


def _without_stereo(smiles: str) -> Chem.Mol:
    mol = Chem.MolFromSmiles(smiles)
    Chem.RemoveStereochemistry(mol)
    return mol


@lru_cache(maxsize=200_000)
def _key_ignores_atom_order(smiles: str) -> bool:
    """Where RDKit stops at its limit of 1,000 tautomers, which ones it has seen depends on the order of the atoms."""
    try:
        if tautomer_ceiling(smiles) < _TAUTOMERS.GetMaxTautomers():
            return True
        return bool(len(_TAUTOMER_COUNTER.Enumerate(_without_stereo(smiles))) < _TAUTOMERS.GetMaxTautomers())
    except (RuntimeError, ValueError):
        return False


def has_key(smiles: str) -> bool:
    """Whether a SMILES parses and has an InChI, without the cost of its canonical tautomer."""
    return structure_key(smiles, "inchikey14") is not None


def same_structure(first: str, second: str, identity: Identity = "contest") -> bool:
    """Whether two SMILES have one key. Computes keys only where text, atoms and skeleton leave it open."""
    if first == second:
        return has_key(first)
    if _heavy_formula(first) != _heavy_formula(second):
        return False
    if _written_skeleton(first) != _written_skeleton(second) or None in (skeleton(first), skeleton(second)):
        return False
    if identity == "contest" and _canonical(first) == _canonical(second) and _key_ignores_atom_order(second):
        return has_key(first) and has_key(second)
    if not may_be_tautomers(hydrogen_map(first), hydrogen_map(second)):
        return False
    key = structure_key(first, identity)
    return key is not None and key == structure_key(second, identity)
