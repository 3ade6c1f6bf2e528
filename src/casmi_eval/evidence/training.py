"""Train a kind's models: one on all of the library, and one behind each fold's mask."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from casmi_eval.evidence.kind import KindChoice, Model, open_kind
from casmi_eval.evidence.trained_kind import LearningKind, SharedWork, Size, Training
from casmi_eval.library.conditions import FAMILIES
from casmi_eval.library.folds import N_FOLDS, Folds
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.queries.query_set import FULL_MODEL
from casmi_eval.support.arrays import Array, load_arrays, save_arrays
from casmi_eval.support.draws import Draws
from casmi_eval.support.parallel import map_threads, progress

MIN_TRAINING_STRUCTURES = 200
MODELS = (FULL_MODEL, *range(N_FOLDS))
_SIZE = "trained_size"
_MAX_PRECURSOR_ERROR_PPM = 3000  # Rounding passes; a wrong label or adduct does not.


def model_folder(folder: Path, model: int) -> Path:
    return folder / ("full" if model == FULL_MODEL else f"fold{model}")


def load_models(folder: Path) -> dict[int, Model]:
    """Load the models that were trained: none from a small library, and only the full one in a frozen model."""
    models: dict[int, Model] = {model: load_arrays(model_folder(folder, model)) for model in MODELS}
    return {model: arrays for model, arrays in models.items() if arrays}


def trainable_spectra(library: Library) -> Array:
    table = library.spectra
    is_exact = table["instrument"] != FAMILIES.index("unit resolution")
    is_mislabelled = table["precursor_error_ppm"].abs() > _MAX_PRECURSOR_ERROR_PPM
    return np.flatnonzero(is_exact & (table["n_peaks"] > 1) & ~is_mislabelled)


def thinned(library: Library, spectra: Array, most: int, draws: Draws) -> Array:
    """Keep at most `most` of the spectra, taken evenly from all structures."""
    shuffled = spectra[draws.order(library.spectrum_hashes[spectra])]
    turn = library.spectra.iloc[shuffled].groupby("structure").cumcount().to_numpy()
    return np.sort(shuffled[np.argsort(turn, kind="stable")[:most]])


def _in_turns(lessons: dict[int, Iterator[Model]], threads: int) -> Iterator[dict[int, Model]]:
    """Let each model learn up to its next yield, and yield those that did, until all have ended."""
    while lessons:
        learned = map_threads(lambda own: next(own, None), lessons.values(), threads, "Training evidence models")
        models = {model: arrays for model, arrays in zip(lessons, learned, strict=True) if arrays is not None}
        lessons = {model: lessons[model] for model in models}
        yield models


def _record_of(training: Training) -> Model:
    size = {_SIZE: np.array(Size(training.n_examples, training.width))} if training.width else {}
    return {"seen_structures": training.structures, **size}


def size_of(model: Model) -> Size | None:
    """None for a model that is no network."""
    return Size(*model[_SIZE].tolist()) if _SIZE in model else None


def train_folds(
    kind: LearningKind, library: Library, folds: Folds, spectra: Array, size: Size, seed: int, threads: int
) -> dict[int, Model]:
    """Train each of `MODELS` behind its mask, on one thread so that it repeats. Each records the structures it saw."""
    shared, trainings = SharedWork(kind, library, spectra, size, Draws(seed).about("examples"), threads), {}
    for model in MODELS:
        is_seen, hidden_structures = folds.seen_by(model), np.flatnonzero(folds.key_fold == model)
        if is_seen[spectra].any():
            trainings[model] = Training(shared, is_seen, hidden_structures, Draws(seed).about("model", model))
    turns = _in_turns({model: kind.train(training) for model, training in trainings.items()}, threads)
    trained: dict[int, Model] = {}
    for models in progress(turns, "Training evidence models", max(1, shared.n_batches)):
        trained |= models
    return {model: {**arrays, **_record_of(trainings[model])} for model, arrays in trained.items()}


def train_kind(
    out: Path,
    *,
    choice: KindChoice,
    sources: LibraryFolders,
    folds: Path,
    seed: int,
    examples: int | None = None,
    width: int | None = None,
    threads: int = 1,
) -> None:
    """The step of every trained kind's rule, `train_<name>`."""
    opened, library = open_kind(choice), sources.open_library()
    assert isinstance(opened, LearningKind)
    spectra = trainable_spectra(library)
    n_structures = len(np.unique(library.structure_of[spectra]))
    if n_structures < MIN_TRAINING_STRUCTURES:
        return
    size = opened.size_for(n_structures, examples, width)
    if most_spectra := opened.most_spectra(size):
        spectra = thinned(library, spectra, max(most_spectra, n_structures), Draws(seed).about("thinning"))
    for model, arrays in train_folds(opened, library, Folds(folds, library), spectra, size, seed, threads).items():
        save_arrays(model_folder(out, model), [arrays])
