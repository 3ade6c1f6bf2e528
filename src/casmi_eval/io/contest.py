"""Solutions and submissions."""

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from casmi_eval.io.fields.guesses import GUESS_SOURCE, are_columns_of_guesses, guesses_as_solution, starts_as_guesses
from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.fields.values import key_of, parse_number, quoted, stated
from casmi_eval.io.files.delimited import Table, find_column
from casmi_eval.io.files.members import Member, members
from casmi_eval.io.files.names import file_stems
from casmi_eval.io.files.parquet import open_parquet
from casmi_eval.io.files.small_tables import filled, read_rows
from casmi_eval.support.atomic import delivering, replacing
from casmi_eval.support.errors import InputError

_UNSAFE_IN_FILE_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|]')


def read_solution(path: Path) -> pd.DataFrame:
    """`molecule_id`, `smiles` (accepted answers, joined by commas) and `novelty_class` (NA where unknown)."""
    refuse_guesses(path)
    lines: dict[str, int] = {}
    rows = []
    for row in read_rows(path, ("molecule_id", "smiles"), ("novelty_class", "ingest_lib"), further_guesses=False):
        if row.cells["ingest_lib"] == GUESS_SOURCE:
            raise guesses_as_solution(path)
        molecule_id = filled(row, "molecule_id")
        if lines.setdefault(molecule_id, row.line) != row.line:
            raise InputError(
                f"{row.where}: molecule_id {quoted(molecule_id)} is repeated from line {lines[molecule_id]}. "
                "Give a molecule one row, with its accepted answers joined by commas."
            )
        answers = [answer.strip() for answer in row.cells["smiles"].split(",") if answer.strip()]
        if ";" in row.cells["smiles"].strip(";"):
            raise InputError(
                f"{row.where}: {quoted(row.cells['smiles'])} is not a SMILES, but guesses as in a submission. "
                "Give the known answers; if a molecule has several, join them by commas."
            )
        if not answers:
            raise InputError(f"{row.where}: {quoted(molecule_id)} has no answer. Fill it in, or remove the row.")
        rows.append((molecule_id, ",".join(answers), parse_novelty_class(row.cells["novelty_class"], row.where)))
    if not rows:
        raise InputError(f"{path} has no rows. A solution needs a molecule_id and a smiles for each molecule.")
    kinds = {"molecule_id": "str", "smiles": "str", "novelty_class": "Int64"}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def refuse_guesses(path: Path) -> None:
    """Raise if a solution starts as one of the forms in which we write our own guesses."""
    for member in members(path):
        if starts_as_guesses(member.head_text()) or are_columns_of_guesses(_columns_of(member)):
            raise guesses_as_solution(member.name)
        return


def _columns_of(member: Member) -> list[str]:
    if member.is_parquet:
        with open_parquet(member) as file:
            return list(file.schema_arrow.names)
    layout = Table(member).find_header(lambda key: key in ("moleculeid", "smiles"))
    return [] if layout is None else layout.columns


def parse_novelty_class(cell: str, where: str) -> int | None:
    text = stated(cell)
    if text is None:
        return None
    with suppress(ValueError):
        if (number := parse_number(text.lower().removeprefix("class").lstrip("_"))) in (1, 2, 3):
            return int(number)
    raise InputError(f"{where}: novelty_class is {quoted(text)}. Write 1, 2 or 3, or leave it empty.")


def read_submission(path: Path) -> pd.DataFrame:
    """`molecule_id`, `smiles` (the guesses as written) and `line`. Applies none of the contest's rules."""
    rows = read_rows(path, ("molecule_id", "smiles"))
    kinds = {"molecule_id": "str", "smiles": "str", "line": "int64"}
    cells = [(row.cells["molecule_id"], row.cells["smiles"], row.line) for row in rows]
    return pd.DataFrame(cells, columns=list(kinds)).astype(kinds)


def typed_query_ids(queries: Path, group_by: str | None) -> dict[str, str]:
    """By normal id, the very text that a contest's Parquet queries have for it. A number has no text of its own."""
    key = key_of("molecule_id" if group_by is None else group_by)
    typed: dict[str, str] = {}
    for member in members(queries):
        if not member.is_parquet:
            continue
        with open_parquet(member) as file:
            names = file.schema_arrow.names
            position = find_column(member.name, names, [key])
            values = [] if position is None else file.read([names[position]]).column(0).to_pylist()
        for value in values:
            if isinstance(value, str) and (molecule_id := normal_id(value)) is not None:
                typed.setdefault(molecule_id, value)
    return typed


def write_submission(
    guesses: Mapping[str, Sequence[str]], path: Path, spellings: Mapping[str, str] | None = None
) -> None:
    """Write each molecule's guesses, best first. `spellings`, such as `typed_query_ids`, go in place of normal ids."""
    spellings = {} if spellings is None else spellings
    with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["molecule_id", "smiles"])
        for molecule_id, smiles in guesses.items():
            writer.writerow([spellings.get(molecule_id, molecule_id).strip(), ";".join(smiles)])


def challenge_file_names(ranking: pd.DataFrame, participant: str, category: str | int) -> dict[str, str]:
    """By molecule id, `<participant>-<category>-<molecule_id>.txt`, as CASMI 2016 and 2017 took them."""
    stems = file_stems(ranking["molecule_id"].unique(), f"{participant}-{category}-", _UNSAFE_IN_FILE_NAME)
    return {molecule_id: f"{stem}.txt" for molecule_id, stem in stems.items()}


def write_challenge_files(ranking: pd.DataFrame, folder: Path, participant: str, category: str | int) -> None:
    """Write a file for each molecule. Other files in `folder` stay.

    The score falls with the rank, down to 1, so the order is kept without new ties.
    """
    names = challenge_file_names(ranking, participant, category)
    for molecule_id, rows in ranking.sort_values("rank", kind="stable").groupby("molecule_id"):
        scores = rows["rank"].max() + 1 - rows["rank"]
        text = "".join(f"{smiles}\t{score}\n" for smiles, score in zip(rows["smiles"], scores, strict=True))
        with delivering(Path(folder) / names[str(molecule_id)]) as draft:
            draft.write_text(text, encoding="utf-8", newline="\n")
