"""Published ranks alone: a row for each molecule, and for each tool a column with the rank of the right answer."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from casmi_eval.io.fields.ids import Spellings
from casmi_eval.io.fields.values import NumberStyle, key_of, number_style, parse_number, quoted, stated
from casmi_eval.io.files.delimited import find_column, missing_column
from casmi_eval.io.files.members import UNDECODED_BYTE, Member, members, only_member
from casmi_eval.io.files.small_tables import open_table, structure_columns
from casmi_eval.io.files.text_batch import BATCH_ROWS, TextTable
from casmi_eval.io.rankings.tools.formats import format_of
from casmi_eval.io.structures.rows import MOLECULE_KEYS
from casmi_eval.support.errors import InputError

_ID_KEYS = (*MOLECULE_KEYS, "challengeid", "query", "featureid", "id", "compound", "molecule", "name")
_SAYS_RANK = re.compile(r"(?<![a-z])rank(s|ing)?(?![a-z])", re.IGNORECASE)
# Facts of a molecule that are numbers too.
_NO_TOOL = re.compile(
    r"|unnamed\d*|x|index|row|no|nr|number|n|(novelty)?class|category|charge|(pubchem)?cid|score|confidence"
    r"|(precursor)?mz|(exact|monoisotopic|neutral|precursor|parent|ion|molecular)?mass(da)?|mw"
    r"|rt(min|s|sec)?|retentiontime.*|.*candidates|.*peaks|poolsize|fold|batch|seed|(n|num)?spectra|(n|num)?guesses|scans?"
)
_FIRST_RANK = re.compile(r"[01]([.,]0*)?")  # A lone guess may be counted from 0.
_WHOLE_OR_HALF_RANK = re.compile(r"[1-9]\d*([.,]5?0*)?")
_GUESS_SEPARATOR = ";"
_DASHES = ("\u2013", "\u2014", "\u2212")
_SUMMARY_KEYS = frozenset({"mean", "median", "average", "total", "sum", "mrr", "meanrank", "medianrank"})


class PublishedRanks(NamedTuple):
    ranks: pd.DataFrame  # by molecule id, a column for each tool; NaN for a miss, and a fraction for a tie
    warnings: list[str]


def holds_published_ranks(path: Path) -> bool:
    for member in members(path):
        if not member.is_alone or format_of(member) is not None:
            return False
        # What is wrong with a table of another kind is for its own reader to say.
        with suppress(InputError), open_table(member, _ID_KEYS, "molecule_id") as table:
            rows = (cells for batch in table.batches(range(len(table.columns))) for _, cells in batch.rows())
            return _is_table_of_ranks(member.name, table.columns, rows)
    return False


def is_frame_of_ranks(name: str, frame: pd.DataFrame) -> bool:
    def text(cell: Any) -> str:
        if pd.api.types.is_list_like(cell):
            return _GUESS_SEPARATOR
        return "" if pd.isna(cell) else str(cell)

    rows = ([text(cell) for cell in row] for row in frame.itertuples(index=False, name=None))
    return _is_table_of_ranks(name, [str(column) for column in frame.columns], rows)


def _is_table_of_ranks(file: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> bool:
    """A column of SMILES beside ranks holds the answers, not guesses."""
    keys = list(map(key_of, columns))
    structures = structure_columns(file, columns)
    n_named = sum(_SAYS_RANK.search(column) is not None for column in columns)
    if set(keys).isdisjoint(_ID_KEYS) or "score" in keys or len(structures) > 1:
        return False
    if structures and n_named > 1 and "rank" not in keys:
        return True
    if structures and ("moleculeid" in keys or "rank" in keys or not n_named):
        return _has_ranks_of_its_structures(columns, rows)
    # Without the word "rank" it takes two tools, or any table that lacks its SMILES might pass.
    return n_named > 0 or len(_tool_positions(columns, list(islice(rows, BATCH_ROWS)))) > 1


def _has_ranks_of_its_structures(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> bool:
    """Whether each molecule has one structure, and a column gives it ranks other than 1, as no only guess can have."""
    keys = list(map(key_of, columns))
    id_position = next(keys.index(key) for key in _ID_KEYS if key in keys)
    structure_positions = [at for at in structure_columns("", columns)[0] if at is not None]
    by_id: dict[str, Sequence[str]] = {}
    for cells in rows:
        if cells[id_position] in by_id or any(_GUESS_SEPARATOR in cells[at] for at in structure_positions):
            return False
        by_id[cells[id_position]] = cells
    molecules = [cells for name, cells in by_id.items() if not _is_no_molecule(name)]
    for at in _tool_positions(columns, molecules):
        ranks = [cells[at] for cells in molecules if not _is_miss(cells[at])]
        is_always_first = len(ranks) == len(molecules) and all(map(_FIRST_RANK.fullmatch, ranks))
        is_named = _SAYS_RANK.search(columns[at]) is not None
        if ranks and not is_always_first and (is_named or all(map(_WHOLE_OR_HALF_RANK.fullmatch, ranks))):
            return True
    return False


def read_published_ranks(path: Path) -> PublishedRanks:
    [ranks] = [_read_member(member) for member in only_member(path, "Give one table of ranks.")]
    return ranks


def _read_member(member: Member) -> PublishedRanks:
    with open_table(member, _ID_KEYS, "molecule_id") as table:
        return _read_table(member.name, table)


def _read_table(file: str, table: TextTable) -> PublishedRanks:
    id_position = find_column(file, table.columns, _ID_KEYS)
    if id_position is None:
        raise missing_column(file, "'molecule_id' or 'challenge'", table.columns)
    read = [row for batch in table.batches(range(len(table.columns))) for row in batch.rows()]
    summaries = [cells[id_position] for _, cells in read if _is_no_molecule(cells[id_position])]
    rows = {f"{file}, {table.unit} {line}": cells for line, cells in read if cells[id_position] not in summaries}
    ids = _ids(file, {where: cells[id_position] for where, cells in rows.items()})
    tools = _tool_positions(table.columns, list(rows.values()))
    if not ids or not tools:
        raise InputError(f"{file} holds no ranks. Give a row for each molecule, and a column of ranks for each tool.")
    style = number_style((cells[at] for cells in rows.values() for at in tools), table.delimiter)
    ranks = {}
    for at in tools:
        tool = table.columns[at]
        find_column(file, table.columns, [key_of(tool)])  # It refuses a repeated name.
        ranks[tool] = [_rank(cells[at], f"{where}, column {quoted(tool)}", style) for where, cells in rows.items()]
    others = [column for at, column in enumerate(table.columns) if column and at not in (id_position, *tools)]
    left_out = {"columns not read as a tool's ranks": others, "rows not read as molecules": summaries}
    warnings = [f"{what}: {', '.join(map(quoted, names))}" for what, names in left_out.items() if names]
    return PublishedRanks(pd.DataFrame(ranks, index=pd.Index(ids, name="molecule_id"), dtype=float), warnings)


def _is_no_molecule(id_cell: str) -> bool:
    """A row of means, or a line of dashes."""
    return key_of(id_cell) in _SUMMARY_KEYS or (id_cell != "" and key_of(id_cell) == "")


def _ids(file: str, cells: dict[str, str]) -> list[str]:
    spellings = Spellings(file)
    ids: dict[str, None] = {}
    for where, cell in cells.items():
        molecule_id = spellings.normal_id(cell)
        if molecule_id is None or molecule_id in ids:
            raise InputError(f"{where}: the id {quoted(cell)} is empty or repeated. Give each molecule one row.")
        if UNDECODED_BYTE.search(molecule_id):
            raise InputError(f"{where}: the id {quoted(cell)} is not UTF-8. Save as 'CSV UTF-8'.")
        ids[molecule_id] = None
    return list(ids)


def _is_no_tool(column: str) -> bool:
    return key_of(column) in _ID_KEYS or _NO_TOOL.fullmatch(key_of(column)) is not None


def _tool_positions(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> list[int]:
    """The columns that say they hold ranks or, if none does, all that hold numbers and are no known fact."""
    named = [at for at, column in enumerate(columns) if _SAYS_RANK.search(column)]
    return named or [
        at for at, column in enumerate(columns) if not _is_no_tool(column) and _holds_ranks([row[at] for row in rows])
    ]


def _holds_ranks(cells: list[str]) -> bool:
    """One number will do, so that a mistyped cell is refused and does not hide its tool."""
    values = [cell for cell in cells if not _is_miss(cell)]
    return any(re.fullmatch(r"[\d.,]+([eE][+-]?\d+)?", cell) for cell in values) if values else any(cells)


def _is_miss(cell: str) -> bool:
    return stated(cell) is None or cell in _DASHES or cell.lower() in ("inf", "infinity")


def _rank(cell: str, where: str, style: NumberStyle) -> float:
    if _is_miss(cell):
        return math.nan
    advice = "Ranks start at 1; leave a miss empty, and remove a column that is no tool's."
    try:
        rank = parse_number(cell, style)
    except ValueError as error:
        raise InputError(f"{where}: the rank {error}. {advice}") from error
    if rank < 1:
        raise InputError(f"{where}: the rank is {quoted(cell)}. {advice}")
    return rank
