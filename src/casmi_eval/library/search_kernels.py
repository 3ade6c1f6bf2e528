"""Compiled spectral search.

The inverted index gives an upper bound of every library spectrum's similarity, with one table look-up and one
addition a posting. Spectra are then scored exactly, highest bounds first, until no bound can reach the top hits.
"""

from typing import NamedTuple

import numpy as np

from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import compiler

BLOCK_SPECTRA = 2**16  # A block's bounds fit the processor's cache, and its spectrum numbers 16 bits.
BINS_PER_DA = 256
BINS = 512 * BINS_PER_DA  # Masses wrap around at 512 Da. That only loosens a bound.
BLOCK_BINS = 4 * BINS  # Peaks and losses, for each polarity.
LEVELS = 255
BOUND_SCALE = 2**14
CHUNK = 32
MAX_PEAKS = 1024

# No kernel here allocates, so none needs to count references, which would cost more than scoring a pair does.
kernel = compiler(error_model="numpy", _nrt=False)


class Measure(NamedTuple):
    """How two spectra are compared."""

    tolerance_da: float
    cosine: bool  # or else entropy similarity
    shifted: bool  # whether peaks also match at the precursors' difference
    work: Array  # scratch: two rows, each twice as long as a spectrum can be


class Searched(NamedTuple):
    """The library as one search sees it."""

    spectra: Spectra
    groups: Array  # by spectrum; a group gives one hit at most
    hidden: Array  # the spectra that give none
    bin_starts: Array  # by block and bin, among the block's postings
    postings: Array
    block_starts: Array  # among the postings
    gains: Array  # the measure's `bound_table`


class Bounds(NamedTuple):
    """Scratch for the upper bounds of one query's similarities."""

    by_spectrum: Array
    by_chunk: Array  # the highest of each `CHUNK` spectra
    histogram: Array  # of `by_chunk`


def bound_table(cosine: bool) -> Array:
    """The most that a match of two peaks can add, by their levels."""
    value = (np.arange(LEVELS + 1).clip(1) / LEVELS) ** 2
    a, b = value[:, None], value[None, :]
    gain = a * b if cosine else ((a + b) * np.log2(a + b) - a * np.log2(a) - b * np.log2(b)) / 2
    return np.ceil(gain * BOUND_SCALE * 1.00001).astype(np.uint16)


@kernel
def _level(value: float) -> int:
    """A peak's share of its spectrum, rounded up to one of `LEVELS`."""
    return min(LEVELS, int(np.sqrt(value) * LEVELS) + 1)


@kernel
def _norm(spectra: Spectra, row: int) -> float:
    """The Euclidean length of one spectrum's intensities."""
    total = 0.0
    for peak in range(spectra.offsets[row], spectra.offsets[row + 1]):
        total += np.float64(spectra.intensity[peak]) ** 2
    return np.sqrt(total)


@kernel
def _bin(mass: float) -> int:
    """The bin of a mass in Da, before it wraps around."""
    return int(np.floor(mass * BINS_PER_DA))


@kernel
def index_block(spectra: Spectra, start: int, stop: int, bin_starts: Array, postings: Array) -> None:
    """Counting-sort a block's peaks and losses by mass. A posting is (cosine level, entropy level, spectrum)."""
    for fill in (False, True):
        for row in range(start, stop):
            base = 2 * BINS * (spectra.polarity[row] > 0)
            norm = _norm(spectra, row) if fill else 1.0
            for peak in range(spectra.offsets[row], spectra.offsets[row + 1]):
                mz = np.float64(spectra.mz[peak])
                bins = (base + _bin(mz) % BINS, base + BINS + _bin(spectra.precursor_mz[row] - mz) % BINS)
                if fill:
                    levels = _level(spectra.intensity[peak] / norm) << 8 | _level(np.float64(spectra.weight[peak]))
                    for slot in bins:
                        bin_starts[slot] -= 1
                        postings[bin_starts[slot]] = levels << 16 | (row - start)
                else:
                    for slot in bins:
                        bin_starts[slot] += 1
        if not fill:
            for slot in range(1, len(bin_starts)):
                bin_starts[slot] += bin_starts[slot - 1]


@kernel
def _entropy(first: Spectra, row: int, second: Spectra, other: int, measure: Measure) -> tuple[float, int]:
    """Match peaks in place, then those left over at the precursors' difference."""
    start, stop = first.offsets[row], first.offsets[row + 1]
    other_start, other_stop = second.offsets[other], second.offsets[other + 1]
    taken, other_taken = measure.work[0], measure.work[1]
    for peak in range(stop - start):
        taken[peak] = 0
    for peak in range(other_stop - other_start):
        other_taken[peak] = 0
    # Masses are compared in single precision, as ms_entropy does, so that both agree at the tolerance's very edge.
    origin, other_origin, reach = np.float32(0), np.float32(0), np.float32(measure.tolerance_da)
    score, matched = 0.0, 0
    for _ in range(2 if measure.shifted else 1):
        i, j = start, other_start
        while i < stop and j < other_stop:
            mass, other_mass = first.mz[i] - origin, second.mz[j] - other_origin
            behind, ahead = other_mass > mass + reach, other_mass < mass - reach
            if behind | ahead:
                i += behind
                j += ahead
            elif taken[i - start]:
                i += 1
            elif other_taken[j - other_start]:
                j += 1
            else:
                a, b = first.weight[i], second.weight[j]
                score += a * np.log2((a + b) / a) + b * np.log2((a + b) / b)
                taken[i - start] = other_taken[j - other_start] = 1
                matched += 1
                i += 1
                j += 1
        origin, other_origin = np.float32(first.precursor_mz[row]), np.float32(second.precursor_mz[other])
    return min(1.0, score / 2), matched


@kernel
def _cosine(first: Spectra, row: int, second: Spectra, other: int, measure: Measure) -> tuple[float, int]:
    """Take the matches, in place or shifted, greedily by the product of their intensities."""
    start, stop = first.offsets[row], first.offsets[row + 1]
    other_start, other_stop = second.offsets[other], second.offsets[other + 1]
    lefts, rights = measure.work[0], measure.work[1]
    pairs, shift, tolerance_da = 0, 0.0, measure.tolerance_da
    for _ in range(2 if measure.shifted else 1):
        i, j = start, other_start
        while i < stop and j < other_stop:
            gap = np.float64(first.mz[i]) - np.float64(second.mz[j]) - shift
            if abs(gap) <= tolerance_da:
                lefts[pairs], rights[pairs] = i, j
                pairs += 1
            i += gap <= tolerance_da
            j += gap >= -tolerance_da
        shift = first.precursor_mz[row] - second.precursor_mz[other]
    score, matched = 0.0, 0
    while pairs:
        best, product = 0, -1.0
        for pair in range(pairs):
            value = np.float64(first.intensity[lefts[pair]]) * second.intensity[rights[pair]]
            if value > product:
                best, product = pair, value
        score += product
        matched += 1
        i, j, remaining = lefts[best], rights[best], 0
        for pair in range(pairs):
            if lefts[pair] != i and rights[pair] != j:
                lefts[remaining], rights[remaining] = lefts[pair], rights[pair]
                remaining += 1
        pairs = remaining
    return (min(1.0, score / (_norm(first, row) * _norm(second, other))) if matched else 0.0), matched


@kernel
def _similarity(first: Spectra, row: int, second: Spectra, other: int, measure: Measure) -> tuple[float, int]:
    """Of `row` of `first` and `other` of `second`, with the number of matched peaks."""
    if measure.cosine:
        return _cosine(first, row, second, other, measure)
    return _entropy(first, row, second, other, measure)


@kernel
def score_pairs(
    first: Spectra, rows: Array, second: Spectra, others: Array, measure: Measure, scores: Array, matched: Array
) -> None:
    """Fill `scores` and `matched` for each of `rows` of `first`, paired with that of `others` of `second`."""
    for pair in range(len(rows)):
        scores[pair], matched[pair] = _similarity(first, rows[pair], second, others[pair], measure)


@kernel
def _add_postings(bounds: Array, postings: Array, gains: Array, level_shift: int) -> None:
    """Raise each posting's spectrum's bound by the gain of its level, which starts at bit `level_shift`."""
    for place in range(len(postings)):
        posting = postings[place]
        spectrum = np.uint16(posting)
        total = np.uint32(bounds[spectrum]) + np.uint32(gains[np.uint8(posting >> np.uint32(level_shift))])
        bounds[spectrum] = min(total, np.uint64(0xFFFF))


@kernel
def _fill_bounds(queries: Spectra, row: int, library: Searched, measure: Measure, bounds: Array) -> None:
    """For each spectrum of the library, the most that its similarity to this row of `queries` can be."""
    norm, cosine = _norm(queries, row), measure.cosine
    reach_da = measure.tolerance_da + 5e-4 + 3e-7 * queries.precursor_mz[row]  # covers single precision's rounding
    for block in range(len(library.bin_starts)):
        own_bounds = bounds[block * BLOCK_SPECTRA : (block + 1) * BLOCK_SPECTRA]
        for spectrum in range(len(own_bounds)):
            own_bounds[spectrum] = 0
        starts, postings = library.bin_starts[block], library.postings[library.block_starts[block] :]
        for peak in range(queries.offsets[row], queries.offsets[row + 1]):
            share = queries.intensity[peak] / norm if cosine else np.float64(queries.weight[peak])
            gains = library.gains[_level(share)]
            mass = np.float64(queries.mz[peak])
            for kind in range(2 if measure.shifted else 1):
                base = 2 * BINS * (queries.polarity[row] > 0) + kind * BINS
                low, high = _bin(mass - reach_da), _bin(mass + reach_da) + 1
                while low < high:  # Twice where the window wraps around.
                    width = min(high - low, BINS - low % BINS)
                    first = base + low % BINS
                    _add_postings(own_bounds, postings[starts[first] : starts[first + width]], gains, 16 + 8 * cosine)
                    low += width
                mass = queries.precursor_mz[row] - mass
    for spectrum in library.hidden:
        bounds[spectrum] = 0


@kernel
def _precedes(spectra: Spectra, first: int, second: int) -> bool:
    """An order by precursor and peaks, so that the order of the library's rows decides only between equal spectra."""
    if spectra.precursor_mz[first] != spectra.precursor_mz[second]:
        return bool(spectra.precursor_mz[first] < spectra.precursor_mz[second])
    start, other_start = spectra.offsets[first], spectra.offsets[second]
    size, other_size = spectra.offsets[first + 1] - start, spectra.offsets[second + 1] - other_start
    if size != other_size:
        return bool(size < other_size)
    for values in (spectra.mz, spectra.intensity):
        for peak in range(size):
            if values[start + peak] != values[other_start + peak]:
                return bool(values[start + peak] < values[other_start + peak])
    return first < second


@kernel
def _offer(hits: Array, scores: Array, library: Searched, spectrum: int, score: float) -> None:
    """Keep the best spectrum of the best groups, in order. Ties go to the lower group, then by `_precedes`."""
    groups = library.groups
    group, place = groups[spectrum], len(hits) - 1
    if score < scores[place] or (score == scores[place] and (hits[place] < 0 or group > groups[hits[place]])):
        return
    for slot in range(len(hits)):
        if hits[slot] < 0:
            place = slot
            break
        if groups[hits[slot]] == group:
            if score < scores[slot] or (score == scores[slot] and _precedes(library.spectra, hits[slot], spectrum)):
                return
            place = slot
            break
    while place and (score > scores[place - 1] or (score == scores[place - 1] and group < groups[hits[place - 1]])):
        hits[place], scores[place] = hits[place - 1], scores[place - 1]
        place -= 1
    hits[place], scores[place] = spectrum, score


@kernel
def _chunk_maxima(bounds: Array, maxima: Array, histogram: Array) -> None:
    """Fill the last two arrays of `Bounds` from the first."""
    for level in range(len(histogram)):
        histogram[level] = 0
    for chunk in range(len(maxima)):
        top = np.uint16(0)
        for place in range(CHUNK):
            top = max(top, bounds[np.uint64(chunk * CHUNK + place)])
        maxima[chunk] = top
        histogram[top >> 6] += 1


@kernel
def search_top(
    queries: Spectra,
    rows: Array,
    library: Searched,
    measure: Measure,
    floor: float,
    best: tuple[Array, Array],
    scratch: Bounds,
) -> None:
    """Fill `best`, which is hits (preset to -1) and scores (to 0), with the exact best matches of at least `floor`."""
    (hits, scores), (bounds, maxima, histogram) = best, scratch
    for query in range(len(rows)):
        row, own_hits, own_scores = rows[query], hits[query], scores[query]
        _fill_bounds(queries, row, library, measure, bounds)
        _chunk_maxima(bounds, maxima, histogram)
        needed = max(1, int(floor * BOUND_SCALE))
        wanted, level, passed, upper = len(own_hits), len(histogram), 0, 2**16
        while upper > needed:
            while level and passed < wanted:
                level -= 1
                passed += histogram[level]
            lower = level << 6
            for chunk in range(len(maxima)):
                if maxima[chunk] < max(lower, needed):
                    continue
                for spectrum in range(chunk * CHUNK, (chunk + 1) * CHUNK):
                    if max(lower, needed) <= bounds[spectrum] < upper:
                        score, _ = _similarity(queries, row, library.spectra, spectrum, measure)
                        if score >= floor:
                            _offer(own_hits, own_scores, library, spectrum, score)
                            needed = max(needed, int(own_scores[-1] * BOUND_SCALE))
            upper, wanted = lower, 2 * max(wanted, passed)
