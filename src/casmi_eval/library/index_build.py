"""Build the one spectral index: shards read and clean, then one job joins and inverts them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.library.conditions import conditions
from casmi_eval.library.inverted_index import spectra_arrays, write_postings
from casmi_eval.library.peaks import clean_spectra, per_distinct, source_offsets_da
from casmi_eval.library.records import FILTERED_FILE, Labels, read_filtered, read_shard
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


def _accessions(table: pa.Table, path: Path) -> pa.ChunkedArray:
    """Each spectrum's id, or else its file and place."""
    before_number = f"{path.name}, {place_name(path, 0).removesuffix('0')}"
    places = pc.binary_join_element_wise(before_number, table["place"].cast(pa.string()), "")
    return pc.coalesce(table["spectrum_id"], places)


def _prepare(
    table: pa.Table, path: Path, labels: Labels, peaks: Peaks, offsets: MzOffsets
) -> tuple[pa.Table, dict[str, Array], list[Skipped]]:
    table, label, skipped = labels.usable(table, path)
    if not len(table):
        return table, {}, skipped
    places, stated_mz = table["place"].to_numpy(), table["precursor_mz"].to_numpy()
    expected_mz = expected_precursor_mz(table, labels.mass_da[label])
    with np.errstate(invalid="ignore"):
        doubtful = (np.abs(stated_mz - expected_mz) < _ROUNDING_DA) | ~(stated_mz > expected_mz / 4)
    precursor_mz = np.where(doubtful & np.isfinite(expected_mz), expected_mz, stated_mz)
    # With neither a precursor nor an adduct, the label's mass is near enough to cut the peaks at.
    precursor_mz = np.where(precursor_mz > 0, precursor_mz, labels.mass_da[label] + table["polarity"].to_numpy())
    table = table.set_column(table.column_names.index("precursor_mz"), "precursor_mz", pa.array(precursor_mz))
    arrays = spectra_arrays(clean_spectra(table, peaks, source_offsets_da(table, offsets)))
    # An emptied spectrum keeps its number, so that masks hold under any cleaning.
    is_emptied = arrays["n_peaks"] == 0
    if "dropped_by" in table.column_names:  # Those are listed already.
        is_emptied &= table["dropped_by"].is_null().to_numpy()
    skipped += [
        Skipped(str(path), place_name(path, place), "no fragment peak left after cleaning")
        for place in places[is_emptied]
    ]
    columns = {
        "place": places,
        "structure": labels.structure[label],
        "source": table["source"],
        "accession": _accessions(table, path),
        "precursor_error_ppm": (1e6 * (stated_mz / np.where(expected_mz > 0, expected_mz, np.nan) - 1)).astype("f4"),
    }
    known = conditions(table)
    return pa.table(columns | dict(zip(known.column_names, known.columns, strict=True))), arrays, skipped


@step("clean_library", Resources(1500, per_library_mb=0.4, threads="all", minutes=240))
def clean_library(
    out: Path,
    *,
    library: list[Path],
    catalog: Path,
    peaks: Peaks,
    mz_offsets: MzOffsets,
    filtered: Path | None = None,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    """With `filtered`, the shard is read from there, and not from the `library`'s files."""
    labels = Labels(catalog)
    tables: list[pa.Table] = []

    def prepare(batch: tuple[int, pa.Table]) -> tuple[int, pa.Table, dict[str, Array], list[Skipped]]:
        return batch[0], *_prepare(batch[1], library[batch[0]], labels, peaks, mz_offsets)

    def batches(on_skip: OnSkip) -> Iterator[dict[str, Array]]:
        stream = read_filtered([filtered]) if filtered else read_shard(library, shard, on_skip)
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


def _without_peaks(filtered: Sequence[Path]) -> InputError:
    if not filtered:
        return InputError("library: no spectrum has a fragment peak. Check it with `casmi-eval inspect FILE`.")
    columns = (pq.read_table(folder / FILTERED_FILE, columns=["dropped_by"])["dropped_by"] for folder in filtered)
    dropped = Counter(name for column in columns for name in column.drop_null().to_pylist())
    causes = "".join(f" {name} dropped {count:,}." for name, count in dropped.most_common())
    return InputError(f"library: after `filters`, no spectrum has a fragment peak.{causes} Loosen the filters.")


@step("index", Resources(per_library_mb=0.3, threads="all"))
def build_index(
    out: Path, *, shards: list[Path], mz_offsets: MzOffsets, filtered: Sequence[Path] = (), threads: int = 1
) -> None:
    """`filtered` is read only to tell why no peak is left."""
    filled = [folder for folder in shards if (folder / "spectra.parquet").exists()]
    if not any(load_arrays(folder)["n_peaks"].any() for folder in filled):
        raise _without_peaks(filtered)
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
