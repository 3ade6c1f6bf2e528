"""`details/` in a result: all that a molecule's page or an export needs, without the library or the store."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import pandas as pd
from pyarrow import ArrowInvalid

from casmi_eval.results import layout
from casmi_eval.stored.version2 import details as first_format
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
SHOWN_FACTS = ("smiles", "name", "database_id", "formula", "rank", "origin", "adduct", "parent_smiles", "edit")
# A proposal's seed is the known structure that was edited. A join has a second one, which gave a part.
SEED_NAMES = {"parent_smiles": "parent_name", "donor_smiles": "donor_name"}
_JOIN = "join a part of "
_FIX = "Delete it and run again."


def donors_of(edits: pd.Series) -> pd.Series:
    """The SMILES of each join's second seed."""
    texts = edits.astype("string")
    return texts.str.removeprefix(_JOIN).where(texts.str.startswith(_JOIN, na=False))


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
        try:
            notes = json.loads((folder / layout.DETAIL_NOTES).read_bytes())
            check_format_version(notes, layout.DETAILS_FORMAT_VERSION, folder, _FIX)
            return cls(folder, notes, pd.read_parquet(folder / layout.DETAIL_ANNOTATIONS))
        except (json.JSONDecodeError, UnicodeError, ArrowInvalid) as error:
            raise InputError(f"{folder} is damaged ({error}). {_FIX}") from error

    def rows_of(self, file: str, molecule_ids: list[str]) -> pd.DataFrame:
        try:
            table = pd.read_parquet(self.folder / file)
        except (FileNotFoundError, ArrowInvalid) as error:
            raise InputError(f"{self.folder / file} is missing or damaged. {_FIX}") from error
        return table[table["molecule_id"].isin(molecule_ids)].reset_index(drop=True)

    @property
    def has_every_spectrum(self) -> bool:
        """Format 1 has one of each molecule."""
        return self.notes["format_version"] > 1

    def candidates(self, molecule_ids: list[str]) -> pd.DataFrame:
        table = self.rows_of(layout.DETAIL_CANDIDATES, molecule_ids)
        return table.assign(donor_smiles=donors_of(table["edit"]))

    def spectra(self, molecule_ids: list[str]) -> pd.DataFrame:
        peaks = self.rows_of(layout.DETAIL_PEAKS, molecule_ids)
        if self.has_every_spectrum:
            return peaks
        has_queries = (self.folder / layout.DETAIL_SPECTRA).exists()
        measured = self.rows_of(layout.DETAIL_SPECTRA, molecule_ids) if has_queries else None
        return first_format.spectra_of(peaks, measured)

    def references(self, molecule_ids: list[str]) -> pd.DataFrame:
        if self.has_every_spectrum:
            return self.rows_of(layout.DETAIL_REFERENCES, molecule_ids)
        peaks = self.rows_of(layout.DETAIL_PEAKS, molecule_ids)
        return first_format.references_of(peaks, self.candidates(molecule_ids))
