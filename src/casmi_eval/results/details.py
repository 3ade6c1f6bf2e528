"""`details/` in a result: all that a molecule's page or an export needs, without the library or the store."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import pandas as pd
from pyarrow import ArrowInvalid

from casmi_eval.results import layout
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import check_format_version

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
        folder = result / layout.DETAILS
        if not (folder / layout.DETAIL_NOTES).is_file():
            raise InputError(
                f"{result} has no {layout.DETAILS}/. Give a method's folder, such as results/default. "
                "If it is one, it is of an earlier release or an unfinished run: run it again."
            )
        fix = "Delete it and run again."
        try:
            notes = json.loads((folder / layout.DETAIL_NOTES).read_bytes())
            check_format_version(notes, layout.DETAILS_FORMAT_VERSION, folder, fix)
            return cls(folder, notes, pd.read_parquet(folder / layout.DETAIL_ANNOTATIONS))
        except (json.JSONDecodeError, UnicodeError, ArrowInvalid) as error:
            raise InputError(f"{folder} is damaged ({error}). {fix}") from error

    def rows_of(self, file: str, molecule_ids: list[str]) -> pd.DataFrame:
        table = pd.read_parquet(self.folder / file)
        return table[table["molecule_id"].isin(molecule_ids)].reset_index(drop=True)
