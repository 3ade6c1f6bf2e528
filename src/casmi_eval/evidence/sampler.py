"""The library spectra that evidence models learn from, and the order in which they meet them."""

from collections.abc import Iterator

import numpy as np

from casmi_eval.library.conditions import FAMILIES
from casmi_eval.library.library import Library
from casmi_eval.support.arrays import Array, offsets_of

_MAX_PRECURSOR_ERROR_PPM = 3000  # Rounding passes; a wrong label or adduct does not.


def trainable_spectra(library: Library) -> Array:
    table = library.spectra
    is_exact = table["instrument"] != FAMILIES.index("unit resolution")
    is_mislabelled = table["precursor_error_ppm"].abs() > _MAX_PRECURSOR_ERROR_PPM
    return np.flatnonzero(is_exact & (table["n_peaks"] > 1) & ~is_mislabelled)


def thinned(library: Library, spectra: Array, most: int, rng: np.random.Generator) -> Array:
    """Taken evenly from all structures."""
    shuffled = rng.permutation(spectra)
    turn = library.spectra.iloc[shuffled].groupby("structure").cumcount().to_numpy()
    return np.sort(shuffled[np.argsort(turn, kind="stable")[:most]])


class Sampler:
    """Draws each structure equally often, however many spectra it has, as a few spectra of one of its sources."""

    def __init__(self, library: Library, spectra: Array, rng: np.random.Generator) -> None:
        source, structure = library.spectra["source"].cat.codes.to_numpy()[spectra], library.structure_of[spectra]
        order = np.lexsort((source, structure))
        self._spectra, self._rng = spectra[order], rng
        pairs, sizes = np.unique(structure.astype(np.int64) << 20 | source, return_counts=True)
        self.structures, sources = np.unique(pairs >> 20, return_counts=True)
        self._spectrum_starts, self._source_starts = offsets_of(sizes), offsets_of(sources)

    def batches(self, total: int, size: int, most_spectra: int) -> Iterator[tuple[Array, Array]]:
        """Structures, and a row of spectra for each; a row may repeat a spectrum."""
        rng, waiting = self._rng, np.zeros(0, np.int64)
        for _ in range(-(-total // size)):
            while len(waiting) < size:
                waiting = np.concatenate([waiting, rng.permutation(len(self.structures))])
            chosen, waiting = waiting[:size], waiting[size:]
            source = rng.integers(self._source_starts[chosen], self._source_starts[chosen + 1])[:, None]
            draws = rng.integers(self._spectrum_starts[source], self._spectrum_starts[source + 1], (size, most_spectra))
            distinct = np.arange(most_spectra) < rng.integers(1, most_spectra + 1, (size, 1))
            yield self.structures[chosen], self._spectra[np.where(distinct, draws, draws[:, :1])]
