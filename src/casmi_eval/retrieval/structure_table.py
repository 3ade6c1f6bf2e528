"""Describe many structures at once, and find which of them share a key."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from casmi_eval.arrays import Array, save_arrays
from casmi_eval.chem.describe import FACTS, describe_batch
from casmi_eval.chem.identity import Identity
from casmi_eval.chem.twins import IfOpen, twin_groups
from casmi_eval.parallel import chunks, map_processes


def describe_structures(texts: Sequence[str], folder: Path, threads: int) -> pd.DataFrame:
    """Write the `Descriptors` of the SMILES into `folder`, and return their facts. `descriptor` is the row of both."""
    frames = []

    def batches() -> Iterator[dict[str, Array]]:
        for facts, arrays in map_processes(
            describe_batch, chunks(texts, 1000) or [[]], threads, "Describing structures"
        ):
            frames.append(pd.DataFrame(facts, columns=list(FACTS)))
            yield arrays

    save_arrays(folder, batches())
    facts = pd.concat(frames, ignore_index=True)
    facts = facts.astype({"mass_da": float, "charge": int, "skeleton": "int64", "protons": int, "tiebreak": "int64"})
    return facts.assign(text=pd.Series(texts, dtype="str"), descriptor=facts.index)


def _answer(
    batch: Sequence[tuple[tuple[str, ...], IfOpen]], identity: Identity, families: bool
) -> list[dict[str, tuple[str, int, str]]]:
    """For each group of look-alikes, each member's key, preference and family."""

    def places(groups: list[list[str]]) -> dict[str, tuple[str, int]]:
        return {text: (twins[0], place) for twins in groups for place, text in enumerate(twins)}

    answers = []
    for smiles, if_open in batch:
        alone = {text: (text, 0) for text in smiles}
        twins = alone | places(twin_groups(smiles, identity, if_open))
        relatives = alone | places(twin_groups(smiles, "contest", "together")) if families else twins
        answers.append({text: (*twins[text], relatives[text][0]) for text in smiles})
    return answers


def find_twins(
    rows: pd.DataFrame, within: list[str], identity: Identity, threads: int, *, families: bool = False
) -> pd.DataFrame:
    """For each row a `key`, which twins that agree in `within` share, and its `preference` among them, from 0.

    `rows` has smiles, skeleton, protons and `if_open`. With `families`, `family` joins all that the contest's rule
    might call one molecule.
    """
    scope = rows.groupby([*within, "skeleton", "protons"]).ngroup().tolist()
    smiles = rows["smiles"].tolist()
    members: defaultdict[int, set[str]] = defaultdict(set)
    for number, text in zip(scope, smiles, strict=True):
        members[number].add(text)
    if_open = dict(zip(scope, rows["if_open"].tolist(), strict=True))
    questions = {number: (tuple(sorted(texts)), if_open[number]) for number, texts in members.items() if len(texts) > 1}
    distinct = sorted(set(questions.values()))  # Sorted, so that a worker's cache meets the same structures again.
    work = partial(_answer, identity=identity, families=families)
    batches = map_processes(work, chunks(distinct, 100), threads, "Finding tautomers")
    answers = dict(zip(distinct, (answer for batch in batches for answer in batch), strict=True))
    found = {number: answers[question] for number, question in questions.items()}
    cells = [
        found[number][text] if number in found else (text, 0, text) for number, text in zip(scope, smiles, strict=True)
    ]
    return pd.DataFrame(cells, rows.index, ["key", "preference", "family"])
