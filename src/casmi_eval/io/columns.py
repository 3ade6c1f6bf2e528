"""Small tables in which every row counts: solutions, submissions and scores."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from casmi_eval.errors import InputError
from casmi_eval.io.delimited import Table, find_column, missing_column, refuse
from casmi_eval.io.files import members
from casmi_eval.io.parquet import open_parquet, text_rows
from casmi_eval.io.values import key_of, quoted

_UNDECODED_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")


class Row(NamedTuple):
    line: int
    where: str  # file and place, to start a message with
    cells: dict[str, str]  # stripped; "" under an optional column that is absent
    decimal_comma: bool


def read_rows(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The rows of one text or Parquet table with a `molecule_id` column. Any fault raises `InputError`."""
    wanted = {name: key_of(name) for name in (*required, *optional)}
    count = 0
    for count, member in enumerate(members(path), 1):
        if count > 1:
            raise InputError(f"{path} holds several files. Give the one table with {', '.join(required)}.")
        if member.is_parquet:
            with open_parquet(member) as file:
                names = file.schema_arrow.names
                present = _positions(member.name, names, wanted, required)
                for number, cells in text_rows(member.name, file, [names[at] for at in present.values()]):
                    found = dict.fromkeys(wanted, "") | dict(zip(present, map(str.strip, cells), strict=True))
                    yield Row(number, f"{member.name}, row {number}", found, False)
            continue
        table = Table(member)
        layout = table.find_header(lambda key: key in wanted.values())
        if layout is None:
            raise missing_column(member.name, repr(required[0]), table.first_cells())
        present = _positions(member.name, layout.columns, wanted, required)
        for number, cells in table.rows(layout, refuse):
            found = dict.fromkeys(wanted, "") | {name: cells[at].strip() for name, at in present.items()}
            where = f"{member.name}, line {number}"
            if _UNDECODED_BYTE.search(found["molecule_id"]):
                raise InputError(f"{where}: the id {quoted(found['molecule_id'])} is not UTF-8. Save as 'CSV UTF-8'.")
            yield Row(number, where, found, layout.delimiter == ";")
    if count == 0:
        raise InputError(f"{path} holds no file. Give a table with {', '.join(required)}.")


def _positions(file: str, columns: Sequence[str], wanted: Mapping[str, str], required: Sequence[str]) -> dict[str, int]:
    found = {name: find_column(file, columns, [key]) for name, key in wanted.items()}
    for name in required:
        if found[name] is None:
            raise missing_column(file, repr(name), columns)
    return {name: position for name, position in found.items() if position is not None}


def filled(row: Row, column: str) -> str:
    if not row.cells[column]:
        raise InputError(f"{row.where}: {column} is empty. Fill it in, or remove the row.")
    return row.cells[column]
