"""Judgements and runs as checked columns, whatever they came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.measures.rankings import Floats
from casmi_eval.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Records:
    """A row per query and document, with its grade or its score."""

    source: str
    query_ids: pa.ChunkedArray
    doc_ids: pa.ChunkedArray
    values: Floats
    locate: Callable[[int], str] | None = None  # from a row's index to its place in the source, such as "line 7"
    is_trec_file: bool = False

    def __post_init__(self) -> None:
        for kind, ids in (("query", self.query_ids), ("document", self.doc_ids)):
            row = pc.index(pc.fill_null(pc.equal(ids, ""), True), True).as_py()
            if row >= 0:
                raise self.error(row, f"the {kind} id is missing")
        missing = np.flatnonzero(np.isnan(self.values))
        if len(missing):
            raise self.error(missing[0], "its score or grade is NaN or missing; give a number, or leave the row out")

    def error(self, row: int | np.integer, problem: str) -> InputError:
        place = f", {self.locate(int(row))}" if self.locate else ""
        query, document = self.query_ids[row].as_py(), self.doc_ids[row].as_py()
        return InputError(f"{self.source}{place}: query {query!r}, document {document!r}: {problem}")


def as_ids(column: Any) -> pa.ChunkedArray:
    """A list or a pandas column as text, so that 7, 7.0 and "7" are one id. Missing ids stay missing."""
    try:
        ids = pa.array(column, from_pandas=True).cast(pa.large_string())
    except (pa.ArrowException, OverflowError):  # Python objects of several types
        ids = pa.array([None if one is None or one != one else str(one) for one in column], pa.large_string())
    return ids if isinstance(ids, pa.ChunkedArray) else pa.chunked_array([ids])
