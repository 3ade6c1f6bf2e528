"""Kinds of evidence that learn from the library, and all that one of their models may learn from."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from threading import Lock
from typing import Any, ClassVar

import numpy as np

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.kind import Kind, Model
from casmi_eval.library.conditions import Conditions
from casmi_eval.library.library import Library
from casmi_eval.library.peaks import Spectra
from casmi_eval.search.masked import MaskedLibrary
from casmi_eval.support.arrays import Array, expand_ranges, offsets_of
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.steps import Resources

_SPECTRA_AT_ONCE, _EXAMPLES_AT_ONCE = 5000, 256
# For each spectrum the start of its features, then all features' codes and values.
Features = tuple[Array, Array, Array]


class LearningKind(Kind):
    """A kind with a model. A model is named arrays, so that it is saved and loaded without running any code."""

    training_resources: ClassVar[Resources] = Resources(2000, per_library_mb=0.8, threads="half", minutes=480)
    max_training_spectra: ClassVar[int | None] = None
    # The extent of `Training.examples`, for a kind that reads them.
    epochs: ClassVar[int] = 0
    max_examples: ClassVar[int] = 0
    spectra_an_example: ClassVar[int] = 1

    @abstractmethod
    def train(self, training: "Training") -> Iterator[Model]:
        """Learn one fold's model, and yield it as it stands. The last one is kept.

        The folds take turns at each yield, so one after each batch of `training.examples` keeps few of those in memory.
        """

    def features(self, spectra: Spectra, conditions: Conditions, formulas: Array) -> Features:
        """Compute what `Training.features` gives. A spectrum's must depend on it and its own formula alone."""
        raise NotImplementedError

    def example(self, structure: Descriptors, spectra: Spectra, conditions: Conditions) -> object:
        """Make one of `Training.examples`, of a structure and some of its spectra. Keep nothing between calls."""
        raise NotImplementedError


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


class SharedWork:
    """What is slow to prepare, made for all of a kind's models when the first one asks for it."""

    def __init__(self, kind: LearningKind, library: Library, spectra: Array, seed: int, threads: int) -> None:
        self.library, self.spectra = library, spectra
        self._kind, self._threads, self._lock = kind, threads, Lock()
        sampler = Sampler(library, spectra, np.random.default_rng(seed))
        n_examples = min(kind.max_examples, kind.epochs * len(sampler.structures))
        self.n_batches = -(-n_examples // _EXAMPLES_AT_ONCE)
        self._draws = sampler.batches(n_examples, _EXAMPLES_AT_ONCE, kind.spectra_an_example)
        self.unread: list[deque[tuple[list[Any], Array]]] = []  # for each model, the batches that it has yet to read

    @cached_property
    def _features(self) -> Features:
        library = self.library

        def compute(rows: Array) -> Features:
            formulas = library.descriptors.formulas[library.descriptor_of[library.structure_of[rows]]]
            return self._kind.features(library.index.spectra.take(rows), library.conditions_of(rows), formulas)

        blocks = np.array_split(self.spectra, len(self.spectra) // _SPECTRA_AT_ONCE + 1)
        starts, codes, values = zip(*map_threads(compute, blocks, self._threads, "Preparing to train"), strict=True)
        sizes = np.concatenate([np.diff(block) for block in starts])
        return offsets_of(sizes), np.concatenate(codes), np.concatenate(values)

    def features(self, spectra: Array) -> Features:
        with self._lock:
            all_starts, codes, values = self._features
        places = self.spectra.searchsorted(spectra)
        if (self.spectra.take(places, mode="clip") != spectra).any():
            raise LookupError("only the spectra of `batches` have features")
        starts, stops = all_starts[places], all_starts[places + 1]
        entries, _ = expand_ranges(starts, stops)
        return offsets_of(stops - starts), codes[entries], values[entries]

    def _example(self, structure: int, spectra: Array) -> object:
        library = self.library
        described = library.descriptors.take(library.descriptor_of[[structure]])
        return self._kind.example(described, library.index.spectra.take(spectra), library.conditions_of(spectra))

    def next_batch(self, unread: deque[tuple[list[Any], Array]]) -> tuple[list[Any], Array]:
        """Take the next examples, and each one's row of spectra, from one model's queue. If it is empty, fill all."""
        with self._lock:
            if not unread:
                structures, spectra = next(self._draws)
                examples = list(map(self._example, structures, spectra))
                for queue in self.unread:
                    queue.append((examples, spectra))
            return unread.popleft()


class Training:
    """All that one model may learn from: the spectra that `is_seen` marks, of the structures that are not hidden."""

    def __init__(self, shared: SharedWork, is_seen: Array, hidden_structures: Array, rng: np.random.Generator) -> None:
        self.library = MaskedLibrary(shared.library, np.flatnonzero(~is_seen), hidden_structures)
        self.rng, self._shared, self._is_seen = rng, shared, is_seen
        self._sampler = Sampler(shared.library, shared.spectra[is_seen[shared.spectra]], rng)
        self.structures = self._sampler.structures
        self._unread: deque[tuple[list[Any], Array]] = deque()
        shared.unread.append(self._unread)

    def batches(self, total: int, size: int, most_spectra: int) -> Iterator[tuple[Array, Array]]:
        """Draw structures, each equally often, and for each a row of one source's spectra, which may repeat."""
        return self._sampler.batches(total, size, most_spectra)

    def features(self, spectra: Array) -> Features:
        return self._shared.features(self.library.visible(spectra))

    def examples(self) -> Iterator[tuple[list[Any], float]]:
        """Yield each batch of the kind's examples, less those hidden from this model, and the share that is done."""
        for number in range(self._shared.n_batches):
            examples, spectra = self._shared.next_batch(self._unread)
            is_visible = np.all(self._is_seen[spectra], axis=1).tolist()
            yield list(compress(examples, is_visible)), number / self._shared.n_batches
