"""The contest's rules for the rows of a submission."""

from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from casmi_eval.errors import InputError
from casmi_eval.io.contest import read_submission
from casmi_eval.io.values import quoted

PathOrTable: TypeAlias = str | Path | pd.DataFrame


class Submission(NamedTuple):
    guesses: dict[str, list[str]]  # by molecule id, best first
    rejections: list[str]  # why the contest would refuse the whole file


def source_name(source: PathOrTable, role: str) -> str:
    return f"the {role}" if isinstance(source, pd.DataFrame) else str(source)


def as_text(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """A caller's table with its ids and SMILES as text, as the readers give them; a null becomes empty."""
    for column in ("molecule_id", "smiles"):
        if column not in table:
            raise InputError(f"{name} has no column {column!r}. It needs molecule_id and smiles.")
    return table.assign(
        **{key: table[key].astype("string").fillna("").str.strip() for key in ("molecule_id", "smiles")}
    )


def parse_submission(source: PathOrTable, k: int) -> Submission:
    """Split each row into guesses. An empty guess is dropped; any other keeps its rank."""
    if k < 1:
        raise InputError(f"the cut-off k is {k}. Give 1 or more.")
    name = source_name(source, "submission")
    if isinstance(source, pd.DataFrame):
        table, places = as_text(source, name), [f"row {number + 1}" for number in range(len(source))]
    else:
        table = read_submission(Path(source))
        places = [f"line {line}" for line in table["line"]]
    guesses: dict[str, list[str]] = {}
    rejections = [] if places else [f"{name} has no rows. Give each molecule a row."]
    for molecule_id, text, place in zip(table["molecule_id"], table["smiles"], places, strict=True):
        row = [guess.strip() for guess in text.split(";") if guess.strip()]
        start = f"{name}, {place}: molecule_id {quoted(molecule_id)}"
        if not molecule_id:
            rejections.append(f"{name}, {place}: molecule_id is empty. Fill it in, or remove the row.")
        elif molecule_id in guesses:
            rejections.append(f"{start} is repeated. Give a molecule one row, with its guesses joined by ';'.")
        elif not row:
            rejections.append(f"{start} has no guess. Give it at least one, or remove the row.")
        elif len(row) > k:
            rejections.append(f"{start} has {len(row)} guesses, more than {k}. Keep the best {k}, or raise k.")
        guesses.setdefault(molecule_id, row)
    return Submission(guesses, rejections)


def some_of(texts: list[str], limit: int = 5) -> str:
    """The first few of a user's ids, for a message."""
    return ", ".join(map(quoted, texts[:limit])) + (f" and {len(texts) - limit} more" if len(texts) > limit else "")
