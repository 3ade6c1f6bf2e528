"""A result's annotations in the forms that other programs read."""

from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.io.writers.mztab import Study, write_mztab
from casmi_eval.io.writers.spectra import write_spectra
from casmi_eval.ranking.fallbacks import NO_SPECTRUM
from casmi_eval.results import layout
from casmi_eval.results.details import Details
from casmi_eval.results.overwriting import sha256_of
from casmi_eval.support.errors import InputError

# By column of the annotations, its field in an MGF or MSP record.
_FIELDS = {
    "formula": "FORMULA",
    "adduct": "ANNOTATION_ADDUCT",
    "origin": "ANNOTATION_ORIGIN",
    "confidence": "ANNOTATION_CONFIDENCE",
    "q_value": "ANNOTATION_Q_VALUE",
}


def passing(details: Details, max_q_value: float | None) -> pd.DataFrame:
    table = details.annotations
    if max_q_value is None:
        return table
    if table["q_value"].isna().all():
        raise InputError(
            f"{details.folder.parent} has no q-values: fixed candidates, a frozen model with another database, an "
            "outside model, a model of format 1 and a very small library give none. Leave out --max-q-value."
        )
    if not (table["q_value"] <= max_q_value).any():
        raise InputError(
            f"no annotation has a q-value of {max_q_value:g} or less; the lowest is {table['q_value'].min():.3g}. "
            "Nothing was written."
        )
    return table[table["q_value"] <= max_q_value]


def _spectra_of(details: Details, annotations: pd.DataFrame) -> pa.Table:
    if not (details.folder / layout.DETAIL_SPECTRA).exists():
        raise InputError(f"{details.folder.parent} was run without `queries`, so it has no spectra to annotate.")
    spectra = pq.read_table(details.folder / layout.DETAIL_SPECTRA)
    return spectra.filter(pc.is_in(spectra["molecule_id"], pa.array(annotations["molecule_id"].tolist(), pa.string())))


def _labelled(spectra: pa.Table, annotations: pd.DataFrame) -> pa.Table:
    guesses = annotations.set_index("molecule_id").loc[spectra["molecule_id"].to_pylist()]
    # The query's own name would pass for the guess's.
    names = guesses["name"].astype("string").fillna(guesses["formula"].astype("string"))
    for column, values in (("smiles", guesses["smiles"]), ("name", names)):
        spectra = spectra.drop_columns(column).append_column(column, pa.array(values.astype("string"), pa.string()))
    for column, field in _FIELDS.items():
        spectra = spectra.append_column(field, pa.array(guesses[column], from_pandas=True))
    return spectra


def export_spectra(details: Details, annotations: pd.DataFrame, target: Path) -> int:
    """The spectra of the molecules that have a guess, labelled with it. Gives their number."""
    guessed = annotations.dropna(subset="smiles")
    return write_spectra([_labelled(_spectra_of(details, guessed), guessed)], target, list(_FIELDS.values()))


def spectra_beside(mztab: Path) -> Path:
    """Its evidence must point at spectra by their place in a file, so they are written beside it."""
    return mztab.with_name(f"{mztab.name}.mgf")


def export_mztab(details: Details, annotations: pd.DataFrame, target: Path, spectra_target: Path) -> None:
    """It names no folder, so it can be moved with its spectra and tells nothing of the user's machine."""
    spectra = _spectra_of(details, annotations)
    places: dict[str, list[int]] = {}
    for place, molecule_id in enumerate(spectra["molecule_id"].to_pylist()):
        places.setdefault(molecule_id, []).append(place)
    write_spectra([spectra], spectra_target)
    with_peaks = spectra.filter(pc.greater(pc.list_value_length(spectra["mzs"]), 0))["molecule_id"].to_pylist()
    # An outside model's guess has no fallback, even without peaks.
    lacks_peaks = annotations["fallback"].isin([NO_SPECTRUM]) | ~annotations["molecule_id"].isin(with_peaks)
    study = Study(
        name=target.stem,
        spectra_uri=quote(spectra_target.name),
        sources_uri=f"urn:sha256:{sha256_of(details.folder.parent / layout.RUN)}",
        places=places,
        without_peaks=set(annotations.loc[lacks_peaks, "molecule_id"]),
    )
    write_mztab(annotations, study, target)
