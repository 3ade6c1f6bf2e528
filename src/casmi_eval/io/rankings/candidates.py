"""Fixed candidate lists, and the scores that another tool gave to candidates."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.io.fields.values import number_style, parse_number
from casmi_eval.io.files.small_tables import NO_STRUCTURE, filled, read_rows
from casmi_eval.io.files.text_batch import BATCH_ROWS
from casmi_eval.io.rankings.tools.reading import read_tool_results
from casmi_eval.io.schema import NO_LABEL, TOOL_NOTE, OnSkip, Skipped
from casmi_eval.io.structures.reading import read_structure_tables
from casmi_eval.support.errors import InputError


def read_candidates(
    path: Path, *, on_skip: OnSkip, numeric_columns: Sequence[str] = (), known_ids: Collection[str] = ()
) -> Iterator[pa.Table]:
    """As `read_structures`, plus `molecule_id`: that column of a table, or the names of the lists in a folder.

    Another tool's results are candidates too, and the score by which it ranks is their column `score`.
    """
    results = read_tool_results(path, known_ids) if set(numeric_columns) <= {"score"} else None
    if results is None:
        yield from read_structure_tables(path, on_skip, numeric_columns, by_molecule=True)
        return
    for warning in results.warnings:
        on_skip(Skipped(str(path), "line 1", TOOL_NOTE, warning))
    table = results.table
    for file, line in table.loc[table["smiles"] == NO_STRUCTURE, ["file", "line"]].itertuples(index=False):
        on_skip(Skipped(file, f"line {line}", NO_LABEL))
    table = table[table["smiles"] != NO_STRUCTURE]
    texts = {name: pa.array(table[name], pa.string(), from_pandas=True) for name in ("database_id", "name", "smiles")}
    scores = table["score"].to_numpy()
    numbers = {name: pa.array(scores, mask=~np.isfinite(scores)) for name in numeric_columns}
    ids = pa.array(table["molecule_id"], pa.string())
    yield pa.table({"place": pa.array(table["line"]), **texts, **numbers, "molecule_id": ids})


def read_scores(path: Path, known_ids: Collection[str] = ()) -> tuple[pd.DataFrame, list[str]]:
    """`molecule_id`, `smiles` and `score`, from a table of those or another tool's results, with warnings."""
    results = read_tool_results(path, known_ids)
    if results is None:
        return read_score_table(path), []
    return results.table[["molecule_id", "smiles", "score"]], results.warnings


def read_score_table(path: Path) -> pd.DataFrame:
    """`molecule_id`, `smiles` and `score`, in file order."""
    read = read_rows(path, ("molecule_id", "smiles", "score"))
    first = list(islice(read, BATCH_ROWS))
    style = number_style((row.cells["score"] for row in first), first[0].delimiter if first else "")
    rows = []
    for row in chain(first, read):
        try:
            score = parse_number(row.cells["score"], style)
        except ValueError as error:
            fault = error if row.cells["score"] else "is empty"
            raise InputError(f"{row.where}: the score {fault}. Give each candidate a number.") from error
        rows.append((filled(row, "molecule_id"), filled(row, "smiles"), score))
    kinds = {"molecule_id": str, "smiles": str, "score": float}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
