"""Cut each pool, route its molecule, and put its candidates in order."""

import numpy as np
import pandas as pd

from casmi_eval.arrays import Array
from casmi_eval.ranking.policy import Policy
from casmi_eval.ranking.table import Groups, column


class Router:
    """For a scored table. It sorts once, so that trying many policies is quick."""

    def __init__(self, scored: pd.DataFrame) -> None:
        self.scored, self.groups = scored, Groups(scored["molecule"].to_numpy())
        self._similarity = column(scored, "library_similarity")
        self._error_ppm = np.abs(column(scored, "mass_error_ppm")) * scored["by_mass"].to_numpy(bool)
        class1, class2 = column(scored, "class1_score", -np.inf), column(scored, "class2_score")
        self._scores = {"class1": np.where(np.isfinite(class1), class1, class2), "class2": class2}
        self._orders = {
            "first_stage": self.groups.order(column(scored, "first_stage_score")),
            "class1": self.groups.order(class1, class2),  # Class 2 fills the slots after the library's matches.
            "class2": self.groups.order(class2),
        }

    def within_tolerance(self, tolerance_ppm: float) -> Array:
        """A molecule that the tolerance would leave with nothing keeps its widest pool."""
        near = self._error_ppm <= tolerance_ppm
        return near | (self.groups.sum(near.astype(int)) == 0)

    def routes(self, pool_size: int, tolerance_ppm: float) -> dict[str, Array]:
        """For each row its rank under each route (0 if cut), and its molecule's best library similarity."""
        first_stage = self.groups.ranks(self._orders["first_stage"], self.within_tolerance(tolerance_ppm))
        kept = (first_stage > 0) & (first_stage <= pool_size)
        ranks = {f"{route}_rank": self.groups.ranks(self._orders[route], kept) for route in ("class1", "class2")}
        return ranks | {"best_similarity": self.groups.max(self._similarity * kept)}

    def rank(self, policy: Policy) -> pd.DataFrame:
        """The table with `route`, `rank` (0 if cut), `score`, `within_tolerance` and the columns of `routes`."""
        routes = self.routes(policy.pool_size, policy.tolerance_ppm)
        by_library = goes_to_library(routes["best_similarity"], policy.threshold)
        return self.scored.assign(
            **routes,
            within_tolerance=self.within_tolerance(policy.tolerance_ppm),
            route=np.where(by_library, "class1", "class2"),
            rank=np.where(by_library, routes["class1_rank"], routes["class2_rank"]),
            score=np.where(by_library, self._scores["class1"], self._scores["class2"]),
        )


def goes_to_library(best_similarity: Array, threshold: float | Array) -> Array:
    """Even a threshold of 0 needs a match. Similarities are stored in single precision, where 1 may fall short."""
    return (best_similarity > 0) & (best_similarity >= threshold - 1e-6)
