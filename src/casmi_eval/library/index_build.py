"""Build the one spectral index: shards read and clean, then one job joins and inverts them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.io.spectra.reading import count_parts, read_spectra
from casmi_eval.library.conditions import conditions
from casmi_eval.library.inverted_index import spectra_arrays, write_postings
from casmi_eval.library.peaks import clean_spectra, per_distinct, source_offsets_da
from casmi_eval.library.skipped import place_name, skip_log
from casmi_eval.settings import WHOLE, MzOffsets, Peaks, Shard
from casmi_eval.support.arrays import Array, load_arrays, save_arrays
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.steps import Resources, step

# Whole libraries round their precursors. Within this distance the label's own m/z is the better value.
_ROUNDING_DA = 0.6
_VALUES_AT_ONCE = 2**22


def expected_precursor_mz(table: pa.Table, mass_da: Array) -> Array:
    """The m/z that each spectrum's adduct gives its label's mass; NaN where no adduct is stated."""
    names, codes = per_distinct(table["adduct"])
    ends = np.array([[parse_adduct(name).precursor_mz(m) if name else np.nan for m in (0, 1)] for name in names])
    return ends[codes, 0] + (ends[codes, 1] - ends[codes, 0]) * mass_da


class _Labels:
    def __init__(self, catalog: Path) -> None:
        table = pq.read_table(catalog / "labels.parquet")
        self._rows = {text: row for row, text in enumerate(table["text"].to_pylist())}
        self.structure, self.mass_da = table["structure"].to_numpy(), table["mass_da"].to_numpy()
        self.cause = table["cause"].to_pylist()

    def rows_of(self, table: pa.Table) -> Array:
        texts, codes = per_distinct(table["smiles"])
        return np.array([self._rows[text] for text in texts], np.int64)[codes]


def _prepare(
    table: pa.Table, path: Path, labels: _Labels, peaks: Peaks, offsets: MzOffsets
) -> tuple[pa.Table, dict[str, Array], list[Skipped]]:
    label = labels.rows_of(table)
    places = table["place"].to_numpy()
    skipped = [
        Skipped(str(path), place_name(path, places[row]), labels.cause[label[row]], table["smiles"][row].as_py())
        for row in np.flatnonzero(labels.structure[label] < 0)
    ]
    if skipped:
        usable = labels.structure[label] >= 0
        table, label, places = table.filter(usable), label[usable], places[usable]
    if not len(table):
        return table, {}, skipped
    stated_mz = table["precursor_mz"].to_numpy()
    expected_mz = expected_precursor_mz(table, labels.mass_da[label])
    with np.errstate(invalid="ignore"):
        doubtful = (np.abs(stated_mz - expected_mz) < _ROUNDING_DA) | ~(stated_mz > expected_mz / 4)
    precursor_mz = np.where(doubtful & np.isfinite(expected_mz), expected_mz, stated_mz)
    # With neither a precursor nor an adduct, the label's mass is near enough to cut the peaks at.
    precursor_mz = np.where(precursor_mz > 0, precursor_mz, labels.mass_da[label] + table["polarity"].to_numpy())
    table = table.set_column(table.column_names.index("precursor_mz"), "precursor_mz", pa.array(precursor_mz))
    arrays = spectra_arrays(clean_spectra(table, peaks, source_offsets_da(table, offsets)))
    # An emptied spectrum keeps its number, so that masks hold under any cleaning.
    skipped += [
        Skipped(str(path), place_name(path, place), "no fragment peak left after cleaning")
        for place in places[arrays["n_peaks"] == 0]
    ]
    columns = {
        "place": places,
        "structure": labels.structure[label],
        "source": table["source"],
        "precursor_error_ppm": (1e6 * (stated_mz / np.where(expected_mz > 0, expected_mz, np.nan) - 1)).astype("f4"),
    }
    known = conditions(table)
    return pa.table(columns | dict(zip(known.column_names, known.columns, strict=True))), arrays, skipped


def _read_shard(library: list[Path], shard: Shard, on_skip: OnSkip) -> Iterator[tuple[int, pa.Table]]:
    """A run of consecutive parts, so that shards joined in order number the spectra as one shard would."""
    parts = [(file, part) for file, path in enumerate(library) for part in range(count_parts(path))]
    number, count = shard
    own = parts[len(parts) * number // count : len(parts) * (number + 1) // count]
    for file, path in enumerate(library):
        if chosen := [part for owner, part in own if owner == file]:
            for table in read_spectra(path, role="library", on_skip=on_skip, parts=chosen):
                if len(table):
                    yield file, table


@step("clean_library", Resources(1500, per_library_mb=0.4, threads="all", minutes=240))
def clean_library(
    out: Path,
    *,
    library: list[Path],
    catalog: Path,
    peaks: Peaks,
    mz_offsets: MzOffsets,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    labels = _Labels(catalog)
    tables: list[pa.Table] = []

    def prepare(batch: tuple[int, pa.Table]) -> tuple[int, pa.Table, dict[str, Array], list[Skipped]]:
        return batch[0], *_prepare(batch[1], library[batch[0]], labels, peaks, mz_offsets)

    def batches(on_skip: OnSkip) -> Iterator[dict[str, Array]]:
        stream = _read_shard(library, shard, on_skip)
        for file, table, arrays, skipped in map_threads(prepare, stream, threads, "Cleaning spectra"):
            for record in skipped:
                on_skip(record)
            if arrays:
                tables.append(table.append_column("file", pa.array(np.full(len(table), file, np.int32))))
                yield arrays

    with skip_log(out, "library") as on_skip:
        save_arrays(out, batches(on_skip))
    if tables:
        pq.write_table(pa.concat_tables(tables), out / "spectra.parquet")


@step("index", Resources(per_library_mb=0.3, threads="all"))
def build_index(out: Path, *, shards: list[Path], mz_offsets: MzOffsets, threads: int = 1) -> None:
    filled = [folder for folder in shards if (folder / "spectra.parquet").exists()]
    if not any(load_arrays(folder)["n_peaks"].any() for folder in filled):
        raise InputError("library: no spectrum has a fragment peak. Check it with `casmi-eval inspect FILE`.")
    table = pa.concat_tables(pq.read_table(folder / "spectra.parquet") for folder in filled)
    sources = sorted(pc.unique(table["source"]).to_pylist())
    if unknown := sorted(set(mz_offsets) - set(sources)):
        raise InputError(
            f"config: mz_offsets names {unknown[0]!r}, but the library's sources are {', '.join(sources)}."
        )
    pq.write_table(table, out / "spectra.parquet")
    pieces = (
        {name: values[start : start + _VALUES_AT_ONCE]}
        for folder in filled
        for name, values in load_arrays(folder).items()
        for start in range(0, max(1, len(values)), _VALUES_AT_ONCE)
    )
    save_arrays(out, pieces)
    write_postings(out, threads)
