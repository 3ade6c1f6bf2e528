"""Judgements and runs from TREC files, ranx's JSON, tables, DataFrames or dicts."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.fields.values import (
    POINT_IS_DECIMAL,
    NumberStyle,
    key_of,
    number_style,
    parse_number,
    quoted,
    stated,
)
from casmi_eval.io.files.delimited import DELIMITERS, Table, find_column, missing_column, refuse
from casmi_eval.io.files.members import UNDECODED_BYTE, Member, only_member
from casmi_eval.io.files.parquet import as_text_table, open_parquet
from casmi_eval.io.files.text_batch import BATCH_ROWS, TextTable
from casmi_eval.io.rankings.trec import QRELS_FIELDS, RUN_FIELDS, read_trec
from casmi_eval.measures.records import Records, as_ids
from casmi_eval.support.errors import InputError

# A brace alone may start an id in a TREC file.
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\[])')
_FORM = "Give {query: {document: number}}."


def _read_json(member: Member) -> dict[str, Any]:
    try:
        content = json.load(member.text(), object_pairs_hook=partial(_without_repeats, member.name))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{member.name} is not one whole JSON object in UTF-8 ({error}). {_FORM}") from error
    if not isinstance(content, dict):
        raise InputError(f"{member.name} holds a JSON list. {_FORM}")
    for query, entries in content.items():
        if isinstance(entries, list) and any(isinstance(entry, list | dict) for entry in entries):
            raise InputError(f"{member.name}: the list of query {quoted(query)} holds more than document ids. {_FORM}")
    return content


def _without_repeats(file: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Left to itself, `json` keeps the last value of a repeated key."""
    content = dict(pairs)
    if len(content) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"{file}: the id {quoted(repeated)} is repeated within one object. Give it once.")
    return content


Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Mapping[Any, Any]

# With the names that ranx, ir_measures, PyTerrier and BEIR use. Of several, the first wins.
_QUERY_COLUMNS = ("query_id", "q_id", "query", "topic_id", "topic")
_DOC_COLUMNS = ("doc_id", "docno", "document_id", "corpus_id", "document", "doc")
_DELIMITER = re.compile(f"[{DELIMITERS}]")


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
    qrels = _with_composed_ids(_read(source, "qrels", _QRELS))
    if not len(qrels.values):
        raise InputError(f"{qrels.source} holds no judgement. Give a query, a document and a grade on each line.")
    return qrels


def read_run(source: Source, name: str) -> Records:
    return _with_composed_ids(_read(source, name, _RUN))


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


def _with_composed_ids(records: Records) -> Records:
    """An accent may be saved within its letter or after it. Both spell one id."""

    def composed(ids: pa.ChunkedArray) -> pa.ChunkedArray:
        if pc.all(pc.string_is_ascii(ids), min_count=0).as_py():
            return ids
        return as_ids([normalize("NFC", one) for one in ids.to_pylist()])

    return replace(records, query_ids=composed(records.query_ids), doc_ids=composed(records.doc_ids))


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
    advice = "Give each file by itself."
    if path.is_dir():
        raise InputError(f"{path} is a folder. {advice}")
    [records] = [_read_member(member, role) for member in only_member(path, advice)]
    for ids in (records.query_ids, records.doc_ids):
        has_backslash = any(b"\\" in bytes(chunk.buffers()[-1] or b"") for chunk in ids.chunks)  # the quick test
        if (
            has_backslash
            and (row := pc.index(pc.match_substring_regex(ids, UNDECODED_BYTE.pattern), True).as_py()) >= 0
        ):
            raise records.error(row, "the id is not UTF-8, so it would match no other; save the file as UTF-8")
    return records


def _read_member(member: Member, role: _Role) -> Records:
    if member.is_parquet:
        with open_parquet(member) as file:
            return _read_table(member.name, as_text_table(member.name, file), role)
    if _JSON_START.match(member.head_text()):
        return _read_mapping(_read_json(member), member.name, role)
    known = {key_of(name) for names in role.columns for name in names}
    if not _has_header(member, known):
        return read_trec(member, role.trec_fields)
    table = Table(member)
    layout = table.find_header(known.__contains__)
    if layout is None:
        raise missing_column(member.name, repr(_QUERY_COLUMNS[0]), table.first_cells())
    return _read_table(member.name, table.read_as(layout, refuse), role)


def _has_header(member: Member, known: set[str]) -> bool:
    """A header has at least two names that we know; a line of a TREC file has ids and numbers."""
    lines = [line.strip() for line in member.head_text().split("\n", 50)[:50]]
    first_data = next((line for line in lines if line and not line.startswith("#")), "")
    is_trec_run = first_data.split()[1:2] == ["Q0"]
    for line in lines:
        cells = _DELIMITER.split(line)
        if len(known & set(map(key_of, cells))) < 2:
            continue
        # A comment may name the fields of a TREC file, too.
        heads_the_data = len(cells) == len(_DELIMITER.split(first_data)) and not is_trec_run
        if heads_the_data or not line.startswith("#"):
            return True
    return False


def _read_table(name: str, table: TextTable, role: _Role) -> Records:
    positions, is_rank = _positions(name, table.columns, role)
    numbers: list[int] = []
    columns: list[list[str]] = [[], [], []]
    for batch in table.batches(positions):
        for number, cells in batch.rows():
            numbers.append(number)
            for column, cell in zip(columns, cells, strict=True):
                column.append(cell)
    style = number_style(columns[-1][:BATCH_ROWS], table.delimiter)
    return _records(name, columns, lambda row: f"{table.unit} {numbers[row]}", is_rank=is_rank, style=style)


def _positions(name: str, columns: Sequence[str], role: _Role) -> tuple[list[int], bool]:
    """Where the query, the document and the value are, and whether the value is a rank."""
    positions = []
    for names in role.columns:
        position = find_column(name, columns, [key_of(one) for one in names])
        if position is None:
            raise missing_column(name, " or ".join(map(repr, names[:2])), columns)
        positions.append(position)
    return positions, key_of(columns[positions[-1]]) == "rank"


def _records(
    name: str,
    columns: Sequence[Any],
    locate: Callable[[int], str] | None,
    *,
    is_rank: bool = False,
    style: NumberStyle = POINT_IS_DECIMAL,
) -> Records:
    queries, documents, cells = columns
    records = Records(name, as_ids(queries), as_ids(documents), np.zeros(len(cells)), locate)
    if isinstance(cells, pd.Series) and pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = _number(cell, style)
            except (ValueError, TypeError, OverflowError) as error:
                raise records.error(row, str(error) if isinstance(cell, str) else f"{cell!r} is not a number") from None
    if is_rank:
        # Rows are put in order and counted, so a gap would close and flatter what follows it.
        query_numbers = records.query_ids.combine_chunks().dictionary_encode().indices.to_numpy()
        for row in np.flatnonzero(values > np.bincount(query_numbers)[query_numbers])[:1]:
            raise records.error(row, f"rank {values[row]:g} follows a gap; list every result above it")
    return replace(records, values=-values if is_rank else values)


def _number(cell: Any, style: NumberStyle) -> float:
    if isinstance(cell, str):
        return np.nan if stated(cell) is None else parse_number(cell, style)
    return np.nan if cell is None or cell is pd.NA else float(cell)
