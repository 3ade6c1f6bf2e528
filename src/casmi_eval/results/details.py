"""`details/` in a result: all that a molecule's page or an export needs, without the library or the store."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import pandas as pd

from casmi_eval.support.errors import InputError

DETAILS_FOLDER = "details"
FORMAT_VERSION = 1
NOTES_FILE, SPECTRA_FILE = "details.json", "spectra.parquet"
ANNOTATED_FILE, CANDIDATES_FILE, PEAKS_FILE = "annotations.parquet", "candidates.parquet", "peaks.parquet"
SHOWN_GUESSES = 3
# By column of the ranking, its label on a candidate's card.
SHOWN_EVIDENCE = {
    "probability": "probability",
    "score": "score",
    "library_similarity": "library_similarity",
    "analog_morgan_best": "analog_score",
    "fingerprint_score": "fingerprint_score",
    "fragment_score": "fragment_score",
    "cleavage_score": "cleavage_score",
    "placement_score": "placement_score",
    "formula_score": "formula_score",
    "mass_error_ppm": "mass_error_ppm",
    "outside_score": "outside_score",
    "prior": "prior",
}
SHOWN_FACTS = ("smiles", "name", "database_id", "formula", "rank", "origin", "parent_smiles", "edit")


class DetailNotes(TypedDict):
    format_version: int
    tolerance_da: float
    input_names: dict[str, list[str]]  # by scorer, what each of a candidate's `inputs` is


@dataclass(frozen=True)
class Details:
    folder: Path
    notes: DetailNotes
    annotations: pd.DataFrame

    @classmethod
    def of_result(cls, result: Path) -> "Details":
        folder = result / DETAILS_FOLDER
        if not (folder / NOTES_FILE).is_file():
            raise InputError(
                f"{result} has no {DETAILS_FOLDER}/. Give a method's folder, such as results/default. "
                "If it is one, it is of an earlier release or an unfinished run: run it again."
            )
        try:
            notes: DetailNotes = json.loads((folder / NOTES_FILE).read_bytes())
            version = int(notes["format_version"])
            if version <= FORMAT_VERSION:
                return cls(folder, notes, pd.read_parquet(folder / ANNOTATED_FILE))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder} is damaged ({error}). Delete it and run again.") from error
        raise InputError(
            f"{folder} has format version {version}, but this casmi-eval reads up to {FORMAT_VERSION}. "
            "Upgrade casmi-eval."
        )

    def rows_of(self, file: str, molecule_ids: list[str]) -> pd.DataFrame:
        table = pd.read_parquet(self.folder / file)
        return table[table["molecule_id"].isin(molecule_ids)].reset_index(drop=True)
