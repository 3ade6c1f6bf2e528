"""Any tool's ranking: a submission, a table of each candidate's score or rank, or another tool's own results."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.contest.submission import (
    GUESS_SEPARATOR,
    PathOrTable,
    accepted_guesses,
    as_path,
    as_text,
    check_cutoff,
    source_name,
)
from casmi_eval.io.fields.values import parse_number, quoted
from casmi_eval.io.files.members import members
from casmi_eval.io.files.small_tables import filled, joined_structures, read_rows, structure_columns
from casmi_eval.io.rankings.candidates import read_score_table
from casmi_eval.io.rankings.published_ranks import holds_published_ranks, is_frame_of_ranks
from casmi_eval.io.rankings.tools.formats import FORMATS
from casmi_eval.io.rankings.tools.reading import holds_tool_results, read_tool_results
from casmi_eval.support.errors import InputError

# A rank comes first, since ranking.parquet has both, and its scores do not give its order.
_ORDERS = ("rank", "score")
_ANY_NUMBER_OF_GUESSES = 2**62


@dataclass(frozen=True)
class RankedGuesses:
    guesses: dict[str, list[str]]  # by molecule id, best first; they may go on past the cut-off
    scores: dict[str, np.ndarray] = field(default_factory=dict)  # of those guesses, if they were ranked by scores
    warnings: list[str] = field(default_factory=list)


def by_falling_score(table: pd.DataFrame) -> pd.DataFrame:
    """A hash of the SMILES breaks ties. The order of the rows may well give the answer away."""
    hashed = table.assign(tiebreak=table["smiles"].map(stable_hash))
    return hashed.sort_values(["score", "tiebreak"], ascending=[False, True])


def read_ranked(
    source: PathOrTable, k: int, role: str, *, allow_longer: bool = False, known_ids: Collection[str] = ()
) -> RankedGuesses:
    """A submission is held to the contest's rules, except that with `allow_longer` its lists may pass k.

    `known_ids`, of the solution or the queries, settle which of another tool's names for a query is its id.
    """
    check_cutoff(k)
    name = source_name(source, role)
    if isinstance(source, pd.DataFrame):
        source = _with_one_column_of_guesses(source, name)
        order = next((column for column in _ORDERS if column in source), None)
        table = _frame_rows(source, name, order) if order else None
    else:
        path = as_path(source, role)
        if results := read_tool_results(path, known_ids):
            return replace(grouped_guesses(by_falling_score(results.table), "score"), warnings=results.warnings)
        _refuse_what_holds_no_guesses(path)
        order = _order_of_file(path)
        table = _file_rows(path, order) if order else None
    if order is None or table is None or _holds_whole_lists(table):
        return _submission(source, k, role, allow_longer)
    _refuse(table, table["smiles"].str.contains(GUESS_SEPARATOR), name, "holds a ';'. Give one structure a row")
    return grouped_guesses(_by_rank(table, name) if order == "rank" else by_falling_score(table), order)


def read_entry(source: PathOrTable, k: int, role: str, known_ids: Collection[str] = ()) -> RankedGuesses:
    """As `read_ranked`, but a table with a row for each molecule is a submission, even with a column `score`."""
    check_cutoff(k)
    if isinstance(source, pd.DataFrame):
        name = source_name(source, role)
        source = _with_one_column_of_guesses(source, name)
        ids = as_text(source, name, GUESS_SEPARATOR)["molecule_id"].tolist()
    elif holds_tool_results(path := as_path(source, role)):
        return read_ranked(source, k, role, known_ids=known_ids)
    else:
        _refuse_what_holds_no_guesses(path)
        ids = [row.cells["molecule_id"] for row in read_rows(path, ("molecule_id", "smiles"))]
    if len(set(ids)) == len(ids):
        return _submission(source, k, role, allow_longer=False)
    return read_ranked(source, k, role)


def _refuse_what_holds_no_guesses(path: Path) -> None:
    if path.is_dir() and len(list(islice(members(path), 2))) > 1:
        tools = ", ".join(dict.fromkeys(known.tool for known in FORMATS))
        raise InputError(
            f"{path} holds several files, and none is a result of {tools}. Give one table with molecule_id, smiles."
        )
    if holds_published_ranks(path):
        raise _ranks_alone(str(path))


def _ranks_alone(name: str) -> InputError:
    return InputError(
        f"{name} holds ranks alone, and no guessed structures to score: a SMILES beside ranks is taken for the answer. "
        "Give the file to `casmi-eval compare`, or give guesses in a table of just molecule_id, smiles."
    )


def _with_one_column_of_guesses(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """As a file is read: numbered columns hold further guesses, and an InChI stands in for a missing SMILES."""
    if is_frame_of_ranks(name, frame):
        raise _ranks_alone(name)
    structures = structure_columns(name, [str(column) for column in frame.columns])
    if not structures or (len(structures) == 1 and structures[0].inchi is None):
        return frame

    def texts(position: int | None) -> list[str]:
        if position is None:
            return [""] * len(frame)
        column = pd.DataFrame({"molecule_id": "", "smiles": frame.iloc[:, position].array})
        return as_text(column, name, GUESS_SEPARATOR)["smiles"].tolist()

    notations = [zip(texts(smiles), texts(inchi), strict=True) for smiles, inchi in structures]
    used = {position for pair in structures for position in pair}
    others = frame.iloc[:, [position for position in range(frame.shape[1]) if position not in used]]
    return others.assign(smiles=[joined_structures(row) for row in zip(*notations, strict=True)])


def grouped_guesses(table: pd.DataFrame, order: str) -> RankedGuesses:
    """Of rows that are best first. `order` is the column that ranked them."""
    rows_of = table.groupby("molecule_id", sort=False).indices
    smiles = table["smiles"].to_numpy(object)
    guesses = {str(molecule_id): smiles[rows].tolist() for molecule_id, rows in rows_of.items()}
    if order == "rank":
        return RankedGuesses(guesses)
    scores = table["score"].to_numpy()
    return RankedGuesses(guesses, {str(molecule_id): scores[rows] for molecule_id, rows in rows_of.items()})


def _submission(source: PathOrTable, k: int, role: str, allow_longer: bool) -> RankedGuesses:
    guesses = accepted_guesses(source, _ANY_NUMBER_OF_GUESSES if allow_longer else k, role)
    n_longer = sum(len(row) > k for row in guesses.values())
    warning = f"{n_longer} rows have more than {k} guesses, which a contest rejects; the rest count for recall only"
    return RankedGuesses(guesses, warnings=[warning] if n_longer else [])


def _holds_whole_lists(table: pd.DataFrame) -> bool:
    """A submission may have a column named score or rank too. With a guess for each molecule, both readings agree."""
    return bool(table["molecule_id"].is_unique and table["smiles"].str.contains(GUESS_SEPARATOR).any())


def _order_of_file(path: Path) -> str | None:
    """None for a submission. That may leave a column `score` empty, but it repeats no molecule."""
    ids: set[str] = set()
    order = None
    with closing(read_rows(path, ("molecule_id", "smiles"), _ORDERS)) as rows:  # type: ignore[type-var]
        for n_rows, row in enumerate(rows, 1):
            if GUESS_SEPARATOR in row.cells["smiles"]:
                return None
            ids.add(row.cells["molecule_id"])
            order = order or next((column for column in _ORDERS if row.cells[column]), None)
            if order and (n_rows == 1 or len(ids) < n_rows):
                return order
    return None


def _file_rows(path: Path, order: str) -> pd.DataFrame:
    if order == "score":
        return read_score_table(path)
    rows = []
    for row in read_rows(path, ("molecule_id", "smiles", "rank")):
        try:
            rank = parse_number(row.cells["rank"])
        except ValueError as error:
            raise InputError(f"{row.where}: the rank {error}. Give each candidate one.") from error
        rows.append((filled(row, "molecule_id"), filled(row, "smiles"), rank))
    return pd.DataFrame(rows, columns=["molecule_id", "smiles", "rank"])


def _frame_rows(frame: pd.DataFrame, name: str, order: str) -> pd.DataFrame | None:
    if frame.empty:
        return None
    if list(frame.columns).count(order) > 1:
        raise InputError(f"{name} has several columns named {order!r}. Keep one of them.")
    table = as_text(frame, name, GUESS_SEPARATOR)[["molecule_id", "smiles", order]].reset_index(drop=True)
    if _holds_whole_lists(table):
        return None
    table[order] = table[order].map(_number).astype(float)
    _refuse(table, table["molecule_id"] == "", name, "has no molecule_id. Fill it in, or remove the row")
    _refuse(table, table["smiles"] == "", name, "is no structure. Fill it in, or remove the row")
    _refuse(table, table[order].isna(), name, f"has no {order}. Give each candidate a number")
    return table


def _number(cell: str | float) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan


def _by_rank(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """To close a gap would flatter what follows it, and only the order of the rows could break a tie."""
    ordered = table.sort_values("rank", kind="stable")
    expected = ordered.groupby("molecule_id").cumcount() + 1
    fault = "breaks its molecule's ranks. Number them 1, 2, 3 without gap or tie, or give only scores"
    _refuse(ordered, ordered["rank"] != expected, name, fault)
    return ordered


def _refuse(table: pd.DataFrame, is_faulty: pd.Series, name: str, fault: str) -> None:
    """The index of `table` counts the rows of data as they were given."""
    for number, row in table[is_faulty].head(1).iterrows():
        where = f"{name}, row {int(str(number)) + 1}, molecule_id {quoted(row['molecule_id'])}"
        raise InputError(f"{where}: {quoted(row['smiles'])} {fault}.")
