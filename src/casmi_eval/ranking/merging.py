"""Order each molecule's candidates: the known ones by their route, and the generated among them by probability."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from casmi_eval.ranking.confidence.outcomes import (
    by_class,
    inferred_shares,
    molecule_features,
    posteriors,
    shares_of_mix,
)
from casmi_eval.ranking.confidence.probability import given_each_outcome, likelihoods_of, never_rising
from casmi_eval.ranking.policy import Policy, Tuning
from casmi_eval.ranking.routing import ROUTES, Router
from casmi_eval.ranking.table import with_columns
from casmi_eval.ranking.threshold import curve_under, goes_to_library
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array


@dataclass(frozen=True)
class BatchPolicy:
    """What holds for a whole set of molecules."""

    policy: Policy
    shares: list[float] | None  # of the four outcomes; None for a model without `ProbabilityModel`
    is_inferred: bool
    # If not, the calibration still orders the candidates, but its figures would be wrong, so none is given.
    has_pools_like_panels: bool = True


class Merger:
    """Ranks a scored table. `has_peaks` is by molecule, for all of the set: one without tells nothing of its class."""

    def __init__(self, scored: pd.DataFrame, has_peaks: pd.Series, tuning: Tuning) -> None:
        policy, self._tuning = tuning.policy, tuning
        self._router = router = Router(scored)
        self._within = router.within_tolerance(policy.tolerance_ppm)
        self.is_known = router.kept(policy.pool_size, policy.tolerance_ppm)
        self.is_generated = router.is_generated & self._within
        self.has_peaks, self.owner = has_peaks.to_numpy(bool), has_peaks.index.get_indexer(pd.Index(scored["molecule"]))
        self.features = molecule_features(scored, self.is_known, self.is_generated, has_peaks.index)
        if model := tuning.probabilities:
            self.likelihoods = np.where(self.has_peaks[:, None], likelihoods_of(self.features, model), 1.0)
            self.given_outcome = given_each_outcome(scored, self.is_known, self.is_generated, model)

    def telling_likelihoods(self) -> Array:
        """Return the likelihoods of the molecules with peaks, in an order that does not depend on theirs."""
        telling = self.likelihoods[self.has_peaks]
        return telling[np.lexsort(telling.T)]

    def batch_policy(self, mix: Mix | None) -> BatchPolicy:
        """Choose the threshold under the given mix, or else under the one that these molecules' evidence points to."""
        model, policy = self._tuning.probabilities, self._tuning.policy
        if model is None:
            return BatchPolicy(policy, None, is_inferred=False)
        usual, telling = np.array(model.shares), self.telling_likelihoods()
        each_once = np.ones((1, len(telling)))
        shares = shares_of_mix(mix, usual) if mix else inferred_shares(telling, usual, each_once)[0]
        if model.curves:
            policy = replace(policy, threshold=curve_under(model.curves, by_class(shares))["chosen"])
        return BatchPolicy(policy, shares.tolist(), is_inferred=mix is None)

    def _merged(self, route: str, probability: Array) -> tuple[Array, Array]:
        """Each row's rank, and its probability as far as the route's order allows."""
        router, levelled = self._router, np.zeros(len(probability))
        place, order = np.zeros(len(probability), np.int64), router.orders[route]
        for side in (self.is_known, self.is_generated):
            rows = order[side[order]]
            levelled[rows], place[rows] = never_rising(probability[rows], self.owner[rows]), np.arange(len(rows))
        merged = router.groups.order(levelled, self.is_known.astype(int), -place)
        return router.groups.ranks(merged, self.is_known | self.is_generated), levelled

    def rank(self, batch: BatchPolicy) -> pd.DataFrame:
        """The table with `route`, `rank` (0 if cut), `score`, `probability`, and what evaluation asks of the routes."""
        router, policy = self._router, batch.policy
        known = router.routes(policy.pool_size, policy.tolerance_ppm)
        if batch.shares:
            posterior = posteriors(self.likelihoods, np.array(batch.shares))
            probability = (self.given_outcome * posterior[self.owner]).sum(1)
        else:  # The known ones come first.
            probability = np.zeros(len(self.owner))
        (rank1, probability1), (rank2, probability2) = (self._merged(route, probability) for route in ROUTES)
        by_library = goes_to_library(known["best_similarity"], policy.threshold)
        columns = {
            "class1_rank": rank1,
            "class2_rank": rank2,
            "known_rank": np.where(by_library, known["class1_rank"], known["class2_rank"]),
            "best_similarity": known["best_similarity"],
            "within_tolerance": self._within,
            "route": np.where(by_library, "class1", "class2"),
            "rank": np.where(by_library, rank1, rank2),
            "score": np.where(by_library, router.scores["class1"], router.scores["class2"]),
            "probability": np.where(by_library, probability1, probability2),
        }
        if not batch.shares:
            columns["probability"] = np.full(len(self.owner), np.nan)
        return with_columns(router.scored, columns)
