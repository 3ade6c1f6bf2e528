"""Which look-alike structures are one molecule, without paying for the contest's key of each.

The key enumerates up to 1,000 tautomers. Twins nearly always meet within a few steps, so a short search settles most.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Literal

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.chem.identity.keys import TAUTOMER_LIMIT, Identity, has_few_tautomers, share_a_key
from casmi_eval.chem.identity.tautomer_space import spaces_are_apart
from casmi_eval.chem.identity.tautomers import hydrogen_map, may_be_tautomers, possible_tautomers

# What to do with a pair that the short search leaves open: compute their keys, do so only if a longer search joins
# them, or assume one way or the other.
IfOpen = Literal["keys", "search", "apart", "together"]
_SHORT_SEARCH, _LONG_SEARCH = 20, 120  # in RDKit's transforms


@cache
def _enumerator(most_transforms: int) -> rdMolStandardize.TautomerEnumerator:
    enumerator = rdMolStandardize.TautomerEnumerator()
    enumerator.SetMaxTransforms(most_transforms)
    enumerator.SetReassignStereo(False)
    return enumerator


@lru_cache(maxsize=4096)
def _nearby_tautomers(smiles: str, most_transforms: int) -> tuple[frozenset[str], bool]:
    """Some tautomers, and whether they are all."""
    if most_transforms > _SHORT_SEARCH and (short := _nearby_tautomers(smiles, _SHORT_SEARCH))[1]:
        return short
    try:
        found = _enumerator(most_transforms).Enumerate(Chem.MolFromSmiles(smiles))
    except (RuntimeError, ValueError, TypeError):
        return frozenset(), False
    return frozenset(found.smiles), found.status == rdMolStandardize.TautomerEnumeratorStatus.Completed


def _meet(first: str, second: str, most_transforms: int) -> bool | None:
    """Whether the two have a tautomer in common; None if that is still open."""
    near_first, first_complete = _nearby_tautomers(first, most_transforms)
    if second in near_first:
        return True
    near_second, second_complete = _nearby_tautomers(second, most_transforms)
    if not near_first.isdisjoint(near_second):
        return True
    return False if first_complete and second_complete else None


def _meet_later(first: str, second: str) -> bool:
    """Not asked past RDKit's limit of tautomers, where a key takes seconds and varies with the spelling."""
    return has_few_tautomers(first) and has_few_tautomers(second) and bool(_meet(first, second, _LONG_SEARCH))


@lru_cache(maxsize=4096)
def _charge(smiles: str) -> int | None:
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    return None if mol is None else int(Chem.GetFormalCharge(mol))


def _are_surely_apart(first: str, second: str) -> bool:
    """Spaces tell nothing of two structures whose carbons have the same hydrogens, so theirs are not followed."""
    ours, theirs = hydrogen_map(first), hydrogen_map(second)
    if ours and theirs and ours.on_carbon == theirs.on_carbon:
        return False
    return spaces_are_apart(first, second, TAUTOMER_LIMIT)


def _are_twins(first: str, second: str, identity: Identity, if_open: IfOpen) -> bool:
    if identity == "inchikey14":
        return share_a_key(first, second, identity)
    if if_open != "together" and _are_surely_apart(first, second):
        return False
    if share_a_key(first, second, "inchikey14"):
        return True
    if if_open in ("search", "apart") and _charge(first) != _charge(second):
        return False  # No search leads from an ion to its neutral form.
    meet = _meet(first, second, _SHORT_SEARCH)
    if meet:
        return True
    if meet is None and if_open in ("apart", "together"):
        return if_open == "together"
    if if_open == "keys" or (meet is None and _meet_later(first, second)):
        return share_a_key(first, second, identity)
    return False


def are_twins(first: str, second: str, identity: Identity, if_open: IfOpen) -> bool:
    """For two canonical, stereo-free SMILES of one skeleton."""
    if first == second:
        return True
    return may_be_tautomers(hydrogen_map(first), hydrogen_map(second)) and _are_twins(first, second, identity, if_open)


def _plausibility(smiles: str) -> tuple[int, str]:
    mol = Chem.MolFromSmiles(smiles)
    return (-(10**6) if mol is None else _enumerator(_SHORT_SEARCH).ScoreTautomer(mol), smiles)


def groups_of_pairs(pairs: Iterable[tuple[str, str]], identity: Identity, if_open: IfOpen) -> list[list[str]]:
    """The twins among `possible_tautomers`, the most plausible tautomer first."""
    group: dict[str, list[str]] = {}
    for first, second in pairs:
        firsts, seconds = group.setdefault(first, [first]), group.setdefault(second, [second])
        if firsts is not seconds and _are_twins(first, second, identity, if_open):
            merged = firsts + seconds
            group.update(dict.fromkeys(merged, merged))
    distinct = {min(members): members for members in group.values() if len(members) > 1}
    return [sorted(members, key=_plausibility, reverse=True) for members in distinct.values()]


def twin_groups(smiles: Sequence[str], identity: Identity, if_open: IfOpen) -> list[list[str]]:
    """The same among structures of one skeleton."""
    return groups_of_pairs(possible_tautomers(smiles), identity, if_open)
