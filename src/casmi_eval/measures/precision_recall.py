"""Precision-recall and ROC curves, from the counts at each threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from casmi_eval.measures.rankings import Floats, Integers, ratio


@dataclass(frozen=True, eq=False)
class Curve:
    """A point per threshold, from the strictest to the loosest."""

    true_positives: Integers
    false_positives: Integers
    n_positive: int
    n_negative: int | None

    @classmethod
    def from_scores(cls, is_positive: ArrayLike, scores: ArrayLike) -> "Curve":
        """A point per distinct score: items that tie are accepted together."""
        positive = np.asarray(is_positive, dtype=bool)
        distinct, steps = np.unique(-np.asarray(scores, dtype=float), return_inverse=True)
        true, false = (np.cumsum(np.bincount(steps[side], minlength=len(distinct))) for side in (positive, ~positive))
        return cls(true, false, int(positive.sum()), int((~positive).sum()))

    @classmethod
    def from_ranks(cls, ranks: list[int], n_retrieved: int, n_relevant: int, n_items: int | None) -> "Curve":
        """A point per rank. Given the collection's size, a last point accepts all that was not retrieved."""
        accepted = np.arange(1, n_retrieved + 1)
        true = np.searchsorted(np.asarray(ranks, dtype=np.int64), accepted, side="right")
        if n_items is not None and n_items > n_retrieved:
            accepted, true = np.append(accepted, n_items), np.append(true, n_relevant)
        return cls(true, accepted - true, n_relevant, None if n_items is None else n_items - n_relevant)

    @property
    def n_accepted(self) -> Integers:
        return self.true_positives + self.false_positives

    @property
    def precision(self) -> Floats:
        return ratio(self.true_positives, self.n_accepted)

    @property
    def recall(self) -> Floats:
        return ratio(self.true_positives, self.n_positive)

    @property
    def fallout(self) -> Floats:
        return ratio(self.false_positives, np.nan if self.n_negative is None else self.n_negative)

    @property
    def interpolated_precision(self) -> Floats:
        """At each point, the best precision at its recall or more."""
        best_from_here = np.maximum.accumulate(self.precision[::-1])[::-1]
        return best_from_here[np.searchsorted(self.true_positives, self.true_positives)]

    @property
    def average_precision(self) -> float:
        return float((self.precision * np.diff(self.recall, prepend=0)).sum())

    @property
    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates, from the origin."""
        return np.append(0.0, self.fallout), np.append(0.0, self.recall)

    @property
    def auc(self) -> float:
        fallout, recall = self.roc
        return float(np.trapezoid(recall, fallout))
