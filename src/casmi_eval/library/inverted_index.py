"""Search an inverted index of cleaned spectra."""

from pathlib import Path

import numpy as np

from casmi_eval.library import search_kernels as kernels
from casmi_eval.library.peaks import Spectra
from casmi_eval.settings import Search
from casmi_eval.support.arrays import Array, load_arrays, offsets_of, save_arrays
from casmi_eval.support.parallel import map_threads

NOTHING_HIDDEN = np.zeros(0, np.int64)
_BOUND_TABLES = {"entropy": kernels.bound_table(cosine=False), "cosine": kernels.bound_table(cosine=True)}


def spectra_arrays(spectra: Spectra) -> dict[str, Array]:
    """The form in which batches of spectra are stored end to end."""
    arrays = spectra._asdict()
    return {"n_peaks": np.diff(arrays.pop("offsets")).astype(np.int32), **arrays}


def load_spectra(folder: Path) -> Spectra:
    arrays = load_arrays(folder)
    return Spectra(offsets_of(arrays["n_peaks"]), *(arrays[name] for name in Spectra._fields[1:]))


def write_postings(folder: Path, threads: int = 1) -> None:
    """Invert the spectra stored in `folder`, a block at a time."""
    spectra = load_spectra(folder)
    total = len(spectra.polarity)

    def invert(start: int) -> dict[str, Array]:
        stop = min(total, start + kernels.BLOCK_SPECTRA)
        bin_starts = np.zeros((1, kernels.BLOCK_BINS + 1), np.uint32)
        postings = np.empty(2 * (spectra.offsets[stop] - spectra.offsets[start]), np.uint32)
        kernels.index_block(spectra, start, stop, bin_starts[0], postings)
        return {"bin_starts": bin_starts, "postings": postings}

    save_arrays(folder, map_threads(invert, range(0, total, kernels.BLOCK_SPECTRA), threads, "Indexing"))


def _measure(search: Search, *, shifted: bool) -> kernels.Measure:
    work = np.empty((2, 2 * kernels.MAX_PEAKS), np.int64)
    return kernels.Measure(search.tolerance_da, search.similarity == "cosine", shifted, work)


def pair_similarities(
    first: Spectra, rows: Array, second: Spectra, others: Array, search: Search, *, shifted: bool = False
) -> tuple[Array, Array]:
    """The similarity and the number of matched peaks of each pair of spectra."""
    scores, matched = np.zeros(len(rows)), np.zeros(len(rows), np.int64)
    measure = _measure(search, shifted=shifted)
    kernels.score_pairs(first, rows.astype(np.int64), second, others.astype(np.int64), measure, scores, matched)
    return scores, matched


class InvertedIndex:
    """The spectra and postings stored in a folder, memory-mapped."""

    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder)
        self.spectra = load_spectra(folder)
        self.n_spectra = len(self.spectra.polarity)
        self.n_peaks = arrays["n_peaks"]
        self._each_alone = np.arange(self.n_spectra, dtype=np.int32)
        self._postings = (arrays["bin_starts"], arrays["postings"], offsets_of(arrays["bin_starts"][:, -1]))

    def top_hits(
        self,
        queries: Spectra,
        rows: Array,
        search: Search,
        top: int,
        *,
        shifted: bool,
        hidden: Array = NOTHING_HIDDEN,
        groups: Array | None = None,
        floor: float = 0.0,
    ) -> tuple[Array, Array]:
        """For each of `rows`, the best spectrum of its `top` best groups, and their scores; -1 fills the rest.

        Only spectra of the query's polarity are searched. Without `groups`, each spectrum is its own.
        """
        hits, scores = np.full((len(rows), top), -1, np.int64), np.zeros((len(rows), top))
        n_chunks = -(-self.n_spectra // kernels.CHUNK)
        scratch = kernels.Bounds(
            np.empty(n_chunks * kernels.CHUNK, np.uint16), np.empty(n_chunks, np.uint16), np.empty(1024, np.int64)
        )
        groups, gains = self._each_alone if groups is None else groups, _BOUND_TABLES[search.similarity]
        library = kernels.Searched(self.spectra, groups, hidden.astype(np.int64), *self._postings, gains)
        measure = _measure(search, shifted=shifted)
        kernels.search_top(queries, rows.astype(np.int64), library, measure, floor, (hits, scores), scratch)
        return hits, scores
