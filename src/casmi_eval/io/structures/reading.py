"""Structure databases: CSV, TSV, SMI, SDF and Parquet, with SMILES or InChI."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io import schema
from casmi_eval.io.fields.ids import normal_id, normal_ids
from casmi_eval.io.fields.values import NumberStyle, key_of, number_style, parse_number, stated
from casmi_eval.io.files.delimited import find_column, missing_column
from casmi_eval.io.files.members import Member, members
from casmi_eval.io.files.share import Share, unheard
from casmi_eval.io.files.text_batch import TextTable, smiles_column, without_rows
from casmi_eval.io.files.unread_formats import unread_format_of
from casmi_eval.io.schema import BadRecordError, OnSkip, Skipped
from casmi_eval.io.structures.rows import (
    MOLECULE_KEYS,
    NAME_KEYS,
    NoStructuresError,
    id_keys,
    no_structure_column,
    open_rows,
    structure_keys,
)
from casmi_eval.settings import WHOLE, Shard
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError

_WHOLE_NUMBER = r"^-?[0-9]{1,30}$"
_POINT_NUMBER = r"^-?[0-9]{1,30}(\.[0-9]+)?$"
_TABLE_SUFFIXES = (".csv", ".tsv", ".smi", ".sdf", ".parquet")


def read_structures(path: Path, *, on_skip: OnSkip, numeric_columns: Sequence[str] = ()) -> Iterator[pa.Table]:
    """Batches of `schema.STRUCTURES` and then `numeric_columns`, in file order."""
    return read_structure_tables(path, on_skip, numeric_columns, by_molecule=False)


def read_shard_of_structures(path: Path, shard: Shard, on_skip: OnSkip) -> Iterator[pa.Table]:
    """Each row goes to one shard, with the place that it has in the whole. The others hardly look at it."""
    return read_structure_tables(path, on_skip, (), by_molecule=False, shard=shard)


def check_structures_file(path: Path, numeric_columns: Sequence[str] = ()) -> None:
    """Raise `InputError` unless the file starts as a list of structures with those columns."""
    skipped: list[Skipped] = []
    if next(read_structures(path, on_skip=skipped.append, numeric_columns=numeric_columns), None) is None:
        first = ": ".join(filter(None, skipped[0][1:4])) if skipped else "it has no rows"
        raise InputError(f"{path} holds no usable structure ({first}).")


def _has_column(path: Path, column: str) -> bool:
    try:
        check_structures_file(path, [column])
    except InputError:
        return False
    return True


def files_with_prior(own: Sequence[Path], others: Sequence[Path], column: str) -> Sequence[Path]:
    """Return `own`, or no file if the column is only in `others`. One of two databases may lack it, but not both."""
    is_only_in_others = any(_has_column(path, column) for path in others) and not any(
        _has_column(path, column) for path in own
    )
    return [] if is_only_in_others else own


def read_structure_tables(
    path: Path, on_skip: OnSkip, numeric_columns: Sequence[str], *, by_molecule: bool, shard: Shard = WHOLE
) -> Iterator[pa.Table]:
    """`by_molecule` adds `molecule_id`, from that column or, in a folder or archive, from each file's name."""
    has_table = False
    places_before = 0
    first_unread = None
    on_other_file = on_skip if shard[0] == 0 else unheard
    for member in members(path):
        if unread := unread_format_of(member):
            first_unread = first_unread or unread.error(member.name)
            if not member.is_alone:
                on_other_file(Skipped(member.name, "line 1", schema.OTHER_FILE))
            continue
        share = Share(*shard)
        try:
            with open_rows(member, [*map(key_of, numeric_columns)], on_skip, share) as rows:
                settler = _Settler(member, rows, numeric_columns, by_molecule, on_skip)
                yield from settler.tables(places_before)
            has_table, places_before = True, places_before + max(settler.last_place, share.last_place)
        except NoStructuresError:
            if member.is_alone or member.plain_name.suffix.lower() in _TABLE_SUFFIXES:
                raise
            on_other_file(Skipped(member.name, "line 1", schema.OTHER_FILE))
    if not has_table:
        no_list = InputError(f"{path} holds no list of structures. Give CSV, TSV, SMI, SDF or Parquet files.")
        raise first_unread or no_list


class _Settler:
    """Turns columns of text into tables. Python sees only the cells that are out of the ordinary."""

    def __init__(
        self, member: Member, rows: TextTable, numeric_columns: Sequence[str], by_molecule: bool, on_skip: OnSkip
    ) -> None:
        self._member, self._rows, self._by_molecule, self._on_skip = member, rows, by_molecule, on_skip
        found = (self._find(keys) for keys in structure_keys(rows.columns))
        self._structures = [position for position in found if position is not None]
        if not self._structures:
            raise no_structure_column(member.name, rows.columns)
        self._numeric = {name: self._require([key_of(name)], name) for name in numeric_columns}
        self._texts = {"database_id": self._nearest(id_keys(rows.columns)), "name": self._nearest(NAME_KEYS)}
        self._molecule = self._find(MOLECULE_KEYS) if by_molecule else None
        if by_molecule and member.is_alone:
            self._require(MOLECULE_KEYS, "molecule_id")
        self._faults: dict[int, BadRecordError] = {}  # the first of each row in the batch at hand
        self._doubts: dict[int, BadRecordError] = {}  # of rows that are kept
        self.last_place = 0

    def _find(self, keys: Sequence[str]) -> int | None:
        return find_column(self._member.name, self._rows.columns, keys)

    def _nearest(self, keys: Sequence[str]) -> int | None:
        """Of two columns of one name, as where a query's columns precede a candidate's, the one by the structure."""
        columns = self._rows.columns
        for key in keys:
            found = [position for position, column in enumerate(columns) if key_of(column) == key]
            if found:
                nearest = min(found, key=lambda position: abs(position - self._structures[0]))
                is_out_of_reach = (
                    self._member.is_parquet and columns.count(columns[nearest]) > 1
                )  # Parquet goes by name.
                return self._find([key]) if is_out_of_reach else nearest
        return None

    def _require(self, keys: Sequence[str], name: str) -> int:
        position = self._find(keys)
        if position is None:
            raise missing_column(self._member.name, repr(name), self._rows.columns)
        return position

    def tables(self, places_before: int) -> Iterator[pa.Table]:
        used = (*self._structures, *self._numeric.values(), *self._texts.values(), self._molecule)
        positions = sorted({position for position in used if position is not None})
        style = None
        for places, arrays in self._rows.batches(positions):
            cells: dict[int | None, pa.Array] = {None: pa.repeat("", len(places))}
            cells |= dict(zip(positions, arrays, strict=True))
            numbers = (text for position in self._numeric.values() for text in cells[position].unique().to_pylist())
            style = style or number_style(numbers, self._rows.delimiter)
            self._faults, self._doubts, self.last_place = {}, {}, places[-1]
            columns = {"place": pa.array(_as_array(places) + places_before)}
            columns |= {name: _null_if_empty(cells[position]) for name, position in self._texts.items()}
            columns["smiles"] = self._smiles([cells[position] for position in self._structures])
            columns |= {name: self._numbers(cells[position], name, style) for name, position in self._numeric.items()}
            if self._by_molecule:
                columns["molecule_id"] = self._molecule_ids(cells[self._molecule])
            for row, error in sorted((self._doubts | self._faults).items()):
                self._on_skip(Skipped(self._member.name, f"{self._rows.unit} {places[row]}", error.cause, error.detail))
            if len(self._faults) < len(places):
                yield without_rows(pa.table(columns), self._faults)

    def _reject(self, mask: pa.Array, error: BadRecordError) -> None:
        for row in pc.indices_nonzero(mask).to_pylist():
            self._faults.setdefault(row, error)

    def _smiles(self, columns: list[pa.Array]) -> pa.Array:
        smiles, faults = smiles_column(columns)
        self._faults |= faults
        self._reject(smiles.is_null(), BadRecordError(schema.NO_LABEL))
        return smiles

    def _numbers(self, texts: pa.Array, name: str, style: NumberStyle) -> pa.Array:
        is_plain = pc.match_substring_regex(texts, _POINT_NUMBER if style.get(".") else _WHOLE_NUMBER)
        odd = pc.if_else(is_plain, "", texts).dictionary_encode()
        numbers: list[float | None] = []
        for code, text in enumerate(odd.dictionary.to_pylist()):
            try:
                number = parse_number(text, style) if stated(text) else None
                if number is not None and not math.isfinite(number):
                    raise ValueError(f"{text} is not finite")
            except ValueError as error:
                number = None
                cause, mask = f"unreadable number in column {name}", pc.equal(odd.indices, code)
                if self._by_molecule and name == "score":
                    self._reject(mask, BadRecordError(cause, str(error)))
                else:  # Methods share their candidates, so one method's prior must not remove any.
                    doubt = BadRecordError(f"{cause} (the row was kept, without it)", str(error))
                    self._doubts |= dict.fromkeys(pc.indices_nonzero(mask).to_pylist(), doubt)
            numbers.append(number)
        plain = pc.if_else(is_plain, texts, None).cast(pa.float64())
        return pc.coalesce(plain, pa.array(numbers, pa.float64()).take(odd.indices))

    def _molecule_ids(self, ids: pa.Array) -> pa.Array:
        if self._molecule is None:
            stem = self._member.plain_name.stem
            return pa.repeat(normal_id(stem) or stem, len(ids))
        ids = normal_ids(ids)
        self._reject(ids.is_null(), BadRecordError(schema.NO_MOLECULE_ID))
        return ids


def _as_array(places: Sequence[int]) -> Array:
    return np.arange(places.start, places.stop) if isinstance(places, range) else np.array(places, np.int64)


def _null_if_empty(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(texts, ""), None, texts)
