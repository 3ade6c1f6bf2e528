"""Describe many structures at once, and find which of them share a key."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.describe import Facts, describe_parents
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.chem.identity.tautomers import possible_tautomers
from casmi_eval.chem.identity.twins import IfOpen, groups_of_pairs
from casmi_eval.support.arrays import Array, save_arrays
from casmi_eval.support.parallel import chunks, map_processes, map_threads

_PARSED_AT_ONCE, _DESCRIBED_AT_ONCE = 1000, 2000


def parents_of(texts: Sequence[str], threads: int) -> pd.DataFrame:
    """A row for each `text`: its parent's `smiles`, or else the `cause` why it is unusable. The other is empty."""
    batches = map_processes(parents_and_causes, chunks(texts, _PARSED_AT_ONCE), threads, "Reading structures")
    table = pd.DataFrame([pair for batch in batches for pair in batch], columns=["smiles", "cause"], dtype="str")
    return table.assign(text=pd.Series(texts, dtype="str"))


def describe_structures(parents: Sequence[str], folder: Path | None, threads: int) -> tuple[pd.DataFrame, Descriptors]:
    """Their `Facts`, in which `descriptor` is each one's row, and their descriptors, which `folder` keeps if given."""
    parts: list[Facts] = []

    def batches() -> Iterator[dict[str, Array]]:
        work = chunks(parents, _DESCRIBED_AT_ONCE) or [[]]
        for facts, arrays in map_threads(describe_parents, work, threads, "Describing structures"):
            parts.append(facts)
            yield arrays

    if folder:
        save_arrays(folder, batches())
    descriptors = Descriptors.load(folder) if folder else Descriptors.joined(list(batches()))
    columns = {name: np.concatenate(values) for name, *values in zip(Facts._fields, *parts, strict=True)}
    texts = {name: pd.array(columns[name], "str") for name in ("smiles", "formula")}
    return pd.DataFrame(columns | texts | {"descriptor": np.arange(len(parents))}), descriptors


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
