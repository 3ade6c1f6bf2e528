"""Train a kind's models: one on all of the library, and one behind each fold's mask."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, repeat
from pathlib import Path

import numpy as np

from casmi_eval.evidence.kind import KindChoice, Model, open_kind
from casmi_eval.evidence.sampler import Sampler, thinned, trainable_spectra
from casmi_eval.evidence.trained_kind import SharedFeatures, StreamingKind, TrainedKind, Training
from casmi_eval.library.folds import N_FOLDS, Folds
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.queries.query_set import FULL_MODEL
from casmi_eval.search.masked import MaskedLibrary
from casmi_eval.support.arrays import Array, load_arrays, save_arrays
from casmi_eval.support.parallel import map_threads, progress

MIN_TRAINING_STRUCTURES = 200
MODELS = (FULL_MODEL, *range(N_FOLDS))
_EXAMPLES_AT_ONCE = 256


def model_folder(folder: Path, model: int) -> Path:
    return folder / ("full" if model == FULL_MODEL else f"fold{model}")


def load_models(folder: Path) -> dict[int, Model]:
    """Those that were trained: none from a small library, and only the full one in a frozen model."""
    models: dict[int, Model] = {model: load_arrays(model_folder(folder, model)) for model in MODELS}
    return {model: arrays for model, arrays in models.items() if arrays}


def _train_apart(
    kind: TrainedKind, library: Library, folds: Folds, spectra: Array, seed: int, threads: int
) -> Iterator[Model | None]:
    shared = SharedFeatures(kind, library, spectra, threads)

    def train(model: int) -> Model | None:
        is_seen = folds.seen_by(model)
        view = MaskedLibrary(library, np.flatnonzero(~is_seen), np.flatnonzero(folds.key_fold == model))
        rng = np.random.default_rng([seed, MODELS.index(model)])
        sampler = Sampler(library, spectra[is_seen[spectra]], rng)
        return kind.train(Training(view, sampler, shared, rng)) if len(sampler.structures) else None

    return map_threads(train, MODELS, threads, "Training evidence models")


def _train_together(
    kind: StreamingKind, library: Library, folds: Folds, spectra: Array, seed: int, threads: int
) -> Iterator[Model | None]:
    sampler = Sampler(library, spectra, np.random.default_rng(seed))
    total = min(kind.max_examples, kind.epochs * len(sampler.structures))
    learners = {model: kind.learner(np.random.default_rng([seed, MODELS.index(model)])) for model in MODELS}

    def prepare(batch: tuple[Array, Array]) -> list[list[object]]:
        """For each model, the examples that it may see."""
        structures, numbers = batch
        examples = [
            kind.example(library.descriptors.take(row), library.index.spectra.take(own), library.conditions_of(own))
            for row, own in zip(library.descriptor_of[structures, None], numbers, strict=True)
        ]
        return [list(compress(examples, np.all(folds.seen_by(model, numbers), 1).tolist())) for model in MODELS]

    def learn(model: int, examples: list[object], share_done: float) -> None:
        learners[model].learn(examples, share_done)

    n_batches = -(-total // _EXAMPLES_AT_ONCE)
    batches = map(prepare, sampler.batches(total, _EXAMPLES_AT_ONCE, kind.spectra_an_example))
    with ThreadPoolExecutor(threads) as pool:
        for number, by_model in enumerate(progress(batches, "Training evidence models", n_batches)):
            list(pool.map(learn, MODELS, by_model, repeat(number / n_batches)))
    return (learner.model() for learner in learners.values())


def train_kind(
    out: Path,
    *,
    choice: KindChoice,
    sources: LibraryFolders,
    folds: Path,
    seed: int,
    threads: int = 1,
) -> None:
    """The step of every trained kind's rule, `train_<name>`. Each model takes one thread, so that it repeats."""
    opened, library = open_kind(choice), sources.open_library()
    assert isinstance(opened, TrainedKind | StreamingKind)
    fold_table, spectra = Folds(folds, library), trainable_spectra(library)
    if opened.max_training_spectra:
        spectra = thinned(library, spectra, opened.max_training_spectra, np.random.default_rng(seed))
    if len(np.unique(library.structure_of[spectra])) < MIN_TRAINING_STRUCTURES:
        return
    if isinstance(opened, StreamingKind):
        trained = _train_together(opened, library, fold_table, spectra, seed, threads)
    else:
        trained = _train_apart(opened, library, fold_table, spectra, seed, threads)
    for model, arrays in zip(MODELS, trained, strict=True):
        seen = np.unique(library.structure_of[spectra[fold_table.seen_by(model, spectra)]]).astype(np.int64)
        if arrays and len(seen):
            save_arrays(model_folder(out, model), [{**arrays, "seen_structures": seen}])
