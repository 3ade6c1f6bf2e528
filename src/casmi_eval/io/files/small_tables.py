"""Small tables in which every row counts: solutions, submissions and scores."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from casmi_eval.io.fields.ids import Spellings
from casmi_eval.io.fields.values import key_of, quoted
from casmi_eval.io.files.delimited import Table, find_column, missing_column, refuse
from casmi_eval.io.files.members import UNDECODED_BYTE, only_member
from casmi_eval.io.files.parquet import as_text_table, open_parquet
from casmi_eval.io.files.text_batch import TextTable
from casmi_eval.support.errors import InputError


class Row(NamedTuple):
    line: int
    where: str  # file and place, to start a message with
    cells: dict[str, str]  # stripped, the id in its normal form; "" for no id, and under an absent column
    delimiter: str


def read_rows(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The rows of one text or Parquet table. Any fault raises `InputError`."""
    wanted = {name: key_of(name) for name in (*required, *optional)}
    for member in only_member(path, f"Give one table with {', '.join(required)}."):
        if member.is_parquet:
            with open_parquet(member) as file:
                yield from _rows(member.name, as_text_table(member.name, file), wanted, required)
        else:
            table = Table(member)
            layout = table.find_header(lambda key: key in wanted.values())
            if layout is None:
                raise missing_column(member.name, repr(required[0]), table.first_cells())
            yield from _rows(member.name, table.read_as(layout, refuse), wanted, required)


def _rows(file: str, table: TextTable, wanted: Mapping[str, str], required: Sequence[str]) -> Iterator[Row]:
    found = {name: find_column(file, table.columns, [key]) for name, key in wanted.items()}
    present = {name: position for name, position in found.items() if position is not None}
    for name in required:
        if name not in present:
            raise missing_column(file, repr(name), table.columns)
    spellings = Spellings(file)
    for batch in table.batches(list(present.values())):
        for number, values in batch.rows():
            cells = dict.fromkeys(wanted, "") | dict(zip(present, values, strict=True))
            where = f"{file}, {table.unit} {number}"
            if (molecule_id := cells.get("molecule_id")) is not None:
                if UNDECODED_BYTE.search(molecule_id):
                    raise InputError(f"{where}: the id {quoted(molecule_id)} is not UTF-8. Save as 'CSV UTF-8'.")
                cells["molecule_id"] = spellings.normal_id(molecule_id) or ""
            yield Row(number, where, cells, table.delimiter)


def filled(row: Row, column: str) -> str:
    if not row.cells[column]:
        fault = "empty or NaN" if column == "molecule_id" else "empty"
        raise InputError(f"{row.where}: {column} is {fault}. Fill it in, or remove the row.")
    return row.cells[column]
