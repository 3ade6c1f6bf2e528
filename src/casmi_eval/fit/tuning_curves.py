"""MRR against the threshold and against the pool's size and tolerance."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.fit.ranks import answer_ranks, reciprocal
from casmi_eval.ranking.policy import THRESHOLDS, PoolPoint, ThresholdCurve, flat_optimum
from casmi_eval.ranking.routing import Router, goes_to_library, is_generated
from casmi_eval.settings import Pool
from casmi_eval.support.arrays import Array


class Trials:
    """The outcome of each molecule of a judged set under any policy, among the known structures alone."""

    def __init__(self, judged: pd.DataFrame, molecules: pd.Index, k: int) -> None:
        judged = judged[~is_generated(judged)]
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
        similarity = pd.Series(routes["best_similarity"][groups.starts], groups.molecules).reindex(
            self.molecules, fill_value=0.0
        )
        columns = {name: reciprocal(found, self._k) for name, found in ranks.items()}
        return pd.DataFrame({"similarity": similarity, "recalled": ranks["class2"].notna(), **columns})


def routed(outcomes: pd.DataFrame, threshold: float | Array) -> Array:
    """Each molecule's reciprocal rank; a row of them for each of a column of thresholds."""
    return np.where(
        goes_to_library(outcomes["similarity"].to_numpy(), threshold), outcomes["class1"], outcomes["class2"]
    )


def class_weights(classes: pd.Series, mix: tuple[float, ...]) -> pd.Series:
    """Weights that sum to 1 and give each class that is present its share of the mix."""
    weights = classes.map(dict(enumerate(mix, 1))).astype(float) / classes.map(classes.value_counts())
    return weights / weights.sum() if weights.sum() else weights


def threshold_curve(
    outcomes: pd.DataFrame, weights: pd.Series, used: float | None = None, *, of: str = "", part: str = "all"
) -> ThresholdCurve:
    """`of` names the set of molecules, and `part` its slice."""

    def mean(values: Array) -> Any:
        return ((values * weights.to_numpy()).sum(-1) / weights.sum()).tolist()

    mrr = mean(routed(outcomes, THRESHOLDS[:, None]))
    chosen = flat_optimum(np.array(mrr), len(outcomes))
    return {
        "set": of,
        "slice": part,
        "n": len(outcomes),
        "thresholds": THRESHOLDS.tolist(),
        "mrr": mrr,
        "chosen": chosen,
        "mrr_at_chosen": mean(routed(outcomes, chosen)),
        "mrr_at_used": mean(routed(outcomes, chosen if used is None else used)),
        "always_class1": mean(outcomes["class1"].to_numpy()),
        "always_class2": mean(outcomes["class2"].to_numpy()),
        "oracle": mean(outcomes[["class1", "class2"]].to_numpy().max(1)),
    }


def pool_trials(trials: Trials, pool: Pool, threshold: float) -> dict[tuple[float, int], pd.DataFrame]:
    """By (tolerance, size), ascending: each molecule's `recalled` and `reciprocal_rank`."""
    results = {}
    for tolerance_ppm, size in product(sorted(set(pool.tolerances_ppm)), sorted(set(pool.sizes))):
        outcomes = trials.under(size, tolerance_ppm)
        results[tolerance_ppm, size] = outcomes[["recalled"]].assign(reciprocal_rank=routed(outcomes, threshold))
    return results


def pool_curves(results: dict[tuple[float, int], pd.DataFrame], weights: pd.Series, of: str) -> list[PoolPoint]:
    rows: list[PoolPoint] = []
    for (tolerance_ppm, size), outcomes in results.items():
        recall, mrr = (
            float((outcomes[name] * weights).sum() / weights.sum()) for name in ("recalled", "reciprocal_rank")
        )
        conditional = mrr / recall if recall else None
        rows.append(
            {
                "set": of,
                "tolerance_ppm": tolerance_ppm,
                "pool_size": size,
                "recall": recall,
                "conditional_mrr": conditional,
                "mrr": mrr,
            }
        )
    return rows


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
