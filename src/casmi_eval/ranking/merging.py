"""Order each molecule's candidates: the known ones by their route, and all others among them by probability.

The others are the generated ones, the wide database's, and those under another hypothesis of the molecule's mass.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import WIDE_PLACE
from casmi_eval.ranking.confidence.adducts import hypotheses_in_play
from casmi_eval.ranking.confidence.beliefs import BatchShares, Beliefs
from casmi_eval.ranking.confidence.outcomes import mix_of, outcome_features
from casmi_eval.ranking.confidence.probability import given_each_outcome, never_rising
from casmi_eval.ranking.confidence.wide import are_twins_of_wide, given_only_wide, has_generated_twin, wide_features
from casmi_eval.ranking.policy import Policy, ProbabilityModel, Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.routing import ROUTES, Router
from casmi_eval.ranking.table import column, hypothesis_keys, with_columns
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
        self.has_wide, model = WIDE_PLACE in scored, tuning.probabilities
        self.is_wide = router.is_wide & self._within & (column(scored, WIDE_PLACE) <= (policy.wide_pool_size or np.inf))
        self.weighs_wide = bool(self.has_wide and model and model.wide)
        self._is_ranked_wide = self.is_wide
        if self.has_wide and not self.weighs_wide:  # Its generated twin has a probability, and so stays in its place.
            self._is_ranked_wide = self.is_wide & ~has_generated_twin(scored)
        if model:
            self._weigh(scored, model)

    def wide_features(self, choice: Mapping[str, float]) -> pd.DataFrame:
        return wide_features(self._router.scored, self.is_known, self.is_wide, self.hypotheses.index, choice)

    def _weigh(self, scored: pd.DataFrame, model: ProbabilityModel) -> None:
        self.given_outcome = given_each_outcome(scored, self.is_known, self.is_generated, model)
        of_wide = None
        if self.has_wide and model.wide:
            # What the wide database has is not of class 3, though it was generated.
            self.is_generated = self.is_generated & ~are_twins_of_wide(scored, self.is_wide)
            of_wide = self.wide_features(model.wide.choice)
            only_wide = given_only_wide(scored, self.is_wide, of_wide, model.wide)
            self.given_outcome = np.column_stack([self.given_outcome, only_wide])
        self.beliefs = Beliefs(self.hypotheses, self.features, self.facts, model, of_wide)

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
        for side in (self.is_known, self.is_generated, self.is_wide):
            rows = order[side[order]]
            place[rows] = np.arange(len(rows))
            rows = rows[np.argsort(self.under[rows], kind="stable")]
            levelled[rows] = never_rising(probability[rows], self.under[rows])
        priority = levelled
        if self.has_wide and not self.weighs_wide:  # They have no probability, and follow the last preferred one.
            least = -router.groups.max(np.where(self.is_known, -levelled, -np.inf))
            priority = np.where(self.is_wide, least, levelled)
        merged = router.groups.order(priority, 2 * self.is_known + self.is_wide, -place)
        return router.groups.ranks(merged, self.is_known | self.is_generated | self._is_ranked_wide), levelled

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
        if self.has_wide:
            by_rank = router.groups.order(-columns["rank"])
            columns["known_rank"] = router.groups.ranks(by_rank, self.is_known | self._is_ranked_wide)
        if not batch.shares:
            columns["probability"] = np.full(len(self.owner), np.nan)
        return with_columns(router.scored, columns)
