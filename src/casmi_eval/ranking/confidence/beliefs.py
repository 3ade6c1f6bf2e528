"""How likely each hypothesis of a molecule's mass is, and each outcome under it, given what its batch is like."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from casmi_eval.ranking.confidence.adducts import AdductChoice
from casmi_eval.ranking.confidence.outcomes import (
    CLASS1,
    FOREIGN,
    by_class,
    inferred_shares,
    posteriors,
    shares_of_mix,
    with_wide_share,
)
from casmi_eval.ranking.confidence.probability import likelihoods_of
from casmi_eval.ranking.confidence.wide import with_wide_outcome
from casmi_eval.ranking.policy import ProbabilityModel
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array

DOUBTED = 0.5  # the chance of being foreign, from which a spectrum supports no guess
_FADING = 4  # how fast that doubt fades once the peaks speak for a molecule
_ODDS_AGAINST_FOREIGN = 9.0  # at most, once they speak against one
_MOSTLY_NOISE = 0.5
_GOOD_MATCH = 0.6  # a library similarity


@dataclass(frozen=True)
class BatchShares:
    """What a batch is made of."""

    outcomes: list[float]
    # For the molecules with a good library match, of which a run's background says nothing. None if they are as all.
    of_good_matches: list[float] | None = None
    adducts: dict[str, float] = field(default_factory=dict)  # those that are not as usual


def _doubting_the_mass(posterior: Array, likelihoods: Array, shares: Array) -> Array:
    """Let no guess be likely by its mass alone, however few of the batch's spectra are foreign.

    A spectrum that speaks no more for a molecule than against one, as a blank one does, is foreign by half or more.
    """
    real = np.delete(np.arange(shares.shape[1]), FOREIGN)
    real_shares = shares[:, real] / shares[:, real].sum(1, keepdims=True)
    if_real, if_foreign = (likelihoods[:, real] * real_shares).sum(1), likelihoods[:, FOREIGN]
    odds = (if_foreign / if_real.clip(1e-30)).clip(max=1e30)
    if_against = np.maximum(DOUBTED, odds / (odds + _ODDS_AGAINST_FOREIGN))
    if_for = DOUBTED * odds.clip(max=1) ** _FADING
    foreign = np.maximum(posterior[:, FOREIGN], np.where(odds > 1, if_against, if_for))
    doubted = posterior * ((1 - foreign) / (1 - posterior[:, FOREIGN]).clip(1e-12))[:, None]
    doubted[:, FOREIGN] = foreign
    return doubted


class Beliefs:
    """Arrays have a row for each of `hypotheses`, unless they say otherwise."""

    def __init__(
        self,
        hypotheses: pd.DataFrame,
        features: pd.DataFrame,
        facts: QueryFacts,
        model: ProbabilityModel,
        wide_features: pd.DataFrame | None = None,
    ) -> None:
        self._features, self._facts, self._model = features, facts, model
        self.owner, self._n_molecules = hypotheses["owner"].to_numpy(), len(facts.has_peaks)
        self._has_peaks = facts.has_peaks.to_numpy(bool)
        self.likelihoods = np.where(self._has_peaks[self.owner, None], likelihoods_of(features, model), 1.0)
        if model.knows_foreign and not model.is_possible[FOREIGN]:
            # The panels were too small to learn it, but noise is still told by its masses.
            is_noise = features["noise_share"].to_numpy() >= _MOSTLY_NOISE
            self.likelihoods[is_noise, FOREIGN] = self.likelihoods[is_noise].max(1)
        self.usual = np.array(model.shares)
        if wide_features is not None:
            self.likelihoods = with_wide_outcome(self.likelihoods, wide_features, model)
            self.likelihoods[~self._has_peaks[self.owner]] = 1.0
            self.usual = with_wide_share(self.usual)
        self.choice = AdductChoice(hypotheses)
        self._is_good_match = self.choice.groups.max(features["library_similarity"].to_numpy()) >= _GOOD_MATCH

    def by_molecule(self, values: Array) -> Array:
        """Sum each column over a molecule's hypotheses."""
        return np.column_stack([np.bincount(self.owner, own, self._n_molecules) for own in values.T])

    def _shares(self, batch: BatchShares) -> Array:
        of_good_matches = batch.of_good_matches or batch.outcomes
        return np.where(self._is_good_match[:, None], of_good_matches, batch.outcomes)

    def adduct_features(self, batch: BatchShares) -> dict[str, Array]:
        return self.choice.features(self._features, self.likelihoods * self._shares(batch))

    def _adduct_logits(self, batch: BatchShares) -> Array:
        return self.choice.logits(self.adduct_features(batch), self._model.adducts or {})

    def of_hypotheses(self, batch: BatchShares) -> Array:
        if not self.choice.has_rivals.any():
            return np.ones(len(self.owner))
        if self._model.adducts is None:
            return self.choice.by_formulas_alone()
        return self.choice.probabilities(self._adduct_logits(batch), batch.adducts)

    def joint(self, batch: BatchShares) -> Array:
        """By hypothesis and outcome, the probability of both. A molecule's sum to 1."""
        posterior = posteriors(self.likelihoods, self._shares(batch))
        if self._model.knows_foreign:
            posterior = _doubting_the_mass(posterior, self.likelihoods, self._shares(batch))
        return posterior * self.of_hypotheses(batch)[:, None]

    def weights(self) -> Array:
        """By molecule, how much it counts in the mix. One without peaks tells nothing of its class."""
        return self._has_peaks * (self._facts.weights() if self._model.knows_foreign else 1.0)

    def telling(self, batch: BatchShares, weights: Array) -> tuple[Array, Array]:
        """The likelihoods and weights of the molecules that count, in an order that does not depend on theirs."""
        scale = (self.likelihoods * self._shares(batch)).sum(1).clip(1e-300)
        parts = np.where(self.choice.has_rivals, self.of_hypotheses(batch) / scale, 1.0)
        likelihoods = self.by_molecule(self.likelihoods * parts[:, None])[weights > 0]
        order = np.lexsort(likelihoods.T)
        return likelihoods[order], weights[weights > 0][order]

    def _of_good_matches(self, outcomes: Array) -> list[float]:
        """The rarer class 1 is in the batch, the more these molecules are judged as if they had come alone."""
        usual = self.usual
        of_the_batch = min(1.0, outcomes[CLASS1] / max(usual[CLASS1], 1e-9))
        return list((of_the_batch * outcomes + (1 - of_the_batch) * usual).tolist())

    def batch_shares(self, mix: Mix | None) -> BatchShares:
        """Under a given mix nothing is inferred, so that no molecule's result depends on another."""
        usual = self.usual
        if mix:
            return BatchShares(shares_of_mix(mix, usual).tolist())
        batch, weights = BatchShares(usual.tolist()), self.weights()
        # The adducts and the mix bear on each other.
        for _ in range(2 if self.choice.has_rivals.any() else 1):
            if self._model.adducts is not None:
                # Only a known structure tells an ion that has lost water from the protonated one of the same formula.
                is_known = by_class(posteriors(self.likelihoods, self._shares(batch)))[:, :2].sum(1)
                adducts = self.choice.inferred_shares(self._adduct_logits(batch), weights[self.owner] * is_known)
                batch = replace(batch, adducts=adducts)
            likelihoods, counts = self.telling(batch, weights)
            outcomes = inferred_shares(likelihoods, usual, counts[None])[0]
            if not self._model.knows_foreign:
                return BatchShares(outcomes.tolist())
            # One stray spectrum in a clean batch must still be caught.
            outcomes[FOREIGN] = max(outcomes[FOREIGN], usual[FOREIGN])
            outcomes /= outcomes.sum()
            batch = BatchShares(outcomes.tolist(), self._of_good_matches(outcomes), batch.adducts)
        return batch
