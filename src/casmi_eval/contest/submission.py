"""The contest's rules for the rows of a submission."""

from collections.abc import Iterable, Mapping, Set
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

import pandas as pd
from rdkit import Chem

from casmi_eval.io.contest import read_submission
from casmi_eval.io.fields.ids import Spellings
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.small_tables import NO_STRUCTURE, without_extensions
from casmi_eval.support.errors import InputError

PathOrTable: TypeAlias = str | Path | pd.DataFrame

GUESS_SEPARATOR = ";"
ANSWER_SEPARATOR = ","


class Submission(NamedTuple):
    guesses: dict[str, list[str]]  # by molecule id, best first
    rejections: list[str]  # why the contest would refuse the whole file


def source_name(source: PathOrTable, role: str) -> str:
    return f"the {role}" if isinstance(source, pd.DataFrame) else str(source)


def as_path(source: object, role: str) -> Path:
    """The path of a source that is no DataFrame."""
    if not isinstance(source, str | PathLike):
        raise InputError(f"the {role} is a {type(source).__name__}. Give a path or a DataFrame.")
    if source == "":
        raise InputError(f"the {role} is an empty path. Give a path or a DataFrame.")
    return Path(source)


def as_text(table: pd.DataFrame, name: str, separator: str) -> pd.DataFrame:
    """A caller's table as the readers give it: normal ids, and structures joined by `separator`. A null is empty."""
    for column in ("molecule_id", "smiles"):
        count = list(table.columns).count(column)
        if count == 0:
            raise InputError(f"{name} has no column {column!r}. It needs molecule_id and smiles.")
        if count > 1:
            raise InputError(f"{name} has {count} columns named {column!r}. Keep one of them.")
    spellings = Spellings(name)
    ids = [spellings.normal_id(value) or "" for value in table["molecule_id"].array]
    texts = [_joined(cell, separator, f"{name}, row {number}") for number, cell in enumerate(table["smiles"], 1)]
    return table.assign(molecule_id=pd.array(ids, "string"), smiles=pd.array(texts, "string"))


def _joined(cell: object, separator: str, where: str) -> str:
    if not pd.api.types.is_list_like(cell):
        return "" if pd.isna(cell) else _smiles_of(cell, where)
    if isinstance(cell, Mapping) or (isinstance(cell, Set) and separator == GUESS_SEPARATOR):
        raise InputError(f"{where}: smiles holds a {type(cell).__name__}, which has no ranks. Give a list, best first.")
    return separator.join(_smiles_of(entry, where) for entry in cast(Iterable[object], cell))


def _smiles_of(entry: object, where: str) -> str:
    if isinstance(entry, Chem.Mol):
        return Chem.MolToSmiles(entry) or NO_STRUCTURE
    if isinstance(entry, bytes):
        return entry.decode(errors="backslashreplace").strip()
    if not pd.api.types.is_scalar(entry):
        raise InputError(f"{where}: smiles holds a {type(entry).__name__}. Give SMILES or RDKit Mol objects.")
    return NO_STRUCTURE if pd.isna(entry) else str(entry).strip()


def split_answers(text: str) -> tuple[str, ...]:
    """A molecule's accepted answers, from its cell of a solution."""
    return tuple(answer.strip() for answer in without_extensions(text).split(ANSWER_SEPARATOR) if answer.strip())


def check_cutoff(k: int) -> None:
    if not isinstance(k, Real) or k < 1:
        raise InputError(f"the cut-off k is {k!r}. Give 1 or more.")


def parse_submission(source: PathOrTable, k: int, role: str = "submission") -> Submission:
    """Split each row into guesses. An empty guess is dropped; any other keeps its rank."""
    check_cutoff(k)
    name = source_name(source, role)
    if isinstance(source, pd.DataFrame):
        table = as_text(source, name, GUESS_SEPARATOR)
        places = [f"row {number + 1}" for number in range(len(source))]
    else:
        table = read_submission(as_path(source, role))
        places = [f"line {line}" for line in table["line"]]
    guesses: dict[str, list[str]] = {}
    rejections = [] if places else [f"{name} has no rows. Give each molecule a row."]
    for molecule_id, text, place in zip(table["molecule_id"], table["smiles"], places, strict=True):
        row = [guess.strip() for guess in without_extensions(text).split(GUESS_SEPARATOR) if guess.strip()]
        start = f"{name}, {place}: molecule_id {quoted(molecule_id)}"
        if not molecule_id:
            rejections.append(f"{name}, {place}: molecule_id is empty or NaN. Fill it in, or remove the row.")
        elif molecule_id in guesses:
            rejections.append(f"{start} is repeated. Give a molecule one row, with its guesses joined by ';'.")
        elif not row:
            rejections.append(f"{start} has no guess. Give it at least one, or remove the row.")
        elif len(row) > k:
            rejections.append(f"{start} has {len(row)} guesses, more than {k}. Keep the best {k}, or raise k.")
        guesses.setdefault(molecule_id, row)
    return Submission(guesses, rejections)


def accepted_guesses(source: PathOrTable, k: int, role: str) -> dict[str, list[str]]:
    """Raises `InputError` where the contest would reject the rows."""
    guesses, rejections = parse_submission(source, k, role)
    if rejections:
        more = f" ({len(rejections) - 1} more such faults; `casmi-eval check` lists them.)" if rejections[1:] else ""
        raise InputError(rejections[0] + more)
    return guesses


def molecules_leak(count: int) -> str:
    return "1 molecule leaks" if count == 1 else f"{count} molecules leak"


def some_of(texts: list[str], limit: int = 5) -> str:
    """The first few of a user's ids, for a message."""
    return ", ".join(map(quoted, texts[:limit])) + (f" and {len(texts) - limit} more" if len(texts) > limit else "")
