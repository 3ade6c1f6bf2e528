"""The reported panel as a contest of its own, for an outside model to train and predict on."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from rdkit import Chem

from casmi_eval.database.database import Database
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.library.library import Library
from casmi_eval.library.skipped import ignore
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.arrays import offsets_of
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import progress
from casmi_eval.support.steps import Resources, step


def _contest_columns(table: pa.Table) -> dict[str, object]:
    sizes = pc.list_value_length(table["mzs"]).to_numpy()
    heights, owner = pc.list_flatten(table["intensities"]).to_numpy(), np.repeat(np.arange(len(table)), sizes)
    base = np.zeros(len(table))
    np.maximum.at(base, owner, heights)
    relative = heights / np.where(base > 0, base, 1)[owner]
    unknown = pa.nulls(len(table), pa.string())
    return {
        "ms2_mzs": table["mzs"],
        "ms2_normalized_intensities": pa.ListArray.from_arrays(offsets_of(sizes).astype(np.int32), relative),
        "base_peak_intensity": pa.array(base, mask=base == 1),
        "adduct": table["adduct"],
        "ionization_mode": pc.if_else(pc.greater(table["polarity"], 0), "positive", "negative"),
        "instrument_type": table["instrument"],
        "precursor_mz": table["precursor_mz"],
        "collision_energy_ev": table["collision_energy_ev"],
        "collision_energy_orig": unknown,
        "collision_energy_orig_units": unknown,
    }


def _write_library(path: Path, files: list[Path], library: Library, hidden: np.ndarray) -> None:
    visible = library.spectra.drop(index=hidden)
    keys = np.array([Chem.MolToInchiKey(Chem.MolFromSmiles(text)) for text in library.structures["smiles"]], object)
    writer = None
    for file, source in enumerate(files):
        own = visible[visible["file"] == file].set_index("place")
        for batch in progress(read_spectra(source, role="library", on_skip=ignore), f"Exporting {source.name}"):
            rows = own.index.get_indexer(batch["place"].to_numpy())
            table, known = batch.filter(rows >= 0), own.iloc[rows[rows >= 0]]
            structure = known["structure"].to_numpy()
            labels = {
                "ingest_lib": table["source"],
                "normalized_smiles": pa.array(library.structures["smiles"].iloc[structure], pa.string()),
                "inchikey": pa.array(keys[structure], pa.string()),
                "inchikey14": pa.array([key[:14] for key in keys[structure]], pa.string()),
                "molecular_formula": pa.array(library.structures["formula"].iloc[structure], pa.string()),
                "adduct_orig": table["adduct"],
                "precursor_error_ppm": pa.array(known["precursor_error_ppm"].astype(float)),
                "num_peaks": pc.list_value_length(table["mzs"]).cast(pa.int64()),
            }
            exported = pa.table(labels | _contest_columns(table))
            writer = writer or pq.ParquetWriter(path, exported.schema)
            writer.write_table(exported)
    if writer:
        writer.close()


@step("write_panel", Resources(2000, per_library_mb=0.3))
def export_panel(
    out: Path, *, panel: Path, library: list[Path], catalog: Path, index: Path, database: list[Path]
) -> None:
    """One library cannot mask by query, so it lacks all that any reported molecule hides."""
    prepared, queries = Library(catalog, index), QuerySet.load(panel).for_purpose("report")
    if not len(queries):
        raise InputError("library: too small to hold out a panel. It needs spectra of some tens of structures.")
    none = [np.zeros(0, np.int64)]
    hidden = np.unique(np.concatenate(none + [query.mask(prepared) for query in queries]))
    _write_library(out / "train.parquet", library, prepared, hidden)
    ids = {name: queries.spectra[name] for name in ("molecule_id", "spectrum_id")}
    pq.write_table(pa.table(ids | _contest_columns(queries.spectra)), out / "test.parquet")
    answers = read_answers(panel, "report")
    # Another molecule's mask, such as its scaffold, may take all references of a molecule of class 1.
    with_references = prepared.structures["smiles"].iloc[
        np.unique(prepared.structure_of[prepared.visible_spectra_of(np.arange(len(prepared.structures)), hidden)])
    ]
    classes = answers["novelty_class"].astype("Int64")
    answers["novelty_class"] = classes.mask((classes == 1) & ~answers["smiles"].isin(with_references))
    answers[["molecule_id", "smiles", "novelty_class"]].to_csv(out / "solution.csv", index=False)
    hidden_rows = pa.array(np.concatenate(none + [query.hidden_rows for query in queries]))
    schema = pa.schema([("identifier", pa.string()), ("canonical_smiles", pa.string())])
    with gzip.GzipFile(out / "structures.csv.gz", "wb", mtime=0) as file, pyarrow.csv.CSVWriter(file, schema) as writer:
        for run in Database(database).runs:
            kept = run.filter(pc.invert(pc.is_in(run["row"], hidden_rows)))
            writer.write_table(pa.table([kept["database_id"], kept["smiles"]], schema=schema))
