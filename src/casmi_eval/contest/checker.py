"""Whether the contest would accept a submission, and which of its slots can never score."""

import multiprocessing
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from casmi_eval.chem.identity.keys import Identity, has_key, same_structure, skeleton
from casmi_eval.contest.judged_guesses import is_too_long
from casmi_eval.contest.submission import parse_submission, some_of
from casmi_eval.io.contest import typed_query_ids
from casmi_eval.io.fields.ids import normal_id, spelt_id
from casmi_eval.io.files.small_tables import structure_columns
from casmi_eval.io.schema import Skipped
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import progress

SECONDS_PER_ROW = 15.0
_WARMING_ROW = ["CC=O", "O=CC"]  # To compare these loads the kernels.
_RESAVE = "Save it as comma-separated UTF-8 whose first line is molecule_id,smiles."
_JOIN = "Put all of a molecule's guesses there, joined by ';'."


class WastedSlot(NamedTuple):
    molecule_id: str
    rank: int
    cause: str


@dataclass(frozen=True)
class Check:
    rejections: list[str]  # empty if the contest would accept the file
    warnings: list[str]
    wasted: list[WastedSlot]
    n_molecules: int
    n_unused_slots: int


def _query_ids(queries: Path, group_by: str | None) -> list[str]:
    skipped: list[Skipped] = []  # A molecule whose spectra are unreadable still needs a row.
    batches = read_spectra(queries, role="queries", on_skip=skipped.append, group_by=group_by, peaks=False)
    ids = [molecule_id for batch in batches for molecule_id in batch["molecule_id"].to_pylist()]
    ids += [record.molecule_id for record in skipped]
    return list(dict.fromkeys(filter(None, map(normal_id, ids))))


def _faults_in_raw_file(path: Path, guesses: dict[str, list[str]], query_ids: set[str]) -> list[str]:
    """Our reader forgives what a spreadsheet does to a file; a plain `pandas.read_csv` does not."""
    try:
        table = pd.read_csv(path, dtype=str, compression=None)
        typed = pd.read_csv(path, dtype=str, compression=None, keep_default_na=False)
    except ValueError as error:
        return [f"{path} is not a plain CSV file ({str(error).strip()}). {_RESAVE}"]
    if missing := [column for column in ("molecule_id", "smiles") if column not in table]:
        advice = f"{_RESAVE} {_JOIN}" if len(structure_columns(str(path), list(table))) > 1 else _RESAVE
        return [f"{path}: read as plain CSV, its columns are {some_of(list(table))}, not {missing[0]!r}. {advice}"]
    if len(structures := structure_columns(str(path), list(table))) > 1:
        columns = [str(table.columns[smiles]) for smiles, _ in structures if smiles is not None]
        return [f"{path} has guesses in the columns {some_of(columns)}, but a contest reads only 'smiles'. {_JOIN}"]
    # An id such as NA is the contest's own choice if the queries have it.
    nulls = table["smiles"].isna() | (table["molecule_id"].isna() & ~typed["molecule_id"].isin(query_ids))
    if nulls.any():
        return [f"{path}, row {nulls.argmax() + 1} after the header: a cell is read as null. Fill or remove the row."]
    # So is a stray space.
    stray = {name for name in typed["molecule_id"] if name != name.strip()} - query_ids
    if altered := [name for name in typed["molecule_id"] if name in stray or normal_id(name) not in guesses]:
        return [f"{path}: read as plain CSV, it has the ids {some_of(altered)}. Remove stray spaces and commas."]
    return []


def _respelt_ids(path: Path, typed_ids: dict[str, str]) -> list[str]:
    """Ids such as `1` for the queries' `1.0`, which a contest that compares text would not find."""
    expected = set(map(spelt_id, typed_ids.values()))
    names = pd.read_csv(path, dtype=str, compression=None, keep_default_na=False)["molecule_id"]
    return [name for name in names if normal_id(name) in typed_ids and spelt_id(name) not in expected]


def _wasted_ranks(guesses: list[str], identity: Identity) -> list[tuple[int, str]]:
    wasted = []
    usable: list[tuple[int, str]] = []
    for rank, guess in enumerate(guesses, 1):
        if is_too_long(guess):
            wasted.append((rank, f"longer than {limits.MAX_SMILES_CHARACTERS} characters"))
        elif not has_key(guess):
            wasted.append((rank, "unparseable" if skeleton(guess) is None else "has no InChI"))
        elif twin := next((at for at, earlier in usable if same_structure(guess, earlier, identity)), None):
            wasted.append((rank, f"same structure as guess {twin}"))
        else:
            usable.append((rank, guess))
    return wasted


def _examine(rows: list[list[str]], identity: Identity, limit_s: float) -> Iterator[list[tuple[int, str]] | None]:
    """Each row's wasted ranks, or None if it took too long. RDKit cannot be interrupted, so it runs in a worker."""
    remaining = list(reversed(rows))
    while remaining:
        with multiprocessing.Pool(1) as worker:
            worker.apply(_wasted_ranks, (_WARMING_ROW, identity))  # Starting up is not a row's fault.
            try:
                while remaining:
                    yield worker.apply_async(_wasted_ranks, (remaining.pop(), identity)).get(limit_s)
            except multiprocessing.TimeoutError:
                yield None


def check_submission(
    submission: Path,
    queries: Path | None = None,
    *,
    k: int = 25,
    identity: Identity = "contest",
    group_by: str | None = None,
    seconds_per_row: float = SECONDS_PER_ROW,
) -> Check:
    """With `queries`, also tells which molecules are left out or unknown; the contest accepts both."""
    if not Path(submission).is_file():
        raise InputError(f"{submission} is not a file. Give the submission's CSV file.")
    query_ids = _query_ids(queries, group_by) if queries else []
    typed_ids = typed_query_ids(queries, group_by) if queries else {}
    try:
        guesses, rejections = parse_submission(submission, k)
    except InputError as error:
        return Check([str(error)], [], [], 0, 0)
    rejections = rejections or _faults_in_raw_file(submission, guesses, {*query_ids, *typed_ids.values()})
    rows = [row[:k] for row in guesses.values()]
    examined = dict(
        zip(guesses, progress(_examine(rows, identity, seconds_per_row), "checking", len(rows)), strict=True)
    )
    kinds = {
        "left out, scoring 0": [name for name in query_ids if name not in guesses],
        "not among the queries": sorted(guesses.keys() - query_ids) if queries else [],
        "spelt otherwise in the queries": [] if rejections else _respelt_ids(submission, typed_ids),
        f"not examined for wasted slots, after {seconds_per_row:g} s each": [
            name for name, ranks in examined.items() if ranks is None
        ],
    }
    return Check(
        rejections=rejections,
        warnings=[f"{len(ids)} {what}: {some_of(ids)}" for what, ids in kinds.items() if ids],
        wasted=[WastedSlot(name, *slot) for name, slots in examined.items() for slot in slots or []],
        n_molecules=len(guesses),
        n_unused_slots=sum(k - len(row) for row in rows),
    )
