"""The table of molecules on a page of several runs: what each run made of each molecule."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from casmi_eval.comparison.pairing import STORED_ID
from casmi_eval.io.contest import read_submission
from casmi_eval.report.molecule.rows import (
    Row,
    add_details,
    add_other_mzs,
    annotated_table,
    as_rows,
    drawings_of,
    judged_table,
    opened_guesses,
)
from casmi_eval.report.molecule.view import shell_id, view_fields
from casmi_eval.results import layout
from casmi_eval.results.details import Details
from casmi_eval.results.folders import Result
from casmi_eval.support.errors import InputError

# Over all runs of a page. They bound its size, and the time to write it.
MOST_DETAILED, MOST_EXPLAINED = 600, 100
_OF_THE_MOLECULE = ("precursor_mz", "other_mzs", "feature_id", "answer_name", "answer_formula")
_OF_THE_GUESS = ("top_smiles", "name", "database_id", "formula", "origin", "confidence", "no_guess_reason")
_OF_THE_OUTCOME = ("rank", "route", "category")


class ComparedRun(NamedTuple):
    result: Result
    molecules: pd.DataFrame  # its rows of the compared molecules


def _details(result: Result, notes: list[str]) -> Details | None:
    """A file has none, and nor has a version or a result of the first release."""
    if result.folder is None or not (result.folder / layout.DETAILS / layout.DETAIL_NOTES).is_file():
        return None
    try:
        return Details.of_result(result.folder)
    except InputError:
        notes.append(f"The {layout.DETAILS}/ of {result.name} cannot be read, so its evidence is not shown.")
        return None


def _guesses(result: Result) -> Mapping[str, list[str]]:
    """Published ranks have none."""
    if result.guesses is not None or result.folder is None or not (result.folder / layout.SUBMISSION).exists():
        return result.guesses or {}
    submission = read_submission(result.folder / layout.SUBMISSION)
    return dict(zip(submission["molecule_id"], submission["smiles"].fillna("").str.split(";"), strict=True))


def _own_table(molecules: pd.DataFrame, details: Details | None) -> pd.DataFrame:
    """In the order of `molecules`, with the ids that the run's own files have."""
    own = molecules.assign(molecule_id=molecules.get(STORED_ID, molecules["molecule_id"]))
    if details is None:
        return judged_table(own)
    table = annotated_table(details, own if "rank" in own else None)
    table = table.set_index("molecule_id").reindex(own["molecule_id"]).reset_index()
    return table.assign(top_smiles=table["smiles"])


def _add_run(rows: list[Row], key: str, run: ComparedRun, details: Details | None, n_runs: int) -> None:
    ids = [row["molecule_id"] for row in rows]
    table = _own_table(run.molecules.set_index("molecule_id").loc[ids].reset_index(), details)
    listed = as_rows(table.filter([*_OF_THE_MOLECULE, *_OF_THE_GUESS, *_OF_THE_OUTCOME, "molecule_id"]))
    if details is not None:
        add_other_mzs(details, listed)
    for row, own in zip(rows, listed, strict=True):
        row.update({name: own[name] for name in _OF_THE_MOLECULE if name in own and name not in row})
        row[key] = {name: own[name] for name in (*_OF_THE_GUESS, *_OF_THE_OUTCOME) if name in own}
    whole = as_rows(table.head(MOST_DETAILED // n_runs))
    own_ids = [row["molecule_id"] for row in whole]
    if details is not None:
        add_details(details, whole, set(own_ids), set(own_ids[: MOST_EXPLAINED // n_runs]))
    else:
        guesses = _guesses(run.result)
        for own in whole:
            own.update(view_fields(opened_guesses(guesses.get(own["molecule_id"], [])), own))
    for row, evidence in zip(rows, whole, strict=False):
        row[key]["evidence"] = evidence
    for row, own in zip(rows[len(whole) :], listed[len(whole) :], strict=True):
        row[key]["is_left_out"] = True
        if details is not None:
            row[key]["shell_id"] = shell_id(own["molecule_id"])


def _drawn_rows(rows: list[Row], keys: list[str]) -> Iterator[Row]:
    for row in rows:
        yield row
        yield from (row[key].get("evidence", row[key]) for key in keys)


def compared_rows(molecules: pd.DataFrame, runs: Sequence[ComparedRun], threads: int = 1) -> dict[str, Any]:
    """A page's data. A row has `run_0`, `run_1` and so on, and the first rows have each run's evidence there."""
    rows, notes = as_rows(molecules), list[str]()
    keys = [f"run_{place}" for place in range(len(runs))]
    details = [_details(run.result, notes) for run in runs]
    with_details = [own for own in details if own is not None]
    for key, run, own in zip(keys, runs, details, strict=True):
        _add_run(rows, key, run, own, len(runs))
    return {
        "rows": rows,
        "drawings": drawings_of(_drawn_rows(rows, keys), threads),
        "csv_columns": list(molecules),
        "names": [run.result.name for run in runs],
        "notes": notes,
        "n_detailed": min(len(rows), MOST_DETAILED // len(runs)),
        "has_details": bool(with_details),
        "tolerance_da": max((own.notes["tolerance_da"] for own in with_details), default=None),
    }
