"""A result's annotations in the forms that other programs read."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.io.writers.mztab import Study, write_mztab
from casmi_eval.io.writers.spectra import write_spectra
from casmi_eval.ranking.fallbacks import NO_SPECTRUM
from casmi_eval.results import layout
from casmi_eval.results.details import Details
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
            f"{details.folder.parent} has no q-values: an outside model, a model of format 1 and a very small library "
            "give none. Leave out --max-q-value."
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


def export_mztab(details: Details, annotations: pd.DataFrame, target: Path) -> Path:
    """Its evidence must point at spectra by their place in a file, so they are written beside it. Gives that file."""
    spectra, beside = _spectra_of(details, annotations), target.with_name(f"{target.name}.mgf")
    places: dict[str, list[int]] = {}
    for place, molecule_id in enumerate(spectra["molecule_id"].to_pylist()):
        places.setdefault(molecule_id, []).append(place)
    write_spectra([spectra], beside)
    study = Study(
        name=target.stem,
        spectra_uri=beside.resolve().as_uri(),
        sources_uri=(details.folder.parent / layout.RUN).resolve().as_uri(),
        places=places,
        without_peaks=set(annotations.loc[annotations["fallback"].isin([NO_SPECTRUM]), "molecule_id"]),
    )
    write_mztab(annotations, study, target)
    return beside
