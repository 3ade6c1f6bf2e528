"""Spectra in the columns of the contest's Parquet files, for another model to read."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from rdkit import Chem

from casmi_eval.library.library import Library
from casmi_eval.library.records import Batches, read_filtered, read_shard
from casmi_eval.library.skipped import ignore
from casmi_eval.settings import WHOLE
from casmi_eval.support.arrays import offsets_of
from casmi_eval.support.parallel import progress


def contest_columns(table: pa.Table) -> dict[str, object]:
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


def _records(files: list[Path], filtered: Sequence[Path]) -> Batches:
    if not filtered:
        return read_shard(files, WHOLE, ignore)
    return ((file, table.filter(table["dropped_by"].is_null())) for file, table in read_filtered(filtered))


def write_library(
    path: Path, files: list[Path], library: Library, hidden: np.ndarray, filtered: Sequence[Path] = ()
) -> None:
    """Write what the library has of its `files`, less the `hidden` spectra, in `train.parquet`'s layout.

    Given the `filtered` shards, the spectra are as the filters left them.
    """
    visible = library.spectra.drop(index=hidden)
    by_file = [visible[visible["file"] == file].set_index("place") for file in range(len(files))]
    keys = np.array([Chem.MolToInchiKey(Chem.MolFromSmiles(text)) for text in library.structures["smiles"]], object)
    writer = None
    for file, batch in progress(_records(files, filtered), "Exporting the library"):
        own = by_file[file]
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
        exported = pa.table(labels | contest_columns(table))
        writer = writer or pq.ParquetWriter(path, exported.schema)
        writer.write_table(exported)
    if writer:
        writer.close()
