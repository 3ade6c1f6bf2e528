"""Find which of many structures share a key."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.chem.identity.tautomers import possible_tautomers
from casmi_eval.chem.identity.twins import IfOpen, groups_of_pairs
from casmi_eval.support.arrays import Array
from casmi_eval.support.parallel import chunks, map_processes

WITH_ANY = 0  # as a `likeness`: the structure is compared with all its look-alikes
_GROUPS_AT_ONCE = 10
LookAlikes = tuple[tuple[str, int], ...]  # each one's SMILES and likeness


class Twin(NamedTuple):
    key: str  # the SMILES of the most plausible among its twins
    preference: int  # among them, from 0
    family: str


def _pairs(look_alikes: LookAlikes) -> list[tuple[str, str]]:
    likeness = dict(look_alikes)
    return [
        (first, second)
        for first, second in possible_tautomers(list(likeness))
        if likeness[first] == likeness[second] or WITH_ANY in (likeness[first], likeness[second])
    ]


def _answer(batch: Sequence[LookAlikes], identity: Identity, if_open: IfOpen, families: bool) -> list[dict[str, Twin]]:
    def places(groups: list[list[str]]) -> dict[str, tuple[str, int]]:
        return {text: (twins[0], place) for twins in groups for place, text in enumerate(twins)}

    answers = []
    for look_alikes in batch:
        pairs, alone = _pairs(look_alikes), {text: (text, 0) for text, _ in look_alikes}
        twins = alone | places(groups_of_pairs(pairs, identity, if_open))
        relatives = alone | places(groups_of_pairs(pairs, "contest", "together")) if families else twins
        answers.append({text: Twin(*twins[text], relatives[text][0]) for text in alone})
    return answers


def _worth_comparing(likeness: dict[str, int]) -> LookAlikes:
    counts = Counter(likeness.values())
    return tuple(sorted(item for item in likeness.items() if WITH_ANY in counts or counts[item[1]] > 1))


def find_twins(
    rows: pd.DataFrame,
    within: list[str],
    identity: Identity,
    if_open: IfOpen,
    threads: int,
    *,
    likeness: Array | None = None,
    families: bool = False,
) -> pd.DataFrame:
    """The `Twin` of each row, among those that agree in `within`. Rows have smiles, skeleton and protons.

    Given each row's `likeness`, only those that share it are compared. With `families`, `family` joins all that the
    contest's rule might call one molecule.
    """
    smiles = rows["smiles"].tolist()
    scopes = list(zip(*(rows[name].tolist() for name in (*within, "skeleton", "protons")), strict=True))
    likenesses = [WITH_ANY] * len(rows) if likeness is None else likeness.tolist()
    members: defaultdict[tuple[int, ...], dict[str, int]] = defaultdict(dict)
    for scope, text, own_likeness in zip(scopes, smiles, likenesses, strict=True):
        if members[scope].get(text) != WITH_ANY:
            members[scope][text] = own_likeness
    asked = {scope: _worth_comparing(own) for scope, own in members.items() if len(own) > 1}
    # Sorted, so that a worker's cache meets the same structures again.
    distinct = sorted({question for question in asked.values() if len(question) > 1})
    work = partial(_answer, identity=identity, if_open=if_open, families=families)
    batches = map_processes(work, chunks(distinct, _GROUPS_AT_ONCE), threads, "Finding tautomers")
    answers = dict(zip(distinct, (answer for batch in batches for answer in batch), strict=True))
    found = {scope: answers.get(question, {}) for scope, question in asked.items()}
    cells = [found.get(scope, {}).get(text) or (text, 0, text) for scope, text in zip(scopes, smiles, strict=True)]
    return pd.DataFrame(cells, rows.index, list(Twin._fields))
