"""What the reader of every tool gives, and the reading of a table with a row for each hit."""

import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from casmi_eval.io.fields.values import POINT_IS_DECIMAL, NumberStyle, key_of, number_style, parse_number, stated
from casmi_eval.io.files.delimited import Table, find_column, missing_column, refuse
from casmi_eval.io.files.members import Member
from casmi_eval.io.files.text_batch import BATCH_ROWS
from casmi_eval.io.structures.notations import first_smiles
from casmi_eval.io.structures.rows import MOLECULE_KEYS
from casmi_eval.support.errors import InputError

# All that a file calls one query, the most trusted first, as pairs of a source such as "column Title" and a name.
Names: TypeAlias = tuple[tuple[str, str], ...]
OWN_ID = "column molecule_id"  # which a user added; no other name is then tried
POSITION = "its position in the tool's input"
SIRIUS_NAME = "SIRIUS's name of the feature"  # which starts with a running number
UNSCORED = -math.inf


class Hit(NamedTuple):
    query: Names
    smiles: str | None
    score: float  # Higher is better.
    line: int
    name: str | None = None
    database_id: str | None = None


class Head(NamedTuple):
    """The start of a file, by which its tool is recognised."""

    lines: list[str]
    keys: list[Set[str]]  # of each line's cells

    def has_columns(self, *keys: str) -> bool:
        return any(found >= set(keys) for found in self.keys)


@dataclass(frozen=True)
class Columns:
    """The keys of a tool's columns. Of several for one purpose, the first that a file has is read."""

    score: str
    ids: tuple[str, ...] = ()
    name: tuple[str, ...] = ()
    database_id: tuple[str, ...] = ()


class ToolTable:
    def __init__(self, member: Member, header_keys: Set[str]) -> None:
        self.file = member.name
        table = Table(member)
        layout = table.find_header(header_keys.__contains__)
        if layout is None:
            raise missing_column(member.name, repr(min(header_keys)), table.first_cells())
        self.lines_above = table.head[: layout.lines_above - 1]
        self.columns = layout.columns
        self._text = table.read_as(replace(layout, may_lack_quoting=layout.delimiter == "\t"), refuse)
        self._style = POINT_IS_DECIMAL

    def find(self, *keys: str) -> int | None:
        return find_column(self.file, self.columns, keys)

    def id_columns(self, keys: Sequence[str]) -> dict[str, int]:
        """By their sources, as in `Names`."""
        if (own := self.find(*MOLECULE_KEYS)) is not None:
            return {OWN_ID: own}
        return {f"column {key}": at for key in keys if (at := self.find(key_of(key))) is not None}

    def rows(self, scores: Sequence[int], others: Sequence[int | None]) -> Iterator[tuple[int, dict[int | None, str]]]:
        """Each row's line, and its cells by position. An absent column, None, is empty."""
        positions = sorted({*scores, *(at for at in others if at is not None)})
        rows = (
            (line, {None: "", **dict(zip(positions, cells, strict=True))})
            for batch in self._text.batches(positions)
            for line, cells in batch.rows()
        )
        first = list(islice(rows, BATCH_ROWS))
        numbers = (cells[at] for _, cells in first for at in scores)
        self._style = number_style(numbers, self._text.delimiter)
        return chain(first, rows)

    def score(self, cell: str, line: int) -> float:
        return parse_score(cell, f"{self.file}, line {line}", self._style)

    def hits(self, columns: Columns, ids: dict[str, int] | None = None) -> Iterator[Hit]:
        """For a table with a row for each hit. `ids` go in place of those that `columns` names."""
        ids = self.id_columns(columns.ids) if ids is None else ids
        score, smiles, inchi = self.find(columns.score), self.find("smiles"), self.find("inchi")
        if score is None:
            raise missing_column(self.file, repr(columns.score), self.columns)
        if smiles is None and inchi is None:
            raise InputError(f"{self.file} holds no structures: it has no column of SMILES or InChI. Export one.")
        name, database_id = self._last_of(columns.name), self._last_of(columns.database_id)
        for line, cells in self.rows([score], [smiles, inchi, name, database_id, *ids.values()]):
            yield Hit(
                names_in(cells, ids),
                structure_in(cells[smiles], cells[inchi]),
                self.score(cells[score], line),
                line,
                stated(cells[name]),
                stated(cells[database_id]),
            )

    def _last_of(self, keys: Sequence[str]) -> int | None:
        """A query's columns stand before a candidate's of the same name."""
        positions = {key_of(column): at for at, column in enumerate(self.columns)}
        return next((positions[key] for key in keys if key in positions), None)


def names_in(cells: dict[int | None, str], ids: dict[str, int]) -> Names:
    """A user's own id may well be `NA`. A tool's `NA` is none."""
    names = ((source, cells[at] if source == OWN_ID else stated(cells[at])) for source, at in ids.items())
    return tuple((source, name or "") for source, name in names if name or source == OWN_ID)


def structure_in(*cells: str) -> str | None:
    """The SMILES of the first cell that has a SMILES or a readable InChI."""
    smiles, _ = first_smiles(cells)
    return None if smiles is None or ";" in smiles else smiles


def parse_score(cell: str, where: str, style: NumberStyle = POINT_IS_DECIMAL) -> float:
    text = stated(cell)
    if text is None or text.lower() == "-nan":
        return UNSCORED
    try:
        return parse_number(text, style)
    except ValueError as error:
        raise InputError(f"{where}: the score {error}. Give the file as the tool wrote it.") from error
