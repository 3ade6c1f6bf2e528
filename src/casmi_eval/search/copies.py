"""Library spectra that are a query spectrum again, whatever their label."""

import numpy as np

from casmi_eval.library.inverted_index import NOTHING_HIDDEN, InvertedIndex, pair_similarities
from casmi_eval.library.peaks import Spectra
from casmi_eval.search.masked import FIXED_SEARCH
from casmi_eval.settings import Search
from casmi_eval.support.arrays import Array

NEAR_COPY_SIMILARITY = 0.98
# Independent measurements of a few peaks often agree, so a simple spectrum must repeat its very digits.
RICH_PEAKS = 5
_SAME_DIGITS = Search(similarity="entropy", tolerance_da=0.0002)
_SAME_DIGITS_SIMILARITY = 0.9999
_SAME_PRECURSOR_DA = 0.02
_TELLING_PEAKS = 3  # Fewer can agree in all their digits by chance.


def _most_alike(index: InvertedIndex, queries: Spectra, row: int, hidden: Array) -> Array:
    top, rows = 32, np.array([row])
    while True:
        (hits,), _ = index.top_hits(
            queries, rows, FIXED_SEARCH, top, shifted=False, hidden=hidden, floor=NEAR_COPY_SIMILARITY
        )
        if hits[-1] < 0:
            break
        top *= 8
    return hits[hits >= 0]


def _has_same_digits(index: InvertedIndex, queries: Spectra, row: int, hits: Array) -> Array:
    similarity, _ = pair_similarities(queries, np.full(len(hits), row), index.spectra, hits, _SAME_DIGITS)
    same_precursor = np.abs(index.spectra.precursor_mz[hits] - queries.precursor_mz[row]) <= _SAME_PRECURSOR_DA
    return (similarity >= _SAME_DIGITS_SIMILARITY) & same_precursor


def find_copies(index: InvertedIndex, queries: Spectra, row: int, hidden: Array = NOTHING_HIDDEN) -> Array:
    hits = _most_alike(index, queries, row, hidden)
    rich = pair_similarities(queries, np.full(len(hits), row), index.spectra, hits, FIXED_SEARCH)[1] >= RICH_PEAKS
    return np.sort(hits[rich | _has_same_digits(index, queries, row, hits)])


def find_repeats(index: InvertedIndex, queries: Spectra, row: int, hidden: Array) -> Array:
    """The copies that repeat its very digits. Filters make independent measurements alike, but not as alike as that."""
    if queries.offsets[row + 1] - queries.offsets[row] < _TELLING_PEAKS:
        return np.zeros(0, np.int64)
    hits = _most_alike(index, queries, row, hidden)
    return np.sort(hits[_has_same_digits(index, queries, row, hits)])
