"""A panel's spectra as their files have them, so that they are cleaned as any query's are."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.schema import SPECTRA
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.library.library import Library
from casmi_eval.library.peaks import source_offsets_da
from casmi_eval.library.skipped import ignore
from casmi_eval.settings import MzOffsets
from casmi_eval.support.parallel import progress


def _records(files: list[Path], wanted: pd.DataFrame) -> pa.Table:
    """In the order of `wanted`, which has each one's `file` and `place`."""
    tables, keys = [SPECTRA.empty_table()], []
    for file, rows in wanted.groupby("file"):
        places = pa.array(rows["place"], pa.int64())
        for table in progress(read_spectra(files[file], role="library", on_skip=ignore), "Reading held-out spectra"):
            tables.append(table.filter(pc.is_in(table["place"], places)))
            keys += [(file, place) for place in tables[-1]["place"].to_pylist()]
    row_of = {key: row for row, key in enumerate(keys)}
    order = [row_of[key] for key in zip(wanted["file"], wanted["place"], strict=True)]
    return pa.concat_tables(tables).take(pa.array(order, pa.int64()))


def raw_spectra(files: list[Path], library: Library, wanted: pd.DataFrame, offsets: MzOffsets) -> pa.Table:
    """`wanted` has a row for each `spectrum`, with its `molecule`, `molecule_id` and precursor's `error_ppm`."""
    table = _records(files, wanted.join(library.spectra[["file", "place"]], on="spectrum"))
    # Library precursors are mostly computed, not measured. Lend them the errors of `tune_like`.
    lent_mz = library.index.spectra.precursor_mz[wanted["spectrum"]] * (1 + 1e-6 * wanted["error_ppm"].to_numpy())
    shifts = source_offsets_da(table, offsets)
    changed = {
        "molecule_id": wanted["molecule_id"].tolist(),
        "spectrum_id": [f"s{number:06}" for number in range(len(table))],
        "name": [None] * len(table),
        "smiles": [None] * len(table),
        "precursor_mz": np.where(np.isnan(lent_mz), table["precursor_mz"].to_numpy(), lent_mz),
        "mzs": [np.add(mzs, shift) for mzs, shift in zip(table["mzs"].to_pylist(), shifts, strict=True)],
    }
    table = pa.table({name: changed.get(name, table[name]) for name in SPECTRA.names}, SPECTRA)
    return table.append_column("molecule", pa.array(wanted["molecule"], pa.int64()))
