"""Kinds of evidence that learn from the library: one model on all of it, and one behind each fold's mask."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np

from casmi_eval.arrays import Array, expand_ranges, load_arrays, offsets_of, save_arrays
from casmi_eval.evidence.kind import Kind, Model, open_kind
from casmi_eval.evidence.sampler import Sampler, thinned, trainable_spectra
from casmi_eval.parallel import map_threads
from casmi_eval.retrieval.conditions import Conditions
from casmi_eval.retrieval.folds import N_FOLDS, Folds
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.masked import MaskedLibrary
from casmi_eval.retrieval.peaks import Spectra
from casmi_eval.retrieval.queries import FULL_MODEL
from casmi_eval.settings import Search
from casmi_eval.steps import Resources

MIN_TRAINING_STRUCTURES = 200
MODELS = (FULL_MODEL, *range(N_FOLDS))
_SPECTRA_AT_ONCE = 5000
# For each spectrum the start of its features, then all features' codes and values.
Features = tuple[Array, Array, Array]


class SharedFeatures:
    """Each training spectrum's features, computed once for all six models."""

    def __init__(self, kind: "TrainedKind", library: Library, spectra: Array, threads: int) -> None:
        def compute(rows: Array) -> Features:
            formulas = library.descriptors.formulas[library.descriptor_of[library.structure_of[rows]]]
            return kind.features(library.index.spectra.take(rows), library.conditions_of(rows), formulas)

        blocks = np.array_split(spectra, len(spectra) // _SPECTRA_AT_ONCE + 1)
        starts, codes, values = zip(*map_threads(compute, blocks, threads, "Preparing to train"), strict=True)
        self._spectra = spectra
        self._starts = offsets_of(np.concatenate([np.diff(block) for block in starts]))
        self._codes, self._values = np.concatenate(codes), np.concatenate(values)

    def of(self, spectra: Array) -> Features:
        places = self._spectra.searchsorted(spectra)
        if (self._spectra.take(places, mode="clip") != spectra).any():
            raise LookupError("only the spectra of `batches` have features")
        starts, stops = self._starts[places], self._starts[places + 1]
        entries, _ = expand_ranges(starts, stops)
        return offsets_of(stops - starts), self._codes[entries], self._values[entries]


class Training:
    """All that one model may learn from."""

    def __init__(
        self, library: MaskedLibrary, sampler: Sampler, shared: SharedFeatures, rng: np.random.Generator
    ) -> None:
        self.library, self.rng = library, rng
        self.n_structures = len(sampler.structures)
        self._sampler, self._shared = sampler, shared

    def batches(self, total: int, size: int, most_spectra: int) -> Iterator[tuple[Array, Array]]:
        """Structures, each drawn equally often, and for each a row of one source's spectra, which may repeat."""
        return self._sampler.batches(total, size, most_spectra)

    def features(self, spectra: Array) -> Features:
        return self._shared.of(self.library.visible(spectra))


class TrainedKind(Kind):
    """A model is named arrays, so that it is saved and loaded without running any code."""

    training_summary: ClassVar[str] = "Train the evidence models."
    training_resources: ClassVar[Resources] = Resources(2000, per_library_mb=0.8, threads="half", minutes=480)
    max_training_spectra: ClassVar[int | None] = None

    def features(self, spectra: Spectra, conditions: Conditions, formulas: Array) -> Features:
        """What `Training.features` gives. A spectrum's must depend on it and its own formula alone."""
        return np.zeros(len(formulas) + 1, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)

    @abstractmethod
    def train(self, training: Training) -> Model: ...


def model_folder(folder: Path, model: int) -> Path:
    return folder / ("full" if model == FULL_MODEL else f"fold{model}")


def load_models(folder: Path) -> dict[int, Model]:
    """Those that were trained: none from a small library, and only the full one in a frozen model."""
    models: dict[int, Model] = {model: load_arrays(model_folder(folder, model)) for model in MODELS}
    return {model: arrays for model, arrays in models.items() if arrays}


def train_kind(
    out: Path,
    *,
    name: str,
    kind: str,
    version: int,
    catalog: Path,
    index: Path,
    folds: Path,
    search: Search,
    seed: int,
    threads: int = 1,
) -> None:
    """The step of every trained kind's rule, `train_<name>`. Each model takes one thread, so that it repeats."""
    opened, library = open_kind(name, kind, search, version), Library(catalog, index)
    assert isinstance(opened, TrainedKind)
    fold_table, spectra = Folds(folds, library), trainable_spectra(library)
    if opened.max_training_spectra:
        spectra = thinned(library, spectra, opened.max_training_spectra, np.random.default_rng(seed))
    if len(np.unique(library.structure_of[spectra])) < MIN_TRAINING_STRUCTURES:
        return
    shared = SharedFeatures(opened, library, spectra, threads)

    def train(model: int) -> None:
        is_seen = fold_table.seen_by(model)
        view = MaskedLibrary(library, np.flatnonzero(~is_seen), np.flatnonzero(fold_table.key_fold == model))
        rng = np.random.default_rng([seed, MODELS.index(model)])
        sampler = Sampler(library, spectra[is_seen[spectra]], rng)
        if len(sampler.structures):
            trained = opened.train(Training(view, sampler, shared, rng))
            save_arrays(model_folder(out, model), [{**trained, "seen_structures": sampler.structures}])

    list(map_threads(train, MODELS, threads, f"Training {name} models"))
