"""Judgements and runs from TREC files, tables, DataFrames or dicts."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from casmi_eval.errors import InputError
from casmi_eval.io.delimited import DELIMITERS, Table, find_column, missing_column, refuse
from casmi_eval.io.files import Member, members
from casmi_eval.io.parquet import open_parquet, text_rows
from casmi_eval.io.trec import QRELS_FIELDS, RUN_FIELDS, read_trec
from casmi_eval.io.values import key_of, parse_number, stated
from casmi_eval.measures.records import Records, as_ids

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Mapping[Any, Any]

# With the names that ranx, ir_measures, PyTerrier and BEIR use. Of several, the first wins.
_QUERY_COLUMNS = ("query_id", "q_id", "query", "topic_id", "topic")
_DOC_COLUMNS = ("doc_id", "docno", "document_id", "corpus_id", "document", "doc")


@dataclass(frozen=True)
class _Role:
    trec_fields: tuple[str, ...]
    value_columns: tuple[str, ...]

    @property
    def columns(self) -> tuple[tuple[str, ...], ...]:
        return _QUERY_COLUMNS, _DOC_COLUMNS, self.value_columns


_QRELS = _Role(QRELS_FIELDS, ("grade", "relevance", "rel", "label", "score"))
_RUN = _Role(RUN_FIELDS, ("score", "rank"))


def read_qrels(source: Source) -> Records:
    qrels = _read(source, "qrels", _QRELS)
    if not len(qrels.values):
        raise InputError(f"{qrels.source} holds no judgement. Give a query, a document and a grade on each line.")
    return qrels


def read_run(source: Source, name: str) -> Records:
    return _read(source, name, _RUN)


def named_runs(runs: Source | Sequence[Source] | Mapping[str, Source]) -> dict[str, Source]:
    """Runs by name. A file is named by its path; other runs are "run", or "run 1", "run 2" and so on in a list."""
    if isinstance(runs, Mapping) and any(map(_is_whole_run, runs.values())):
        return {str(name): run for name, run in runs.items()}
    listed = list(runs) if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    named: dict[str, Any] = {}
    for number, run in enumerate(listed, 1):
        name = str(run) if isinstance(run, str | PathLike) else f"run {number}" if len(listed) > 1 else "run"
        if name in named:
            raise InputError(f"The run {name} is given twice. Give it once.")
        named[name] = run
    if not named:
        raise InputError("No run was given.")
    return named


def _is_whole_run(value: object) -> bool:
    """As opposed to the results of one query."""
    if isinstance(value, Mapping):
        first = next(iter(value.values()), None)
        return isinstance(first, Collection) and not isinstance(first, str)
    return isinstance(value, str | PathLike | pd.DataFrame)


def _read(source: Source, name: str, role: _Role) -> Records:
    if isinstance(source, str | PathLike):
        return _read_file(Path(source), role)
    if isinstance(source, pd.DataFrame):
        table = source.reset_index(allow_duplicates=True) if any(source.index.names) else source
        positions, is_rank = _positions(name, list(map(str, table.columns)), role)
        columns = [table.iloc[:, position] for position in positions]
        return _records(name, columns, lambda row: f"row {source.index[row]}", is_rank=is_rank)
    if isinstance(source, Mapping):
        return _read_mapping(source, name, role)
    raise InputError(
        f"{name} is a {type(source).__name__}. Give a path, a DataFrame or {{query: {{document: number}}}}."
    )


def _read_mapping(source: Mapping[Any, Any], name: str, role: _Role) -> Records:
    """A query may also have a plain list: its relevant documents, or its results from the best."""
    list_types = (Sequence, np.ndarray, Set) if role is _QRELS else (Sequence, np.ndarray)
    queries: list[Any] = []
    documents: list[Any] = []
    values: list[Any] = []
    for query, entries in source.items():
        if isinstance(entries, Mapping):
            values += entries.values()
        elif isinstance(entries, str) or not isinstance(entries, list_types):
            raise InputError(
                f"{name}: query {query!r} has a {type(entries).__name__}. Give a dict or a list of documents."
            )
        else:
            values += [1] * len(entries) if role is _QRELS else range(0, -len(entries), -1)
        if role is _QRELS and not len(entries):
            raise InputError(f"{name}: query {query!r} has no judgement. Leave it out, or give a document the grade 0.")
        queries += [query] * len(entries)
        documents.extend(entries)
    return _records(name, [queries, documents, values], None)


def _read_file(path: Path, role: _Role) -> Records:
    records = None
    for member in members(path):
        if records is not None or path.is_dir():
            raise InputError(f"{path} is a folder, or holds several files. Give each file by itself.")
        records = _read_member(member, role)
    if records is None:
        raise InputError(f"{path} holds no file.")
    for ids in (records.query_ids, records.doc_ids):
        if (row := pc.index(pc.match_substring_regex(ids, r"\\x[89a-f][0-9a-f]"), True).as_py()) >= 0:
            raise records.error(row, "the id is not UTF-8, so it would match no other; save the file as UTF-8")
    return records


def _read_member(member: Member, role: _Role) -> Records:
    if member.is_parquet:
        with open_parquet(member) as file:
            names = file.schema_arrow.names
            positions, is_rank = _positions(member.name, names, role)
            columns, rows = _transposed(text_rows(member.name, file, [names[at] for at in positions]), range(3))
        return _records(member.name, columns, lambda row: f"row {rows[row]}", is_rank=is_rank)
    known = {key_of(name) for names in role.columns for name in names}
    # A header has at least two names that we know; a line of a TREC file has ids and numbers.
    first_lines = (re.split(f"[{DELIMITERS}]", line) for line in member.head_text().split("\n", 50)[:50])
    if not any(len(known & set(map(key_of, cells))) > 1 for cells in first_lines):
        return read_trec(member, role.trec_fields)
    table = Table(member)
    layout = table.find_header(known.__contains__)
    if layout is None:
        raise missing_column(member.name, repr(_QUERY_COLUMNS[0]), table.first_cells())
    positions, is_rank = _positions(member.name, layout.columns, role)
    columns, lines = _transposed(table.rows(layout, refuse), positions)
    decimal_comma = layout.delimiter == ";"
    return _records(
        member.name, columns, lambda row: f"line {lines[row]}", is_rank=is_rank, decimal_comma=decimal_comma
    )


def _positions(name: str, columns: Sequence[str], role: _Role) -> tuple[list[int], bool]:
    """Where the query, the document and the value are, and whether the value is a rank."""
    positions = []
    for names in role.columns:
        position = find_column(name, columns, [key_of(one) for one in names])
        if position is None:
            raise missing_column(name, " or ".join(map(repr, names[:2])), columns)
        positions.append(position)
    return positions, key_of(columns[positions[-1]]) == "rank"


def _transposed(
    rows: Iterable[tuple[int, Sequence[str]]], positions: Sequence[int]
) -> tuple[list[list[str]], list[int]]:
    columns: list[list[str]] = [[] for _ in positions]
    numbers = []
    for number, cells in rows:
        numbers.append(number)
        for column, position in zip(columns, positions, strict=True):
            column.append(cells[position].strip())
    return columns, numbers


def _records(
    name: str,
    columns: Sequence[Any],
    locate: Callable[[int], str] | None,
    *,
    is_rank: bool = False,
    decimal_comma: bool = False,
) -> Records:
    queries, documents, cells = columns
    records = Records(name, as_ids(queries), as_ids(documents), np.zeros(len(cells)), locate)
    if isinstance(cells, pd.Series) and pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = _number(cell, decimal_comma)
            except (ValueError, TypeError) as error:
                raise records.error(row, str(error) if isinstance(cell, str) else f"{cell!r} is not a number") from None
    if is_rank:
        # Rows are put in order and counted, so a gap would close and flatter what follows it.
        query_numbers = records.query_ids.combine_chunks().dictionary_encode().indices.to_numpy()
        for row in np.flatnonzero(values > np.bincount(query_numbers)[query_numbers])[:1]:
            raise records.error(row, f"rank {values[row]:g} follows a gap; list every result above it")
    return replace(records, values=-values if is_rank else values)


def _number(cell: Any, decimal_comma: bool) -> float:
    if isinstance(cell, str):
        return np.nan if stated(cell) is None else parse_number(cell, decimal_comma=decimal_comma)
    return np.nan if cell is None or cell is pd.NA else float(cell)
