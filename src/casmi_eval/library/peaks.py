"""Peak cleaning, the same for library and queries."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.settings import MzOffsets, Peaks
from casmi_eval.support.arrays import Array, expand_ranges, offsets_of
from casmi_eval.support.compiled import kernel


class Spectra(NamedTuple):
    """Cleaned spectra, end to end. Peaks ascend by m/z; `intensity` and its entropy `weight` each sum to 1."""

    offsets: Array
    mz: Array
    intensity: Array
    weight: Array
    precursor_mz: Array
    polarity: Array

    def take(self, rows: Array) -> "Spectra":
        starts, stops = self.offsets[rows], self.offsets[rows + 1]
        peaks, _ = expand_ranges(starts, stops)
        columns = (self.mz[peaks], self.intensity[peaks], self.weight[peaks])
        return Spectra(offsets_of(stops - starts), *columns, self.precursor_mz[rows], self.polarity[rows])

    def peaks_of(self, row: int) -> tuple[Array, Array]:
        span = slice(self.offsets[row], self.offsets[row + 1])
        return self.mz[span], self.intensity[span]


@kernel
def _order(values: Array) -> Array:
    return np.argsort(values, kind="mergesort")


@kernel
def _thin(mz: Array, height: Array, merge_da: float, max_peaks: int) -> None:
    """Strongest first, let each peak absorb its neighbours; zero the absorbed, and those past `max_peaks`."""
    kept = 0
    for peak in _order(-height):
        if height[peak] == 0:
            continue
        kept += 1
        if kept > max_peaks:
            height[peak] = 0
            continue
        for step in (-1, 1):
            other = peak + step
            while 0 <= other < len(mz) and abs(mz[other] - mz[peak]) <= merge_da:
                height[peak] += height[other]
                height[other] = 0
                other += step


@kernel
def _normalise(intensity: Array, weight: Array) -> None:
    """Entropy weighting after Li et al. 2021: it lifts the weak peaks of a simple spectrum."""
    total = entropy = weights = 0.0
    for value in intensity:
        total += value
    for peak in range(len(intensity)):
        intensity[peak] /= total
        weight[peak] = np.log(max(intensity[peak], np.float32(1e-30)))
        entropy -= intensity[peak] * weight[peak]
    power = np.float32(min(1.0, 0.25 + 0.25 * entropy))
    for peak in range(len(intensity)):
        weight[peak] = np.exp(power * weight[peak])
        weights += weight[peak]
    for peak in range(len(intensity)):
        weight[peak] /= weights


@kernel
def _clean(
    offsets: Array,
    raw_mz: Array,
    raw_height: Array,
    precursor_mz: Array,
    charge: Array,
    offset_da: Array,
    min_relative: float,
    max_peaks: int,
    merge_da: float,
    window_da: float,
    counts: Array,
    out_mz: Array,
    out_intensity: Array,
    out_weight: Array,
    mz: Array,
    height: Array,
) -> None:
    written = 0
    for row in range(len(counts)):
        found, top = 0, 0.0
        ceiling = precursor_mz[row] * charge[row] - window_da
        for peak in range(offsets[row], offsets[row + 1]):
            value = raw_mz[peak] + offset_da[row]
            if 0 < value <= ceiling and abs(value - precursor_mz[row]) >= window_da and raw_height[peak] > 0:
                mz[found], height[found] = value, raw_height[peak]
                top = max(top, raw_height[peak])
                found += 1
        size = 0
        for peak in range(found):
            mz[size], height[size] = mz[peak], height[peak]
            size += height[peak] >= min_relative * top
        gap = np.inf
        for peak in range(1, size):
            gap = min(gap, mz[peak] - mz[peak - 1])
        if gap < 0:
            order, unsorted_mz, unsorted_height = _order(mz[:size]), mz[:size].copy(), height[:size].copy()
            for peak in range(size):
                mz[peak], height[peak] = unsorted_mz[order[peak]], unsorted_height[order[peak]]
        if gap <= merge_da or size > max_peaks:
            _thin(mz[:size], height[:size], merge_da, max_peaks)
        start = written
        for peak in range(size):
            if height[peak] > 0:
                out_mz[written], out_intensity[written] = mz[peak], height[peak] / top
                written += 1
        counts[row] = written - start
        _normalise(out_intensity[start:written], out_weight[start:written])


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False  # Arrow's buffers are, and Numba would compile again for the other kind.
    return view


def per_distinct(column: pa.ChunkedArray) -> tuple[list[str | None], Array]:
    """The distinct values of a column, and each row's place among them."""
    encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def source_offsets_da(table: pa.Table, offsets: MzOffsets) -> Array:
    """What to add to each spectrum's m/z values."""
    sources, codes = per_distinct(table["source"])
    by_polarity = np.zeros((len(sources), 2))
    for row, source in enumerate(sources):
        offset = offsets.get(source or "", 0.0)
        by_polarity[row] = (
            (offset.get("negative", 0), offset.get("positive", 0)) if isinstance(offset, dict) else offset
        )
    return by_polarity[codes, (table["polarity"].to_numpy() > 0).astype(int)]


def clean_spectra(table: pa.Table, peaks: Peaks, offset_da: Array | float = 0.0) -> Spectra:
    """Drop the precursor, what lies above it, and weak peaks; merge close ones. `table` is of `schema.SPECTRA`."""
    sizes = pc.list_value_length(table["mzs"]).to_numpy()
    adducts, codes = per_distinct(table["adduct"])
    charge = np.array([abs(parse_adduct(name).charge) if name else 1 for name in adducts], float)[codes]
    precursor_mz = np.array(table["precursor_mz"].to_numpy(), float)
    counts = np.zeros(len(table), np.int64)
    columns = [np.empty(np.minimum(sizes, peaks.max_peaks).sum(), np.float32) for _ in range(3)]
    _clean(
        offsets_of(sizes),
        _read_only(pc.list_flatten(table["mzs"]).to_numpy()),
        _read_only(pc.list_flatten(table["intensities"]).to_numpy()),
        precursor_mz,
        charge,
        np.zeros(len(table)) + offset_da,
        peaks.min_relative_intensity,
        peaks.max_peaks,
        peaks.merge_da,
        peaks.precursor_window_da,
        counts,
        columns[0],
        columns[1],
        columns[2],
        *np.empty((2, sizes.max(initial=0) + 1)),
    )
    mz, intensity, weight = (column[: counts.sum()] for column in columns)
    return Spectra(offsets_of(counts), mz, intensity, weight, precursor_mz, table["polarity"].to_numpy().copy())
