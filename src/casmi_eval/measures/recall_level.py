"""Recall-level metrics: the sum over the j-th of m relevant items of exposure(rank) x normalisation(j, m).

After Diaz, Ekstrand and Mitra, "Recall, Robustness, and Lexicographic Evaluation".
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from casmi_eval.measures.rankings import Floats, Integers, Rankings
from casmi_eval.support.errors import InputError

MAX_ITEMS_TO_ENUMERATE = 14


@dataclass(frozen=True)
class RecallLevelMetric:
    """Both functions take and return NumPy arrays. Exposure must not rise with rank, and neither may be negative."""

    exposure: Callable[[Floats], ArrayLike]
    normalisation: Callable[[Integers, Integers], ArrayLike]
    unretrieved_at_bottom: bool = False  # otherwise unretrieved items add nothing

    def __call__(self, rankings: Rankings) -> Floats:
        if self.unretrieved_at_bottom:
            rankings = rankings.completed()
        weights = self.normalisation(rankings.levels, rankings.n_relevant[rankings.queries])
        return rankings.total(rankings.exposed(self.exposure) * np.asarray(weights))

    def cut_at(self, k: float) -> "RecallLevelMetric":
        def exposure(ranks: Floats) -> Floats:
            return np.where(ranks <= k, self.exposure(ranks), 0.0)

        return RecallLevelMetric(exposure, self.normalisation, self.unretrieved_at_bottom)

    def worst_provider(self, rankings: Rankings) -> Floats:
        """Per query, the least (expected) exposure that the owner of any relevant items gets: that of the last."""
        complete = rankings.completed()
        exposures = complete.shared_in_ties(complete.exposed(self.exposure))
        return complete.total(exposures * (complete.levels == complete.n_relevant[complete.queries]))

    def worst_user(self, rankings: Rankings) -> Floats:
        """Per query, the least (expected) utility of a user who wants any non-empty subset of the relevant items."""
        complete = rankings.completed()
        most_relevant = int(complete.n_relevant.max(initial=0))
        if self._one_item_is_worst(most_relevant):
            return self.worst_provider(complete) * self._weights(1)[0]
        # Among the users who want as many items, the one who wants the last is served worst.
        from_last = complete.n_relevant[complete.queries] - complete.levels
        worst = self(complete)
        for size in range(1, most_relevant):
            worst = np.minimum(worst, self(complete.only(from_last < size)))
        return worst

    def worst_user_in_samples(self, exposures: Floats) -> float:
        """The least expected utility of any user, from the exposure of each item (column) in each sample (row)."""
        n_relevant = exposures.shape[1]
        if self._one_item_is_worst(n_relevant):
            return float(exposures.mean(axis=0).min() * self._weights(1)[0])
        if self.normalisation is _last:  # Wanting one more item can only make the search longer.
            return float(exposures.min(axis=1).mean())
        if n_relevant > MAX_ITEMS_TO_ENUMERATE:
            raise InputError(
                f"with this normalisation every subset of the relevant items must be tried, which allows "
                f"{MAX_ITEMS_TO_ENUMERATE} of them a query, not {n_relevant}"
            )
        return min(
            float((np.sort(exposures[:, wanted])[:, ::-1] * self._weights(size)).sum(axis=1).mean())
            for size in range(1, n_relevant + 1)
            for wanted in combinations(range(n_relevant), size)
        )

    def _weights(self, n_relevant: int) -> Floats:
        weights = self.normalisation(np.arange(1, n_relevant + 1), np.full(n_relevant, n_relevant))
        return np.broadcast_to(np.asarray(weights, dtype=float), n_relevant)

    def _one_item_is_worst(self, n_relevant: int) -> bool:
        """If no prefix of the weights falls short of an even spread, a set is worth at least its mean member."""
        alone = self._weights(1)[0] * (1 - 1e-12)
        return all(
            (np.cumsum(self._weights(size)) >= alone * np.arange(1, size + 1) / size).all()
            for size in range(2, n_relevant + 1)
        )


def reciprocal(ranks: Floats) -> Floats:
    return 1 / ranks


def logarithmic(ranks: Floats) -> Floats:
    return 1 / np.log2(ranks + 1)


def geometric(patience: float) -> Callable[[Floats], Floats]:
    """The exposure under a reader who goes on to the next item with this probability."""
    return lambda ranks: (1 - patience) * patience ** (ranks - 1)


def _last(levels: Integers, n_relevant: Integers) -> ArrayLike:
    return levels == n_relevant


RECIPROCAL_RANK = RecallLevelMetric(reciprocal, lambda levels, n_relevant: levels == 1)
AVERAGE_PRECISION = RecallLevelMetric(reciprocal, lambda levels, n_relevant: levels / n_relevant)


def binary_ndcg(k: float = np.inf) -> RecallLevelMetric:
    def normalisation(levels: Integers, n_relevant: Integers) -> Floats:
        ranks = np.arange(1.0, n_relevant.max(initial=0) + 1)
        return 1 / np.cumsum(logarithmic(ranks) * (ranks <= k))[n_relevant - 1]

    return RecallLevelMetric(logarithmic, normalisation).cut_at(k)


def rank_biased_precision(patience: float) -> RecallLevelMetric:
    return RecallLevelMetric(geometric(patience), lambda levels, n_relevant: 1.0)


def total_search_efficiency(exposure: Callable[[Floats], ArrayLike] = reciprocal) -> RecallLevelMetric:
    return RecallLevelMetric(exposure, _last, unretrieved_at_bottom=True)
