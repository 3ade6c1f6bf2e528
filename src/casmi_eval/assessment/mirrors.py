"""The spectrum that a molecule's page shows, and the library spectrum that it is mirrored against."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.library.library import Library
from casmi_eval.library.peaks import Spectra
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.arrays import Array

_OF_THE_QUERY = ["molecule_id", "mz", "intensity", "precursor_mz", "polarity", "adduct"]
REFERENCE_COLUMNS = [f"reference_{name}" for name in ("kind", "name", "smiles", "source", "similarity")]
_OF_THE_REFERENCE = ["reference_mz", "reference_intensity", "reference_precursor_mz", *REFERENCE_COLUMNS]


def read_matches(folders: list[Path], name: str) -> pd.DataFrame:
    """References or analog hits of all shards; no rows for a method without them."""
    empty = pd.DataFrame(columns=["molecule", "spectrum", "hit", "structure"], dtype=int).assign(similarity=0.0)
    return pd.concat(
        [empty, *(pd.read_parquet(folder / name, columns=list(empty)) for folder in folders)], ignore_index=True
    )


def _spectrum(spectra: Spectra, row: int) -> tuple[Array, Array, float]:
    mz, intensity = spectra.peaks_of(row)
    return np.array(mz), np.array(intensity), float(spectra.precursor_mz[row])


def _best_matches(references: pd.DataFrame, analogs: pd.DataFrame) -> pd.DataFrame:
    matches = pd.concat([references.assign(kind="library match"), analogs.assign(kind="analog")], ignore_index=True)
    matches = matches[matches["similarity"] > 0]
    is_reference = matches["kind"] == "library match"
    matches = matches.assign(is_reference=is_reference, is_of_guess=matches["is_of_guess"].eq(True))
    order = matches.sort_values(["is_of_guess", "is_reference", "similarity"], ascending=False, kind="stable")
    return order.drop_duplicates("molecule").set_index("molecule")


def shown_peaks(
    queries: QuerySet,
    spectra: Spectra,
    library: Library,
    first_guesses: pd.Series,
    references: pd.DataFrame,
    analogs: pd.DataFrame,
) -> pd.DataFrame:
    """A row for each molecule with peaks. `first_guesses` are SMILES, by molecule id.

    The reference is the first guess's best library match, or else any candidate's, or else the best analog.
    """
    # A match beyond a molecule's own spectra is that of a borrowed one.
    n_own = {query.molecule: len(query.rows) for query in queries}
    references, analogs = (own[own["spectrum"] < own["molecule"].map(n_own)] for own in (references, analogs))
    guessed = references["molecule"].map({query.molecule: first_guesses.get(query.molecule_id) for query in queries})
    labels = library.structures["smiles"].to_numpy()[references["structure"].to_numpy()]
    references = references.assign(is_of_guess=labels == guessed.to_numpy(object))
    best_of = _best_matches(references, analogs).to_dict("index")
    n_peaks, adducts = np.diff(spectra.offsets), queries.spectra["adduct"].to_pylist()
    rows = []
    for query in queries:
        if not n_peaks[query.rows].any():
            continue
        row = query.rows[n_peaks[query.rows].argmax()]
        reference: tuple[object, ...] = (None,) * len(_OF_THE_REFERENCE)
        if match := best_of.get(query.molecule):
            row = query.rows[match["spectrum"]]
            reference = (
                *_spectrum(library.index.spectra, match["hit"]),
                match["kind"],
                library.structures["name"].iat[match["structure"]],
                library.structures["smiles"].iat[match["structure"]],
                library.spectra["source"].iat[match["hit"]],
                float(match["similarity"]),
            )
        rows.append((query.molecule_id, *_spectrum(spectra, row), spectra.polarity[row], adducts[row], *reference))
    return pd.DataFrame(rows, columns=[*_OF_THE_QUERY, *_OF_THE_REFERENCE])
