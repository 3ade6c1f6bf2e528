"""Structure databases: CSV, TSV, SMI, SDF and Parquet, with SMILES or InChI."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.errors import InputError
from casmi_eval.io import schema
from casmi_eval.io.delimited import find_column, missing_column
from casmi_eval.io.files import Member, members
from casmi_eval.io.parquet import BATCH_ROWS
from casmi_eval.io.schema import BadRecordError, OnSkip, Skipped
from casmi_eval.io.structure_rows import (
    ID_KEYS,
    MOLECULE_KEYS,
    NAME_KEYS,
    NoStructuresError,
    Rows,
    no_structure_column,
    open_rows,
    structure_keys,
)
from casmi_eval.io.values import NOT_PLAIN_SMILES, key_of, parse_number, stated, to_smiles

_TABLE_SUFFIXES = (".csv", ".tsv", ".smi", ".sdf", ".parquet")


def read_structures(path: Path, *, on_skip: OnSkip, numeric_columns: Sequence[str] = ()) -> Iterator[pa.Table]:
    """Batches of `schema.STRUCTURES` and then `numeric_columns`, in file order."""
    return read_structure_tables(path, on_skip, numeric_columns, by_molecule=False)


def check_structures_file(path: Path, numeric_columns: Sequence[str] = ()) -> None:
    """Raise `InputError` unless the file starts as a list of structures with those columns."""
    skipped: list[Skipped] = []
    if next(read_structures(path, on_skip=skipped.append, numeric_columns=numeric_columns), None) is None:
        first = ": ".join(filter(None, skipped[0][1:4])) if skipped else "it has no rows"
        raise InputError(f"{path} holds no usable structure ({first}).")


def read_structure_tables(
    path: Path, on_skip: OnSkip, numeric_columns: Sequence[str], *, by_molecule: bool
) -> Iterator[pa.Table]:
    """`by_molecule` adds `molecule_id`, from that column or, in a folder or archive, from each file's name."""
    has_table = False
    for member in members(path):
        try:
            with open_rows(member, [*map(key_of, numeric_columns)], on_skip) as rows:
                yield from _Settler(member, rows, numeric_columns, by_molecule, on_skip).tables()
            has_table = True
        except NoStructuresError:
            if member.is_alone or member.plain_name.suffix.lower() in _TABLE_SUFFIXES:
                raise
            on_skip(Skipped(member.name, "line 1", schema.OTHER_FILE))
    if not has_table:
        raise InputError(f"{path} holds no list of structures. Give CSV, TSV, SMI, SDF or Parquet files.")


class _Settler:
    """Turns text cells into tables. Python sees only the cells that are out of the ordinary."""

    def __init__(
        self, member: Member, rows: Rows, numeric_columns: Sequence[str], by_molecule: bool, on_skip: OnSkip
    ) -> None:
        self._member, self._rows, self._by_molecule, self._on_skip = member, rows, by_molecule, on_skip
        found = (self._find(keys) for keys in structure_keys(rows.columns))
        self._structures = [position for position in found if position is not None]
        if not self._structures:
            raise no_structure_column(member.name, rows.columns)
        self._numeric = {name: self._require([key_of(name)], name) for name in numeric_columns}
        self._molecule = self._find(MOLECULE_KEYS) if by_molecule else None
        if by_molecule and member.is_alone:
            self._require(MOLECULE_KEYS, "molecule_id")

    def _find(self, keys: Sequence[str]) -> int | None:
        return find_column(self._member.name, self._rows.columns, keys)

    def _require(self, keys: Sequence[str], name: str) -> int:
        position = self._find(keys)
        if position is None:
            raise missing_column(self._member.name, repr(name), self._rows.columns)
        return position

    def tables(self) -> Iterator[pa.Table]:
        rows = iter(self._rows.rows)
        while batch := list(islice(rows, BATCH_ROWS)):
            places, cells = zip(*batch, strict=True)
            faults: dict[int, BadRecordError] = {}
            columns = {
                "place": pa.array(places, pa.int64()),
                "database_id": _text(cells, self._find(ID_KEYS)),
                "name": _text(cells, self._find(NAME_KEYS)),
                "smiles": self._smiles(cells, faults),
            }
            columns |= {name: self._numbers(cells, name, faults) for name in self._numeric}
            if self._by_molecule:
                columns["molecule_id"] = self._molecule_ids(cells, faults)
            for row, error in sorted(faults.items()):
                self._on_skip(Skipped(self._member.name, f"{self._rows.unit} {places[row]}", error.cause, error.detail))
            table = pa.table(columns)
            if len(faults) < len(table):
                yield table.filter([row not in faults for row in range(len(table))]) if faults else table

    def _smiles(self, cells: Sequence[Sequence[str]], faults: dict[int, BadRecordError]) -> pa.Array:
        column = _text(cells, self._structures[0])
        is_odd = pc.match_substring_regex(column, NOT_PLAIN_SMILES).fill_null(True)
        settled: list[str | None] = []
        for row in pc.indices_nonzero(is_odd).to_pylist():
            smiles = None
            try:
                smiles = next(filter(None, (to_smiles(cells[row][at]) for at in self._structures)), None)
                if smiles is None:
                    faults[row] = BadRecordError(schema.NO_LABEL)
            except BadRecordError as error:
                faults[row] = error
            settled.append(smiles)
        return pc.replace_with_mask(column, is_odd, pa.array(settled, pa.string())) if settled else column

    def _numbers(self, cells: Sequence[Sequence[str]], name: str, faults: dict[int, BadRecordError]) -> pa.Array:
        encoded = _text(cells, self._numeric[name]).dictionary_encode()
        numbers: list[float | None] = []
        for code, text in enumerate(encoded.dictionary.to_pylist()):
            try:
                number = parse_number(text, decimal_comma=self._rows.decimal_comma) if stated(text) else None
                if number is not None and not math.isfinite(number):
                    raise ValueError(f"{text} is not finite")
            except ValueError as error:
                number = None
                for row in pc.indices_nonzero(pc.equal(encoded.indices, code)).to_pylist():
                    faults.setdefault(row, BadRecordError(f"unreadable number in column {name}", str(error)))
            numbers.append(number)
        return pa.array(numbers, pa.float64()).take(encoded.indices)

    def _molecule_ids(self, cells: Sequence[Sequence[str]], faults: dict[int, BadRecordError]) -> pa.Array:
        if self._molecule is None:
            return pa.repeat(self._member.plain_name.stem, len(cells))
        ids = _text(cells, self._molecule)
        for row in pc.indices_nonzero(ids.is_null()).to_pylist():
            faults.setdefault(row, BadRecordError(schema.NO_MOLECULE_ID))
        return ids


def _text(cells: Sequence[Sequence[str]], position: int | None) -> pa.Array:
    if position is None:
        return pa.nulls(len(cells), pa.string())
    return pa.array([row[position].strip() or None for row in cells], pa.string())
