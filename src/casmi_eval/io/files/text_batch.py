"""Some rows of a table of any format, as columns of text."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.schema import BadRecordError
from casmi_eval.io.structures.notations import first_smiles

# Placeholders, InChIs, quotes and CXSMILES: all that `to_smiles` would change.
_NOT_PLAIN_SMILES = r"(?i)^(.{0,4}$|inchi=|1S?/|unk)|[\s\"']"
BATCH_ROWS = 8192
_BATCH_CHARACTERS = 2**24


class TextBatch(NamedTuple):
    places: Sequence[int]
    columns: list[pa.Array]  # stripped; an empty cell is "", never null

    def rows(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        return zip(self.places, zip(*(column.to_pylist() for column in self.columns), strict=True), strict=True)


class TextTable(NamedTuple):
    columns: list[str]
    batches: Callable[[Sequence[int]], Iterator[TextBatch]]  # of the columns at these positions
    unit: str = "line"  # what places count
    delimiter: str = ""


def table_of_rows(columns: list[str], rows: Iterable[tuple[int, Sequence[str]]]) -> TextTable:
    def batches(positions: Sequence[int]) -> Iterator[TextBatch]:
        return text_batches((place, [cells[at] for at in positions]) for place, cells in rows)

    return TextTable(columns, batches)


def text_batches(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[TextBatch]:
    """Batches of rows, each given as its place and its cells."""
    places: list[int] = []
    cells: list[str] = []  # One flat list: a list for each row would keep the garbage collector busy.
    size = 0
    for place, row in rows:
        places.append(place)
        cells += map(str.strip, row)
        size += sum(map(len, row))
        if len(places) == BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield _batch(places, cells)
            places, cells, size = [], [], 0
    if places:
        yield _batch(places, cells)


def _batch(places: list[int], cells: list[str]) -> TextBatch:
    width = len(cells) // len(places)
    return TextBatch(places, [pa.array(cells[at::width], pa.string()) for at in range(width)])


def smiles_column(columns: Sequence[pa.Array]) -> tuple[pa.Array, dict[int, BadRecordError]]:
    """Each row's SMILES from the first column that gives one, else null; and the rows whose InChI is unparseable."""
    is_odd = pc.match_substring_regex(columns[0], _NOT_PLAIN_SMILES).fill_null(False)
    rows = pc.indices_nonzero(is_odd)
    texts = zip(*(column.take(rows).to_pylist() for column in columns), strict=True)
    settled = dict(zip(rows.to_pylist(), map(first_smiles, texts), strict=True))
    if not settled:
        return columns[0], {}
    smiles = pc.replace_with_mask(columns[0], is_odd, pa.array([text for text, _ in settled.values()], pa.string()))
    return smiles, {row: fault for row, (_, fault) in settled.items() if fault is not None}


def without_rows(table: pa.Table, rows: Collection[int]) -> pa.Table:
    return table.filter(np.isin(np.arange(len(table)), list(rows), invert=True)) if rows else table
