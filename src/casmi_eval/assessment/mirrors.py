"""The spectra that a molecule's page shows, and the library spectra that they are mirrored against."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.library.conditions import FAMILIES
from casmi_eval.library.library import Library
from casmi_eval.library.peaks import Spectra
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.arrays import Array

LIBRARY_MATCH, ANALOG = "library match", "analog"
REFERENCE_COLUMNS = [f"reference_{name}" for name in ("kind", "name", "smiles", "source", "similarity")]
_ANY_OTHER_STRUCTURE = -1


def read_matches(folders: list[Path], name: str) -> pd.DataFrame:
    """References or analog hits of all shards; no rows for a method without them."""
    empty = pd.DataFrame(columns=["molecule", "spectrum", "hit", "structure"], dtype=int).assign(similarity=0.0)
    return pd.concat(
        [empty, *(pd.read_parquet(folder / name, columns=list(empty)) for folder in folders)], ignore_index=True
    )


def _peak_columns(spectra: Spectra, rows: Array) -> dict[str, object]:
    peaks = [spectra.peaks_of(row) for row in rows]
    return {
        "precursor_mz": np.asarray(spectra.precursor_mz[rows], float),
        "mz": pd.array([np.array(mz) for mz, _ in peaks], object),
        "intensity": pd.array([np.array(intensity) for _, intensity in peaks], object),
    }


def _families(places: Array) -> Array:
    return np.array(FAMILIES, object)[places]


class Mirrors:
    """The spectra of some queries, and their matches. `spectrum` is a spectrum's place among its molecule's."""

    def __init__(
        self, queries: QuerySet, cleaned: Spectra, library: Library, references: pd.DataFrame, analogs: pd.DataFrame
    ) -> None:
        self._queries, self._cleaned, self._library = queries, cleaned, library
        self._ids = pd.Series(queries.molecules["molecule_id"].to_pylist(), queries.numbers, "str")
        places = pd.DataFrame({"molecule": queries.molecule_of, "query_precursor_mz": cleaned.precursor_mz})
        self._places = places.assign(spectrum=places.groupby("molecule").cumcount())
        matches = pd.concat([references.assign(is_analog=False), analogs.assign(is_analog=True)], ignore_index=True)
        # A match beyond a molecule's own spectra is that of a borrowed one, and the merge drops it.
        self._matches = matches[matches["similarity"] > 0].merge(self._places)

    def spectra(self) -> pd.DataFrame:
        """A row for each spectrum, with the peaks that cleaning left it."""
        table = self._queries.spectra
        return pd.DataFrame(
            {
                "molecule_id": self._places["molecule"].map(self._ids),
                "spectrum": self._places["spectrum"],
                "spectrum_id": table["spectrum_id"].to_pandas(),
                "adduct": table["adduct"].to_pandas(),
                "polarity": self._cleaned.polarity,
                "instrument": _families(self._queries.conditions["instrument"].to_numpy()),
                "energies_ev": table["collision_energy_ev"].to_pandas(),
                **_peak_columns(self._cleaned, np.arange(len(table))),
            }
        )

    def _in_library(self, structures: pd.DataFrame) -> pd.DataFrame:
        """The rows whose `smiles` the library has, by `molecule` and `structure`."""
        labels = self._library.structures["smiles"].reset_index(drop=True).rename_axis("structure").reset_index()
        numbers = self._ids.rename("molecule_id").rename_axis("molecule").reset_index()
        as_text = {"molecule_id": "str", "smiles": "str"}
        return structures.astype(as_text).merge(labels).merge(numbers).drop(columns=list(as_text))

    def _are_of(self, matches: pd.DataFrame, structures: pd.DataFrame) -> Array:
        keys = ["molecule", "structure"]
        wanted = self._in_library(structures[["molecule_id", "smiles"]]).drop_duplicates()
        return np.asarray(matches[keys].merge(wanted.assign(is_found=True), how="left")["is_found"].notna())

    def _described(self, matches: pd.DataFrame) -> pd.DataFrame:
        structures = self._library.structures.iloc[matches["structure"].to_numpy()]
        return pd.DataFrame(
            {
                "molecule_id": matches["molecule"].map(self._ids).array,
                "kind": np.where(matches["is_analog"], ANALOG, LIBRARY_MATCH),
                "name": structures["name"].array,
                "smiles": structures["smiles"].array,
                "source": self._library.spectra["source"].iloc[matches["hit"].to_numpy()].astype("str").array,
                "similarity": matches["similarity"].to_numpy(float),
            }
        )

    def best_references(self, first_guesses: pd.DataFrame) -> pd.DataFrame:
        """`REFERENCE_COLUMNS`, by molecule id: the first guess's best match, or any candidate's, or the best analog."""
        matches = self._matches
        matches = matches.assign(is_match=~matches["is_analog"])
        matches["is_of_guess"] = matches["is_match"] & self._are_of(matches, first_guesses)
        order = matches.sort_values(["is_of_guess", "is_match", "similarity"], ascending=False, kind="stable")
        return self._described(order.drop_duplicates("molecule")).set_index("molecule_id").add_prefix("reference_")

    def references(self, ranking: pd.DataFrame, shown: pd.DataFrame, tolerance_da: float) -> pd.DataFrame:
        """For each spectrum, its best match with each `shown` structure, with any other candidate, and with any analog.

        Both tables have `molecule_id` and `smiles`. A match's `rank` is that of its structure, if that is a candidate.
        """
        library = self._library
        ranks = self._in_library(ranking[["molecule_id", "smiles", "rank"]]).drop_duplicates(["molecule", "structure"])
        matches = self._matches.merge(ranks, how="left")
        shift_da = matches["query_precursor_mz"] - library.index.spectra.precursor_mz[matches["hit"].to_numpy()]
        # The search for analogs also finds a candidate's own spectra, and for every query spectrum.
        matches["is_analog"] &= ~(matches["rank"].notna() & (shift_da.abs() <= tolerance_da))
        is_shown = self._are_of(matches, shown)
        matches["owner"] = matches["structure"].where(is_shown, _ANY_OTHER_STRUCTURE)
        matches["is_other_analog"] = matches["is_analog"] & ~is_shown
        order = matches.sort_values(["is_analog", "similarity"], ascending=[True, False], kind="stable")
        best = order.drop_duplicates(["molecule", "spectrum", "owner", "is_other_analog"])
        best = best.sort_values(["molecule", "spectrum"], kind="stable")

        hits = best["hit"].to_numpy()
        conditions = library.conditions_of(hits)
        measured = {
            "spectrum": best["spectrum"].to_numpy(),
            "rank": best["rank"].astype("Int64").array,
            "accession": [library.accession_of(hit) for hit in hits],
            "adduct": pd.Series(conditions.adduct, dtype="str").replace("", None),
            "instrument": _families(conditions.instrument),
            "energy_ev": conditions.energy_ev,
            **_peak_columns(library.index.spectra, hits),
        }
        return self._described(best).join(pd.DataFrame(measured))
