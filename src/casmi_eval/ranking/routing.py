"""Cut each pool, route its molecule, and put its candidates in order."""

import numpy as np
import pandas as pd

from casmi_eval.ranking.table import Groups, column
from casmi_eval.support.arrays import Array

ROUTES = ("class1", "class2")


def _is_from(origin: str, table: pd.DataFrame) -> Array:
    return np.asarray(table["origin"].array == origin, bool) if "origin" in table else np.zeros(len(table), bool)


def is_generated(table: pd.DataFrame) -> Array:
    return _is_from("generated", table)


def is_wide(table: pd.DataFrame) -> Array:
    return _is_from("wide", table)


def is_preferred(table: pd.DataFrame) -> Array:
    """The others were made or chosen to fit the molecule's spectra, and are merged in by probability."""
    return ~is_generated(table) & ~is_wide(table)


class Router:
    """For a scored table. It sorts once, so that trying many policies is quick. It ranks only preferred structures."""

    def __init__(self, scored: pd.DataFrame) -> None:
        self.scored, self.groups = scored, Groups(scored["molecule"].to_numpy())
        self.is_generated, self.is_wide = is_generated(scored), is_wide(scored)
        self._is_preferred = ~self.is_generated & ~self.is_wide
        self._similarity = column(scored, "library_similarity")
        self._error_ppm = np.abs(column(scored, "mass_error_ppm")) * scored["by_mass"].to_numpy(bool)
        class1, class2 = column(scored, "class1_score", -np.inf), column(scored, "class2_score")
        self.scores = {"class1": np.where(np.isfinite(class1), class1, class2), "class2": class2}
        # Only a model of probabilities can do better between adducts than to favour the usual one.
        prior = column(scored, "adduct_log_prior")
        class1, class2 = class1 + prior, class2 + prior
        self.orders = {
            "first_stage": self.groups.order(column(scored, "first_stage_score")),
            "class1": self.groups.order(class1, class2),  # Class 2 fills the slots after the library's matches.
            "class2": self.groups.order(class2),
        }

    def within_tolerance(self, tolerance_ppm: float) -> Array:
        """A molecule that the tolerance would leave with no known structure keeps them all; likewise the generated."""
        near, within = self._error_ppm <= tolerance_ppm, np.zeros(len(self.scored), bool)
        for side in (self._is_preferred, self.is_generated):
            within |= side & (near | (self.groups.sum((near & side).astype(int)) == 0))
        return within | (self.is_wide & near)

    def kept(self, pool_size: int, tolerance_ppm: float) -> Array:
        """The known structures within the cut."""
        within = self.within_tolerance(tolerance_ppm) & self._is_preferred
        first_stage = self.groups.ranks(self.orders["first_stage"], within)
        return (first_stage > 0) & (first_stage <= pool_size)

    def routes(self, pool_size: int, tolerance_ppm: float) -> dict[str, Array]:
        """For each row its rank under each route (0 if cut), and its molecule's best library similarity."""
        kept = self.kept(pool_size, tolerance_ppm)
        ranks = {f"{route}_rank": self.groups.ranks(self.orders[route], kept) for route in ROUTES}
        return ranks | {"best_similarity": self.groups.max(self._similarity * kept)}
