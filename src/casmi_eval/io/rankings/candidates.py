"""Fixed candidate lists, and the scores that another tool gave to candidates."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from casmi_eval.io.fields.values import number_style, parse_number
from casmi_eval.io.files.small_tables import filled, read_rows
from casmi_eval.io.files.text_batch import BATCH_ROWS
from casmi_eval.io.schema import OnSkip
from casmi_eval.io.structures.reading import read_structure_tables
from casmi_eval.support.errors import InputError


def read_candidates(path: Path, *, on_skip: OnSkip, numeric_columns: Sequence[str] = ()) -> Iterator[pa.Table]:
    """As `read_structures`, plus `molecule_id`: that column of a table, or the names of the lists in a folder."""
    return read_structure_tables(path, on_skip, numeric_columns, by_molecule=True)


def read_scores(path: Path) -> pd.DataFrame:
    """`molecule_id`, `smiles` and `score`, in file order."""
    read = read_rows(path, ("molecule_id", "smiles", "score"))
    first = list(islice(read, BATCH_ROWS))
    style = number_style((row.cells["score"] for row in first), first[0].delimiter if first else "")
    rows = []
    for row in chain(first, read):
        try:
            score = parse_number(row.cells["score"], style)
        except ValueError as error:
            raise InputError(f"{row.where}: the score {error}. Give each candidate a number.") from error
        rows.append((filled(row, "molecule_id"), filled(row, "smiles"), score))
    kinds = {"molecule_id": str, "smiles": str, "score": float}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
