"""Order each molecule's candidates: the known ones by their route, and all others among them by probability.

The others are the generated ones, and those under another hypothesis of the molecule's mass.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from casmi_eval.ranking.confidence.adducts import hypotheses_in_play
from casmi_eval.ranking.confidence.beliefs import BatchShares, Beliefs
from casmi_eval.ranking.confidence.outcomes import mix_of, outcome_features
from casmi_eval.ranking.confidence.probability import given_each_outcome, never_rising
from casmi_eval.ranking.policy import Policy, Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.routing import ROUTES, Router
from casmi_eval.ranking.table import hypothesis_keys, with_columns
from casmi_eval.ranking.threshold import curve_under, goes_to_library
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array


@dataclass(frozen=True)
class BatchPolicy:
    """What holds for a whole set of molecules."""

    policy: Policy
    shares: BatchShares | None  # None for a model without `ProbabilityModel`
    is_inferred: bool
    # If not, the calibration still orders the candidates, but its figures would be wrong, so none is given.
    has_pools_like_panels: bool = True


class Merger:
    """Ranks a scored table. For each of its rows, `owner` is its molecule's place, and `under` its hypothesis's."""

    def __init__(self, scored: pd.DataFrame, facts: QueryFacts, tuning: Tuning) -> None:
        policy, self._tuning, self.facts = tuning.policy, tuning, facts
        self._router = router = Router(scored)
        self._within = router.within_tolerance(policy.tolerance_ppm)
        self.is_known = router.kept(policy.pool_size, policy.tolerance_ppm)
        self.is_generated = router.is_generated & self._within
        self.owner = facts.has_peaks.index.get_indexer(pd.Index(scored["molecule"]))
        self.hypotheses = hypotheses_in_play(facts, scored)
        self.under = self.hypotheses.index.get_indexer(pd.Index(hypothesis_keys(scored)))
        self.features = outcome_features(scored, self.is_known, self.is_generated, self.hypotheses)
        if model := tuning.probabilities:
            self.beliefs = Beliefs(self.hypotheses, self.features, facts, model)
            self.given_outcome = given_each_outcome(scored, self.is_known, self.is_generated, model)

    def batch_policy(self, mix: Mix | None) -> BatchPolicy:
        """Choose the threshold under the given mix, or else under the one that these molecules' evidence points to."""
        model, policy = self._tuning.probabilities, self._tuning.policy
        if model is None:
            return BatchPolicy(policy, None, is_inferred=False)
        shares = self.beliefs.batch_shares(mix)
        if model.curves:
            policy = replace(policy, threshold=curve_under(model.curves, mix_of(shares.outcomes))["chosen"])
        return BatchPolicy(policy, shares, is_inferred=mix is None)

    def _merged(self, route: str, probability: Array) -> tuple[Array, Array]:
        """Each row's rank, and its probability as far as the route's order allows."""
        router, levelled = self._router, np.zeros(len(probability))
        place, order = np.zeros(len(probability), np.int64), router.orders[route]
        for side in (self.is_known, self.is_generated):
            rows = order[side[order]]
            place[rows] = np.arange(len(rows))
            rows = rows[np.argsort(self.under[rows], kind="stable")]
            levelled[rows] = never_rising(probability[rows], self.under[rows])
        merged = router.groups.order(levelled, self.is_known.astype(int), -place)
        return router.groups.ranks(merged, self.is_known | self.is_generated), levelled

    def rank(self, batch: BatchPolicy) -> pd.DataFrame:
        """The table with `route`, `rank` (0 if cut), `score`, `probability`, and what evaluation asks of the routes."""
        router, policy = self._router, batch.policy
        known = router.routes(policy.pool_size, policy.tolerance_ppm)
        if batch.shares:
            probability = (self.given_outcome * self.beliefs.joint(batch.shares)[self.under]).sum(1)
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
