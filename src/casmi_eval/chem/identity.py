"""When two structures are the same molecule."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Literal

from rdkit import Chem, RDLogger
from rdkit.Chem import rdMolHash
from rdkit.Chem.MolStandardize import rdMolStandardize

RDLogger.DisableLog("rdApp.*")

Identity = Literal["contest", "inchikey14"]

_NONMETALS = (0, 1, 2, 5, 6, 7, 8, 9, 10, 14, 15, 16, 17, 18, 33, 34, 35, 36, 52, 53, 54)
_METAL = Chem.MolFromSmarts("[" + ";".join(f"!#{number}" for number in _NONMETALS) + "]")
_LABELLED_ATOM = re.compile(r"\[\d|\[H|:\d+\]")
_TAUTOMERS = rdMolStandardize.TautomerEnumerator()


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


def skeleton_of(mol: Chem.Mol) -> int:
    """A quick hash of the heavy-atom graph. Structures of one key share it, under either rule.

    Strips the stereochemistry of `mol`.
    """
    if mol.HasSubstructMatch(_METAL):
        # InChI disconnects metals, so only the atoms are certain to agree.
        return stable_hash(str(sorted(atom.GetAtomicNum() for atom in mol.GetAtoms() if atom.GetAtomicNum() > 1)))
    Chem.RemoveStereochemistry(mol)
    graph = rdMolHash.MolHash(mol, rdMolHash.HashFunction.ElementGraph)
    if _LABELLED_ATOM.search(graph):
        bare = Chem.RemoveAllHs(mol, sanitize=False)
        for atom in bare.GetAtoms():
            atom.SetIsotope(0)
            atom.SetAtomMapNum(0)
        graph = rdMolHash.MolHash(bare, rdMolHash.HashFunction.ElementGraph)
    return stable_hash(graph)


@lru_cache(maxsize=200_000)
def skeleton(smiles: str) -> int | None:
    """`skeleton_of` a SMILES, or None if it cannot be parsed."""
    mol = Chem.MolFromSmiles(smiles)
    return None if mol is None or mol.GetNumAtoms() == 0 else skeleton_of(mol)


def same_structure(first: str, second: str, identity: Identity = "contest") -> bool:
    """Whether two SMILES have one key. Computes keys only where text and skeleton leave it open."""
    shape = skeleton(first)
    if shape is None or shape != skeleton(second):
        return False
    if first == second:
        return True
    key = structure_key(first, identity)
    return key is not None and key == structure_key(second, identity)


def needing_keys(smiles: Sequence[str], groups: Iterable[Hashable]) -> list[str]:
    """The SMILES that share their group (a skeleton, say) with another: only a key tells those apart."""
    members: defaultdict[Hashable, set[str]] = defaultdict(set)
    for text, group in zip(smiles, groups, strict=True):
        members[group].add(text)
    return sorted({text for texts in members.values() if len(texts) > 1 for text in texts})
