"""Any tool's ranking: a submission, or a table with a row for each candidate and its score or rank."""

from contextlib import closing
from dataclasses import dataclass, field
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
from casmi_eval.io.files.small_tables import filled, read_rows
from casmi_eval.io.rankings.candidates import read_scores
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


def read_ranked(source: PathOrTable, k: int, role: str, *, allow_longer: bool = False) -> RankedGuesses:
    """A submission is held to the contest's rules, except that with `allow_longer` its lists may pass k."""
    check_cutoff(k)
    name = source_name(source, role)
    if isinstance(source, pd.DataFrame):
        order = next((column for column in _ORDERS if column in source), None)
        table = _frame_rows(source, name, order) if order else None
    else:
        order = _order_of_file(as_path(source, role))
        table = _file_rows(as_path(source, role), order) if order else None
    if table is None or _holds_whole_lists(table):
        return _submission(source, k, role, allow_longer)
    _refuse(table, table["smiles"].str.contains(GUESS_SEPARATOR), name, "holds a ';'. Give one structure a row")
    table = _by_rank(table, name) if order == "rank" else by_falling_score(table)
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
    with closing(read_rows(path, ("molecule_id", "smiles"), _ORDERS)) as rows:  # type: ignore[type-var]
        for row in rows:
            if GUESS_SEPARATOR in row.cells["smiles"]:
                return None
            return next((column for column in _ORDERS if row.cells[column]), None)
    return None


def _file_rows(path: Path, order: str) -> pd.DataFrame:
    if order == "score":
        return read_scores(path)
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
