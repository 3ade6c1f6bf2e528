"""Kinds of evidence that learn from the library, and all that one of their models may learn from."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.kind import Kind, Model
from casmi_eval.evidence.sampler import Sampler
from casmi_eval.library.conditions import Conditions
from casmi_eval.library.library import Library
from casmi_eval.library.peaks import Spectra
from casmi_eval.search.masked import MaskedLibrary
from casmi_eval.support.arrays import Array, expand_ranges, offsets_of
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.steps import Resources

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


class LearningKind(Kind):
    """A model is named arrays, so that it is saved and loaded without running any code."""

    training_summary: ClassVar[str] = "Train the evidence models."
    training_resources: ClassVar[Resources] = Resources(2000, per_library_mb=0.8, threads="half", minutes=480)
    max_training_spectra: ClassVar[int | None] = None


class TrainedKind(LearningKind):
    """One that trains each model by itself."""

    def features(self, spectra: Spectra, conditions: Conditions, formulas: Array) -> Features:
        """What `Training.features` gives. A spectrum's must depend on it and its own formula alone."""
        return np.zeros(len(formulas) + 1, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)

    @abstractmethod
    def train(self, training: Training) -> Model: ...


class Learner(Protocol):
    def learn(self, examples: Sequence[Any], share_done: float) -> None: ...

    def model(self) -> Model: ...


class StreamingKind(LearningKind):
    """One that learns an example at a time. Each is prepared once, for all the models that may see it."""

    epochs: ClassVar[int]
    max_examples: ClassVar[int]
    spectra_an_example: ClassVar[int]

    @abstractmethod
    def example(self, structure: Descriptors, spectra: Spectra, conditions: Conditions) -> object:
        """Of one structure and some of its spectra. It must keep nothing between calls."""

    @abstractmethod
    def learner(self, rng: np.random.Generator) -> Learner: ...
