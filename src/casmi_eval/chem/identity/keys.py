"""When two structures are the same molecule."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import Literal

from rdkit import Chem, RDLogger
from rdkit.Chem import rdMolDescriptors
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.chem.identity.skeletons import skeleton_of
from casmi_eval.chem.identity.tautomers import hydrogen_map, may_be_tautomers

RDLogger.DisableLog("rdApp.*")

Identity = Literal["contest", "inchikey14"]

_HYDROGENS_AND_CHARGE = re.compile(r"H(?![a-z])\d*|[+-]\d*$")
_TAUTOMERS = rdMolStandardize.TautomerEnumerator()
_TAUTOMER_COUNTER = rdMolStandardize.TautomerEnumerator()
_TAUTOMER_COUNTER.SetReassignStereo(False)  # As `Canonicalize` does while it enumerates.
TAUTOMER_LIMIT = _TAUTOMERS.GetMaxTautomers()
_LARGEST_SPACE = 10_000  # To follow so many tautomers takes a tenth of the time that RDKit needs to come to its limit.
_STEREOCENTRE, _BOND_DIRECTION = re.compile(r"\[C@@?H?\]"), re.compile(r"[/\\]")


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
def _canonical(smiles: str) -> str | None:
    mol = _without_stereo(smiles)
    return None if mol is None else str(Chem.MolToSmiles(mol))


def _without_stereo(smiles: str) -> Chem.Mol | None:
    mol = Chem.MolFromSmiles(smiles)
    if mol is not None:
        Chem.RemoveStereochemistry(mol)
    return mol


def _without_stereo_marks(smiles: str) -> str:
    return _BOND_DIRECTION.sub("", _STEREOCENTRE.sub("C", smiles))


def _reads_back(canonical: str) -> bool:
    """Not where it has a hydrogen as an atom, for one, which RDKit had kept only for the sake of stereochemistry."""
    return _canonical(canonical) == canonical


def has_few_tautomers(canonical: str) -> bool:
    """True only if RDKit cannot come to its limit."""
    from casmi_eval.chem.identity.tautomer_space import tautomer_space

    space = tautomer_space(canonical, TAUTOMER_LIMIT)
    return space is not None and space.n_tautomers < TAUTOMER_LIMIT and _reads_back(canonical)


@lru_cache(maxsize=200_000)
def _key_ignores_atom_order(smiles: str, canonical: str) -> bool:
    """Where RDKit stops at its limit of 1,000 tautomers, which ones it has seen depends on the order of the atoms."""
    try:
        return (
            has_few_tautomers(canonical) or len(_TAUTOMER_COUNTER.Enumerate(_without_stereo(smiles))) < TAUTOMER_LIMIT
        )
    except (RuntimeError, ValueError):
        return False


@lru_cache(maxsize=200_000)
def _are_surely_apart(first: str, second: str) -> bool:
    """Of two canonical SMILES. The tests come in the order of their cost."""
    from casmi_eval.chem.identity.tautomer_space import spaces_are_apart

    if not (_reads_back(first) and _reads_back(second)):
        return False
    if spaces_are_apart(first, second, TAUTOMER_LIMIT):
        return True
    if share_a_key(first, second, "inchikey14"):
        return False
    if not may_be_tautomers(hydrogen_map(first), hydrogen_map(second)):
        return True
    return spaces_are_apart(first, second, _LARGEST_SPACE)


def share_a_key(first: str, second: str, identity: Identity) -> bool:
    key = structure_key(first, identity)
    return key is not None and key == structure_key(second, identity)


def has_key(smiles: str) -> bool:
    """Whether a SMILES parses and has an InChI, without the cost of its canonical tautomer."""
    return structure_key(smiles, "inchikey14") is not None


def same_structure(first: str, second: str, identity: Identity = "contest") -> bool:
    """Whether two SMILES have one key. Computes keys only where text, atoms and skeleton leave it open."""
    if first == second:
        return has_key(first)
    if _heavy_formula(first) != _heavy_formula(second):
        return False
    return _written_skeleton(first) == _written_skeleton(second) and look_alikes_are_one(first, second, identity)


def look_alikes_are_one(first: str, second: str, identity: Identity) -> bool:
    """`same_structure` of two SMILES that have one skeleton. What is learnt of `second` alone is remembered."""
    if identity != "contest":
        return share_a_key(first, second, identity)
    ours, theirs = _canonical(first), _canonical(second)
    if ours is None or theirs is None:
        return False
    if ours == theirs:
        has_same_atom_order = _without_stereo_marks(first) == _without_stereo_marks(second)
        if has_same_atom_order or _key_ignores_atom_order(second, theirs):
            return has_key(second)
    elif _are_surely_apart(ours, theirs):
        return False
    elif has_few_tautomers(ours):
        first = ours  # so that all its spellings pay for one key
    return share_a_key(first, second, identity)
