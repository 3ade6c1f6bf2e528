"""Which look-alike structures are one molecule, without paying for the contest's key of each.

The key enumerates up to 1,000 tautomers. Twins nearly always meet within a few steps, so a short search settles most.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Literal

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.chem.identity import Identity, structure_key
from casmi_eval.chem.tautomers import hydrogen_map, may_be_tautomers

# What to do with a pair that the short search leaves open: compute their keys, or assume one way or the other.
IfOpen = Literal["keys", "apart", "together"]

_SHORT_SEARCH = rdMolStandardize.TautomerEnumerator()
_SHORT_SEARCH.SetMaxTransforms(20)
_SHORT_SEARCH.SetReassignStereo(False)


@lru_cache(maxsize=4096)
def _nearby_tautomers(smiles: str) -> tuple[frozenset[str], bool]:
    """Some tautomers, and whether they are all."""
    try:
        found = _SHORT_SEARCH.Enumerate(Chem.MolFromSmiles(smiles))
    except (RuntimeError, ValueError, TypeError):
        return frozenset(), False
    return frozenset(found.smiles), found.status == rdMolStandardize.TautomerEnumeratorStatus.Completed


def are_twins(first: str, second: str, identity: Identity, if_open: IfOpen) -> bool:
    """For two canonical, stereo-free SMILES of one skeleton."""
    if first == second:
        return True
    if not may_be_tautomers(hydrogen_map(first), hydrogen_map(second)):
        return False
    plain_key = structure_key(first, "inchikey14")
    if plain_key is not None and plain_key == structure_key(second, "inchikey14"):
        return True
    if identity == "inchikey14":
        return False
    (near_first, first_complete), (near_second, second_complete) = map(_nearby_tautomers, (first, second))
    if not near_first.isdisjoint(near_second):
        return True
    if if_open != "keys" and not (first_complete and second_complete):
        return if_open == "together"
    key = structure_key(first)
    return key is not None and key == structure_key(second)


def _plausibility(smiles: str) -> tuple[int, str]:
    mol = Chem.MolFromSmiles(smiles)
    return (-(10**6) if mol is None else _SHORT_SEARCH.ScoreTautomer(mol), smiles)


def twin_groups(smiles: Sequence[str], identity: Identity, if_open: IfOpen) -> list[list[str]]:
    """The twins among structures of one skeleton, the most plausible tautomer first."""
    group = {text: [text] for text in smiles}
    for first, second in combinations(group, 2):
        if group[first] is not group[second] and are_twins(first, second, identity, if_open):
            merged = group[first] + group[second]
            group.update(dict.fromkeys(merged, merged))
    distinct = {min(members): members for members in group.values() if len(members) > 1}
    return [sorted(members, key=_plausibility, reverse=True) for members in distinct.values()]
