"""The library spectra that evidence models learn from, and the record of what each model saw."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from casmi_eval.arrays import Array, offsets_of, save_arrays
from casmi_eval.parallel import map_threads
from casmi_eval.retrieval.folds import N_FOLDS, Folds
from casmi_eval.retrieval.instruments import FAMILIES
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.queries import FULL_MODEL

MIN_TRAINING_STRUCTURES = 200
MODELS = (FULL_MODEL, *range(N_FOLDS))
_MAX_PRECURSOR_ERROR_PPM = 3000  # Rounding passes; a wrong label or adduct does not.


def model_folder(folder: Path, model: int) -> Path:
    return folder / ("full" if model == FULL_MODEL else f"fold{model}")


def trainable_spectra(library: Library) -> Array:
    table = library.spectra
    exact = table["instrument"] != FAMILIES.index("unit resolution")
    return np.flatnonzero(
        exact & (table["n_peaks"] > 1) & ~(table["precursor_error_ppm"].abs() > _MAX_PRECURSOR_ERROR_PPM)
    )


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


def train_models(
    out: Path,
    library: Library,
    folds: Folds,
    spectra: Array,
    train: Callable[[Sampler, np.random.Generator], dict[str, Array]],
    seed: int,
    threads: int,
    label: str,
) -> None:
    """Train the full model and one for each fold, a thread each. A library that is too small gives none."""
    n_structures = len(np.unique(library.structure_of[spectra]))
    (out / "training.json").write_text(json.dumps({"n_structures": n_structures, "n_spectra": len(spectra)}))

    def one(model: int) -> None:
        rng = np.random.default_rng([seed, model - FULL_MODEL])
        sampler = Sampler(library, spectra[folds.seen_by(model, spectra)], rng)
        if len(sampler.structures):
            save_arrays(model_folder(out, model), [train(sampler, rng) | {"seen_structures": sampler.structures}])

    if n_structures >= MIN_TRAINING_STRUCTURES:
        list(map_threads(one, MODELS, threads, label))
