"""Small tables in which every row counts: solutions, submissions and scores."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from casmi_eval.io.fields.ids import Spellings
from casmi_eval.io.fields.values import key_of, quoted, stated
from casmi_eval.io.files.delimited import Table, find_column, missing_column, refuse
from casmi_eval.io.files.members import UNDECODED_BYTE, Member, only_member
from casmi_eval.io.files.parquet import as_text_table, open_parquet
from casmi_eval.io.files.text_batch import TextTable
from casmi_eval.io.structures.notations import first_smiles
from casmi_eval.support.errors import InputError

NO_STRUCTURE = "?"  # It holds a guess's rank. To drop the guess would move the later ones up.
_NUMBERED = re.compile(r"(?P<notation>smiles|inchi)(?P<number>\d*)")
_CXSMILES_BLOCK = re.compile(r"\s+\|[^|]*\|")


class Row(NamedTuple):
    line: int
    where: str  # file and place, to start a message with
    cells: dict[str, str]  # stripped, the id in its normal form; "" for no id, and under an absent column
    delimiter: str


class StructureColumns(NamedTuple):
    """The positions of one structure's two notations."""

    smiles: int | None
    inchi: int | None


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), *, further_guesses: bool = True
) -> Iterator[Row]:
    """The rows of one text or Parquet table. Any fault raises `InputError`.

    The cell `smiles` is that of `joined_structures`. Without `further_guesses`, only the first such column counts.
    """
    wanted = {name: key_of(name) for name in (*required, *optional)}
    for member in only_member(path, f"Give one table with {', '.join(required)}."):
        with open_table(member, set(wanted.values()), required[0]) as table:
            structures = structure_columns(member.name, table.columns) if "smiles" in wanted else []
            yield from _rows(member.name, table, wanted, required, structures if further_guesses else structures[:1])


@contextmanager
def open_table(member: Member, keys: Collection[str], first_required: str) -> Iterator[TextTable]:
    if member.is_parquet:
        with open_parquet(member) as file:
            yield as_text_table(member.name, file)
        return
    table = Table(member)
    layout = table.find_header(keys.__contains__)
    if layout is None:
        raise missing_column(member.name, repr(first_required), table.first_cells())
    yield table.read_as(layout, refuse)


def structure_columns(file: str, columns: Sequence[str]) -> list[StructureColumns]:
    """The columns of a row's structures, best first: `SMILES`, `SMILES.1` and so on, or `smiles_1`, `smiles_2`."""
    positions: dict[str, dict[int, int]] = {"smiles": {}, "inchi": {}}
    for position, column in enumerate(columns):
        if found := _NUMBERED.fullmatch(key_of(column)):
            own, number = positions[found["notation"]], int(found["number"] or -1)
            if number in own and found["notation"] == "smiles":
                raise InputError(
                    f"{file} has 2 columns named {quoted(columns[own[number]])}. "
                    "Keep one of them, or number them if they are guesses: smiles_1, smiles_2."
                )
            own.setdefault(number, position)
    numbers = sorted(positions["smiles"] or positions["inchi"])
    return [StructureColumns(positions["smiles"].get(number), positions["inchi"].get(number)) for number in numbers]


def joined_structures(notations: Sequence[tuple[str, str]]) -> str:
    """A row's pairs of SMILES and InChI as one cell of a submission. An InChI stands in for a missing SMILES."""
    texts = [_structure(smiles, inchi) for smiles, inchi in notations]
    while len(texts) > 1 and stated(texts[-1]) is None:
        texts.pop()
    return ";".join(text or NO_STRUCTURE for text in texts) if len(texts) > 1 else texts[0]


def _structure(smiles: str, inchi: str) -> str:
    if inchi and stated(smiles) is None and stated(inchi) is not None:
        return first_smiles([inchi])[0] or NO_STRUCTURE
    return without_extensions(smiles)


def without_extensions(text: str) -> str:
    """Without the blocks of CXSMILES, such as `|&1:2,4|`. Their commas and semicolons part no structures."""
    return _CXSMILES_BLOCK.sub("", text) if "|" in text else text


def _rows(
    file: str,
    table: TextTable,
    wanted: Mapping[str, str],
    required: Sequence[str],
    structures: Sequence[StructureColumns],
) -> Iterator[Row]:
    found = {name: find_column(file, table.columns, [key]) for name, key in wanted.items() if name != "smiles"}
    present = {name: position for name, position in found.items() if position is not None}
    for name in required:
        if name not in present and not (name == "smiles" and structures):
            raise missing_column(file, repr(name), table.columns)
    positions = [*present.values(), *(at for pair in structures for at in pair if at is not None)]
    spellings = Spellings(file)
    for batch in table.batches(positions):
        for number, values in batch.rows():
            cells = dict.fromkeys(wanted, "") | dict(zip(present, values, strict=False))
            if structures:
                at: dict[int | None, str] = dict(zip(positions, values, strict=True))
                notations = [(at.get(smiles, ""), at.get(inchi, "")) for smiles, inchi in structures]
                cells["smiles"] = joined_structures(notations)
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
