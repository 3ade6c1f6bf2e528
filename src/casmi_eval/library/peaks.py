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
def mean_mzs(spectra: Spectra) -> Array:
    """Each spectrum's mean m/z, weighted by intensity: one number that tells almost any two spectra apart."""
    means = np.zeros(len(spectra.polarity))
    for row in range(len(means)):
        for peak in range(spectra.offsets[row], spectra.offsets[row + 1]):
            means[row] += np.float64(spectra.mz[peak]) * spectra.intensity[peak]
    return means


class _RawSpectra(NamedTuple):
    """As read, end to end."""

    offsets: Array
    mz: Array
    height: Array
    precursor_mz: Array
    charge: Array
    offset_da: Array  # to add to a spectrum's m/z values


class _Limits(NamedTuple):
    """The settings of `Peaks`, in a form that kernels take."""

    min_relative_intensity: float
    max_peaks: int
    merge_da: float
    precursor_window_da: float


@kernel
def _order(values: Array) -> Array:
    """The places that sort `values`, ties in their given order."""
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
def _clean(raw: _RawSpectra, limits: _Limits, out: Spectra, mz: Array, height: Array) -> None:
    """Fill the offsets and peaks of `out`. `mz` and `height` are scratch, longer than the longest spectrum."""
    min_relative, max_peaks, merge_da, window_da = limits
    written = 0
    for row in range(len(raw.precursor_mz)):
        found, top, precursor_mz = 0, 0.0, raw.precursor_mz[row]
        ceiling = precursor_mz * raw.charge[row] - window_da
        for peak in range(raw.offsets[row], raw.offsets[row + 1]):
            value = raw.mz[peak] + raw.offset_da[row]
            if 0 < value <= ceiling and abs(value - precursor_mz) >= window_da and raw.height[peak] > 0:
                mz[found], height[found] = value, raw.height[peak]
                top = max(top, raw.height[peak])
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
                out.mz[written], out.intensity[written] = mz[peak], height[peak] / top
                written += 1
        out.offsets[row + 1] = written
        _normalise(out.intensity[start:written], out.weight[start:written])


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
    raw_mz, height = (_read_only(pc.list_flatten(table[name]).to_numpy()) for name in ("mzs", "intensities"))
    raw = _RawSpectra(offsets_of(sizes), raw_mz, height, precursor_mz, charge, np.zeros(len(table)) + offset_da)
    limits = _Limits(*(getattr(peaks, name) for name in _Limits._fields))
    mz, intensity, weight = (np.empty(np.minimum(sizes, peaks.max_peaks).sum(), np.float32) for _ in range(3))
    out = Spectra(np.zeros_like(raw.offsets), mz, intensity, weight, precursor_mz, table["polarity"].to_numpy().copy())
    _clean(raw, limits, out, *np.empty((2, sizes.max(initial=0) + 1)))
    n_peaks = out.offsets[-1]
    return out._replace(mz=mz[:n_peaks], intensity=intensity[:n_peaks], weight=weight[:n_peaks])
