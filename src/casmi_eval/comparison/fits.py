"""A result's fits, molecule by molecule, for the tests between results. A result without `repeats` has one."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import groups_of
from casmi_eval.assessment.fit_spread import FitSpread, fit_spread
from casmi_eval.assessment.molecule_columns import ANSWER_PROBABILITY, numbers
from casmi_eval.assessment.summary import Scores, TwoStages, scores_of, two_stages
from casmi_eval.measures.fit_luck import FitValues, mean_interval
from casmi_eval.results.folders import Result
from casmi_eval.support.arrays import Array


def _has_luck(run: dict[str, Any]) -> bool:
    """Whether it may be one of several possible fits, as a file may. Only the untrained ranker alone surely is not."""
    config = run.get("config", {})
    is_outside = any(config.get(key) for key in ("submission", "scores", "scorer", "score_command", "model"))
    return is_outside or config.get("ranker") != "untrained"


def seeds_of(result: Result) -> tuple[int, ...] | None:
    """None for one fit, and unless each fit has a seed of its own."""
    if result.fits is None:
        return None
    seeds = result.fits.drop_duplicates("fit")["seed"]
    return tuple(seeds.tolist()) if seeds.notna().all() and seeds.is_unique else None


@dataclass(frozen=True)
class Fits:
    """`tables` have the same molecules in the same order. The first is whole; the others have only the outcomes."""

    tables: list[pd.DataFrame]
    seeds: tuple[int, ...] | None
    has_luck: bool

    @classmethod
    def of(cls, result: Result, first: pd.DataFrame, k: int) -> Self:
        """`first` has the rows of the result's molecules that are compared, at the cut-off `k`."""
        tables = [first]
        for _, fit in [] if result.fits is None else list(result.fits.groupby("fit"))[1:]:
            table = fit.set_index("molecule_id").loc[first["molecule_id"]].reset_index()
            tables.append(table.assign(reciprocal_rank=table["reciprocal_rank"].mask(numbers(table, "rank") > k, 0.0)))
        return cls(tables, seeds_of(result), _has_luck(result.run))

    def __len__(self) -> int:
        return len(self.tables)

    def among(self, molecules: Array) -> Self:
        return type(self)([table[molecules] for table in self.tables], self.seeds, self.has_luck)

    def column(self, name: str) -> Array:
        """A row for each fit."""
        return np.array([numbers(table, name) for table in self.tables])

    def for_a_test(self, values: Array) -> FitValues:
        return FitValues(values, self.seeds, self.has_luck)

    @property
    def reciprocal_ranks(self) -> FitValues:
        return self.for_a_test(self.column("reciprocal_rank"))

    @property
    def probabilities(self) -> Array:
        return self.column(ANSWER_PROBABILITY)

    @property
    def spread(self) -> FitSpread | None:
        return fit_spread(self.column("reciprocal_rank"))

    @property
    def lead_over_the_first(self) -> float:
        """How far the mean MRR lies above the first fit's."""
        values = self.reciprocal_ranks
        return float((values.means - values.values[0]).mean()) if values.values.size else 0.0

    def two_stages(self) -> TwoStages:
        """Over all fits."""
        return two_stages(pd.concat([table[["rank", "reciprocal_rank"]] for table in self.tables]))

    def scores(self, k: int, seed: int) -> Scores:
        """The MRR, its interval, the recall and the hits are over all fits, and the rest are of the first."""
        scores = scores_of(self.tables[0], k, seed)
        if len(self) == 1:
            return scores
        ranks = self.column("rank")
        hits = {cutoff: float((ranks <= int(cutoff)).mean()) for cutoff in scores["hit_at"]}
        interval = mean_interval(self.reciprocal_ranks, seed, groups_of(self.tables[0]))
        return {**scores, **self.two_stages(), "mrr_interval": interval, "hit_at": hits, "recall_at": dict(hits)}
