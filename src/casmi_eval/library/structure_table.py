"""Describe many structures at once."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.describe import Facts, describe_parents
from casmi_eval.chem.descriptors import Descriptors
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
