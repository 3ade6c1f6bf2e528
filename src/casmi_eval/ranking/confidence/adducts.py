"""Which hypothesis of a molecule's mass is right, and so which adduct each of its spectra has."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from casmi_eval.fragments.ions import metal_shift_da
from casmi_eval.queries.hypotheses import usual_share
from casmi_eval.ranking.confidence.outcomes import CLASS1, UNREACHED, WIDE
from casmi_eval.ranking.confidence.probability import softmax
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.table import Groups, hypothesis_keys
from casmi_eval.support.arrays import Array

_LONGEST_LAG, _GREATEST_LOG_ODDS = 15.0, 8.0
_OF_THE_CANDIDATES = ("has_known", "known_score", "library_similarity", "known_analog_morgan_best")
_PRIOR_MOLECULES, _ROUNDS = 10.0, 30
# What is left of a molecule that has no spectrum, or whose method weighs no adducts.
_ONLY_HYPOTHESIS = {
    "hypothesis": 0,
    "adduct": "",
    "neutral_da": np.nan,
    "is_stated": True,
    "hint_odds": 1.0,
    "n_peaks": 0,
    "formula_evidence": np.nan,
    "formula_lead": 0.0,
}


def hypotheses_in_play(facts: QueryFacts, scored: pd.DataFrame) -> pd.DataFrame:
    """By key, at least one for each molecule. A stated adduct has only those rivals that have a candidate."""
    molecules = facts.has_peaks.index
    table = pd.DataFrame({"molecule": molecules, **_ONLY_HYPOTHESIS})
    if (listed := facts.hypotheses) is not None:
        is_rival = listed.groupby("molecule")["is_stated"].transform("any") & ~listed["is_stated"]
        listed = listed[~is_rival | np.isin(hypothesis_keys(listed), hypothesis_keys(scored))]
        table = pd.concat([listed[table.columns], table[~table["molecule"].isin(listed["molecule"])]])
    table = table.set_index(hypothesis_keys(table)).sort_index()
    owner = molecules.get_indexer(pd.Index(table["molecule"]))
    noise_share = 0.0 if facts.noise_shares is None else facts.noise_shares.to_numpy()[owner]
    return table.assign(owner=owner, noise_share=noise_share)


class AdductChoice:
    """A softmax over each molecule's hypotheses, given as `hypotheses_in_play`."""

    def __init__(self, hypotheses: pd.DataFrame) -> None:
        self._table, self.groups = hypotheses, Groups(hypotheses["molecule"].to_numpy())
        self._adduct_of, self._adducts = pd.factorize(hypotheses["adduct"], sort=True)
        self._is_stated = hypotheses["is_stated"].to_numpy(bool)
        self._has_stated = self.groups.sum(self._is_stated.astype(int)) > 0
        self.has_rivals = self.groups.sizes[self.groups.owner] > 1
        self.is_open = self.has_rivals & ~self._has_stated

    def _formula_lags(self) -> Array:
        """How much worse its formulas explain the spectra than the best hypothesis's. A stated adduct has no lag."""
        evidence = self._table["formula_evidence"].to_numpy(float)
        best = self.groups.max(evidence)
        lags = np.nan_to_num(best - evidence, nan=_LONGEST_LAG).clip(0, _LONGEST_LAG)
        return np.where(self._has_stated | np.isnan(best), 0.0, lags)

    def features(self, of_outcomes: pd.DataFrame, joint: Array) -> dict[str, Array]:
        """`joint` has the likelihood of each outcome times its share."""
        total = joint.sum(1).clip(1e-300)

        def log_odds_against(rest: Array) -> Array:
            return np.log(total / rest.clip(1e-300)).clip(0, _GREATEST_LOG_ODDS)

        shared = {
            "formulas": -self._formula_lags(),
            "candidates": log_odds_against(joint[:, UNREACHED:WIDE].sum(1)),
            "references": log_odds_against(total - joint[:, CLASS1]),
            **{name: of_outcomes[name].to_numpy() for name in _OF_THE_CANDIDATES},
        }
        # A sodiated molecule fragments poorly, so its evidence is weighed apart.
        has_metal = np.array([metal_shift_da(name) > 0 for name in self._adducts], bool)[self._adduct_of]
        with_metal = {f"{name}_with_metal": values * has_metal for name, values in shared.items()}
        by_adduct = {name: (self._adduct_of == number) * self.is_open for number, name in enumerate(self._adducts)}
        return shared | with_metal | by_adduct | {"is_stated": self._is_stated.astype(float)}

    def log_priors(self, shares: Mapping[str, float]) -> Array:
        """`shares` has those of the adducts that are not as usual."""
        own = np.array([shares.get(name, usual_share(name)) for name in self._adducts])[self._adduct_of]
        return np.where(self._is_stated, 0.0, np.log(own * self._table["hint_odds"].to_numpy(float)))

    def logits(self, features: Mapping[str, Array], weights: Mapping[str, float]) -> Array:
        terms = (weight * features[name] for name, weight in weights.items() if name in features)
        return sum(terms, np.zeros(len(self._table)))

    def probabilities(self, logits: Array, shares: Mapping[str, float]) -> Array:
        return softmax(logits + self.log_priors(shares), self.groups)

    def by_formulas_alone(self) -> Array:
        """The probabilities where no model weighs the candidates."""
        return softmax(self.log_priors({}) - self._formula_lags(), self.groups)

    def shares_given(self, counts: Array) -> dict[str, float]:
        """Each adduct's share within its polarity, from how often each open hypothesis holds."""
        totals = np.bincount(self._adduct_of, counts * self.is_open, len(self._adducts))
        signs = np.array([name[-1:] for name in self._adducts])
        shares = {}
        for name, own, sign in zip(self._adducts, totals.tolist(), signs, strict=True):
            if own > 0:
                share = (own + _PRIOR_MOLECULES * usual_share(name)) / (totals[signs == sign].sum() + _PRIOR_MOLECULES)
                shares[name] = round(float(share), 8)  # so that the order of the molecules changes nothing
        return shares

    def inferred_shares(self, logits: Array, weights: Array) -> dict[str, float]:
        """The shares that make these molecules likeliest. A hypothesis counts by its weight, if it holds."""
        shares: dict[str, float] = {}
        for _ in range(_ROUNDS if self.is_open.any() else 0):
            shares = self.shares_given(weights * self.probabilities(logits, shares))
        return shares
