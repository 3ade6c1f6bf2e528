"""Kinds of evidence that learn from the library, and all that one of their models may learn from."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import compress, count
from threading import Lock
from typing import Any, ClassVar, NamedTuple

import numpy as np

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.kind import Kind, Model
from casmi_eval.library.conditions import Conditions
from casmi_eval.library.library import Library
from casmi_eval.library.peaks import Spectra
from casmi_eval.search.masked import MaskedLibrary
from casmi_eval.support.arrays import Array, expand_ranges, offsets_of
from casmi_eval.support.draws import Draws, paired, rounded_up
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.steps import Resources

_SPECTRA_AT_ONCE, _EXAMPLES_AT_ONCE = 5000, 256
# For each spectrum the start of its features, then all features' codes and values.
Features = tuple[Array, Array, Array]


class Size(NamedTuple):
    """Of the model that sees the whole library. A fold's model gets its share of the examples."""

    examples: int
    width: int


class LearningKind(Kind):
    """A kind with a model. A model is named arrays, so that it is saved and loaded without running any code."""

    training_resources: ClassVar[Resources] = Resources(2000, per_library_mb=0.8, threads="half", minutes=480)
    # The usual size of a kind that has a network.
    epochs: ClassVar[int] = 0  # examples of each structure
    widths: ClassVar[Mapping[int, int]] = {0: 0}  # by the fewest structures that each is used for
    spectra_an_example: ClassVar[int] = 1

    def size_for(self, n_structures: int, examples: int | None = None, width: int | None = None) -> Size:
        """The size that is asked for, or else the usual one for a library of this many structures."""
        usual_width = self.widths[max(least for least in self.widths if least <= n_structures)]
        return Size(examples or self.epochs * n_structures, width or usual_width)

    def most_spectra(self, size: Size) -> int | None:
        """How many spectra it may learn from, if it keeps something of each in memory."""
        return None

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
    """Draws each structure equally often, however many spectra it has, as a few spectra of one of its sources.

    A structure's hash gives it a moment in each epoch, and a batch is a span of time. So batches vary a little in
    size, and a structure that comes or goes changes only the batches that it is in.
    """

    def __init__(self, library: Library, spectra: Array, draws: Draws) -> None:
        source, structure = library.spectra["source"].cat.codes.to_numpy()[spectra], library.structure_of[spectra]
        order = np.lexsort((library.spectrum_hashes[spectra], source, structure))
        self._spectra, self._draws = spectra[order], draws
        pairs, self._n_spectra = np.unique(structure.astype(np.int64) << 20 | source, return_counts=True)
        self.structures, self._n_sources = np.unique(pairs >> 20, return_counts=True)
        self._spectrum_starts, self._source_starts = offsets_of(self._n_spectra), offsets_of(self._n_sources)
        self._hashes = library.structure_hashes[self.structures]

    def _spectra_for(self, chosen: Array, most_spectra: int, draws: Draws) -> Array:
        hashes = self._hashes[chosen]
        source = self._source_starts[chosen] + draws.about("source").below(hashes, self._n_sources[chosen])
        slots = paired(hashes[:, None], np.arange(most_spectra))
        places = self._spectrum_starts[source, None] + draws.about("spectra").below(
            slots, self._n_spectra[source, None]
        )
        is_distinct = np.arange(most_spectra) <= draws.about("count").below(hashes, most_spectra)[:, None]
        return self._spectra[np.where(is_distinct, places, places[:, :1])]

    def survey(self, most: int) -> tuple[Array, Array]:
        """Up to `most` structures, and one spectrum of each."""
        draws = self._draws.about("survey")
        chosen = draws.order(self._hashes)[:most]
        return self.structures[chosen], self._spectra_for(chosen, 1, draws)[:, 0]

    def _batches_an_epoch(self, size: int) -> float:
        return rounded_up(len(self.structures)) / size

    def n_batches(self, total: int, size: int) -> int:
        n_epochs = total / len(self.structures)
        return int(np.ceil(n_epochs * self._batches_an_epoch(size)))

    def batches(self, total: int, size: int, most_spectra: int) -> Iterator[tuple[Array, Array]]:
        """Structures, and a row of spectra for each; a row may repeat a spectrum."""
        batch, chosen = np.zeros((2, 0), np.int64)
        spectra, epochs = np.zeros((0, most_spectra), np.int64), count()
        for number in range(self.n_batches(total, size)):
            while not len(batch) or batch[-1] <= number:
                epoch = next(epochs)
                draws = self._draws.about("epoch", epoch)
                moments = epoch + draws.uniform(self._hashes)
                order = np.argsort(moments)
                batch = np.concatenate([batch, (moments[order] * self._batches_an_epoch(size)).astype(np.int64)])
                chosen = np.concatenate([chosen, order])
                spectra = np.concatenate([spectra, self._spectra_for(order, most_spectra, draws)])
            stop = max(1, int(batch.searchsorted(number, "right")))  # No batch is empty, however small `size` is.
            yield self.structures[chosen[:stop]], spectra[:stop]
            batch, chosen, spectra = batch[stop:], chosen[stop:], spectra[stop:]


class SharedWork:
    """What is slow to prepare, made for all of a kind's models when the first one asks for it."""

    def __init__(
        self, kind: LearningKind, library: Library, spectra: Array, size: Size, draws: Draws, threads: int
    ) -> None:
        self.library, self.spectra, self.size = library, spectra, size
        self._kind, self._threads, self._lock = kind, threads, Lock()
        sampler = Sampler(library, spectra, draws)
        self.n_structures = len(sampler.structures)
        self.n_batches = sampler.n_batches(size.examples, _EXAMPLES_AT_ONCE)
        self._draws = sampler.batches(size.examples, _EXAMPLES_AT_ONCE, kind.spectra_an_example)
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
    """All that one model may learn from: the spectra that `is_seen` marks, of the structures that are not hidden.

    `rng` serves what has a fixed shape, and `draws` whatever has a row for each structure, spectrum or feature.
    """

    def __init__(self, shared: SharedWork, is_seen: Array, hidden_structures: Array, draws: Draws) -> None:
        self.library = MaskedLibrary(shared.library, np.flatnonzero(~is_seen), hidden_structures)
        self.draws, self.rng = draws, np.random.default_rng(draws.about("generator").hashes(0))
        self._shared, self._is_seen = shared, is_seen
        self._sampler = Sampler(shared.library, shared.spectra[is_seen[shared.spectra]], draws.about("batches"))
        self.structures = self._sampler.structures
        self.width = shared.size.width
        self.n_examples = max(1, shared.size.examples * len(self.structures) // shared.n_structures)
        self._unread: deque[tuple[list[Any], Array]] = deque()
        shared.unread.append(self._unread)

    def batches(self, total: int, size: int, most_spectra: int) -> Iterator[tuple[Array, Array]]:
        """Draw structures, each equally often, and for each a row of one source's spectra, which may repeat.

        There are about `total` in all, and about `size` in a batch.
        """
        return self._sampler.batches(total, size, most_spectra)

    def n_batches(self, total: int, size: int) -> int:
        return self._sampler.n_batches(total, size)

    def survey(self, most: int) -> tuple[Array, Array]:
        """Draw up to `most` distinct structures, and one spectrum of each."""
        return self._sampler.survey(most)

    def hashes_of(self, structures: Array) -> Array:
        """Return what `draws` knows these structures by."""
        return self._shared.library.structure_hashes[structures]

    def features(self, spectra: Array) -> Features:
        return self._shared.features(self.library.visible(spectra))

    def examples(self) -> Iterator[tuple[list[Any], float]]:
        """Yield each batch of the kind's examples, less those hidden from this model, and the share that is done."""
        for number in range(self._shared.n_batches):
            examples, spectra = self._shared.next_batch(self._unread)
            is_visible = np.all(self._is_seen[spectra], axis=1).tolist()
            yield list(compress(examples, is_visible)), number / self._shared.n_batches
