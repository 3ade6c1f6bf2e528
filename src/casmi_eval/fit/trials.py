"""Try policies on molecules whose answers are known, and choose the pool's size and tolerance by the outcome."""

from itertools import product

import numpy as np
import pandas as pd

from casmi_eval.ranking.policy import PoolPoint
from casmi_eval.ranking.routing import Router, is_preferred
from casmi_eval.ranking.table import answer_ranks, reciprocal
from casmi_eval.ranking.threshold import goes_to_library
from casmi_eval.settings import Pool
from casmi_eval.support.arrays import Array


class Trials:
    """The outcome of each molecule of a judged set under any policy, among the known structures alone."""

    def __init__(self, judged: pd.DataFrame, molecules: pd.Index, k: int) -> None:
        judged = judged[is_preferred(judged)]
        self.router, self.molecules, self._k = Router(judged), molecules, k
        self._molecule, self._right = judged["molecule"].to_numpy(), judged["right"].to_numpy(bool)

    def under(self, pool_size: int, tolerance_ppm: float) -> pd.DataFrame:
        """By molecule: `similarity`, `recalled`, and the reciprocal rank under each route, `class1` and `class2`."""
        routes = self.router.routes(pool_size, tolerance_ppm)
        ranks = {
            name: answer_ranks(self._molecule, routes[f"{name}_rank"], self._right, self.molecules)
            for name in ("class1", "class2")
        }
        groups = self.router.groups
        similarity = pd.Series(routes["best_similarity"][groups.starts], groups.molecules)
        similarity = similarity.reindex(self.molecules, fill_value=0.0)
        columns = {name: reciprocal(found, self._k) for name, found in ranks.items()}
        return pd.DataFrame({"similarity": similarity, "recalled": ranks["class2"].notna(), **columns})


def routed(outcomes: pd.DataFrame, threshold: float | Array) -> Array:
    """Each molecule's reciprocal rank; a row of them for each of a column of thresholds."""
    by_library = goes_to_library(outcomes["similarity"].to_numpy(), threshold)
    return np.where(by_library, outcomes["class1"], outcomes["class2"])


def class_weights(classes: pd.Series, mix: tuple[float, ...]) -> pd.Series:
    """Weights that sum to 1 and give each class that is present its share of the mix."""
    weights = classes.map(dict(enumerate(mix, 1))).astype(float) / classes.map(classes.value_counts())
    return weights / weights.sum() if weights.sum() else weights


def pool_trials(trials: Trials, pool: Pool, threshold: float) -> dict[tuple[float, int], pd.DataFrame]:
    """By (tolerance, size), ascending: each molecule's `recalled` and `reciprocal_rank`."""
    results = {}
    for tolerance_ppm, size in product(sorted(set(pool.tolerances_ppm)), sorted(set(pool.sizes))):
        outcomes = trials.under(size, tolerance_ppm)
        results[tolerance_ppm, size] = outcomes[["recalled"]].assign(reciprocal_rank=routed(outcomes, threshold))
    return results


def pool_curves(results: dict[tuple[float, int], pd.DataFrame], weights: pd.Series, of: str) -> list[PoolPoint]:
    def point(tolerance_ppm: float, size: int, outcomes: pd.DataFrame) -> PoolPoint:
        recall = float((outcomes["recalled"] * weights).sum() / weights.sum())
        mrr = float((outcomes["reciprocal_rank"] * weights).sum() / weights.sum())
        if_recalled = mrr / recall if recall else None
        return PoolPoint(
            set=of, tolerance_ppm=tolerance_ppm, pool_size=size, recall=recall, conditional_mrr=if_recalled, mrr=mrr
        )

    return [point(*setting, outcomes) for setting, outcomes in results.items()]


def choose_pool(results: dict[tuple[float, int], pd.DataFrame], weights: pd.Series) -> tuple[float, int]:
    """The most generous setting within a standard error, or one molecule's worth, of the best MRR.

    An answer that is cut cannot be won back, and the queries' pools may be larger than the panel's.
    """
    values = {setting: outcomes["reciprocal_rank"].to_numpy() for setting, outcomes in results.items()}
    share = weights.to_numpy() / weights.sum()
    best = max(values.values(), key=lambda found: (found * share).sum())

    def as_good(setting: tuple[float, int]) -> bool:
        gaps = best - values[setting]
        loss = (gaps * share).sum()
        return bool(loss <= max(np.sqrt((((gaps - loss) * share) ** 2).sum()), 1 / len(share)))

    return max(filter(as_good, values))
