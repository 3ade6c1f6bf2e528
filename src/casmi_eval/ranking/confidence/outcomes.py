"""What a molecule's evidence tells of its class before any answer is known, and the mix of classes in a set."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import Comparability
from casmi_eval.queries.found_formulas import LEAST_PROBABILITY
from casmi_eval.ranking.policy import N_OUTCOMES, Logits
from casmi_eval.ranking.table import Groups, column, hypothesis_keys
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array

CLASS1, CLASS2, GENERATED, UNREACHED, UNLISTED, FOREIGN = range(N_OUTCOMES)
WIDE = N_OUTCOMES  # Only a model that was fitted with a wide database has it, and only where it meets one.
_AMPLE_EVIDENCE = 5.0
_KNEES = (0.5, 0.75)  # library similarities
_OF_THE_BEST = (
    "analog_morgan_best",
    "analog_morgan_mean",
    "analog_pairs_sharp_regression",
    "fingerprint_score",
    "fragment_score",
    "cleavage_score",
    "cleavage_overlap",
    "formula_score",
    "formula_exactness",
)
_OF_A_PROPOSAL = ("proposal_lead", "proposal_seeds", "proposal_seed_fit", "proposal_log_rate")
_OF_THE_LIBRARY = (
    "library_similarity",
    "library_mean_similarity",
    "library_coarse_similarity",
    "library_shifted_similarity",
)


class Side:
    """The candidates of one kind of origin. Each method gives a value for each hypothesis, 0 if it has none."""

    def __init__(self, table: pd.DataFrame, rows: Array, keys: pd.Index) -> None:
        self._table, self._rows, self._size = table, rows, len(keys)
        self._groups = Groups(hypothesis_keys(table)[rows])
        self._places = keys.get_indexer(pd.Index(self._groups.molecules))
        self._best = self._groups.order(self.values("class2_score"))[self._groups.starts]
        self.size = self._spread(self._groups.sizes)

    def _spread(self, values: Array) -> Array:
        spread = np.zeros(self._size)
        spread[self._places] = values
        return spread

    def values(self, name: str) -> Array:
        return column(self._table, name)[self._rows] if len(self._rows) else np.zeros(0)

    def of_best(self, name: str) -> Array:
        return self._spread(self.values(name)[self._best])

    def of_best_match(self, name: str) -> Array:
        by_match = self._groups.order(self.values("library_similarity"))
        return self._spread(self.values(name)[by_match[self._groups.starts]])

    def greatest(self, name: str) -> Array:
        return self._spread(self._groups.max(self.values(name))[self._groups.starts])

    def log_total(self, name: str, weight: float) -> Array:
        """The logarithm of the sum of the exponentials of a column, times `weight`."""
        values, groups = weight * self.values(name), self._groups
        greatest = groups.max(values)
        return self._spread((greatest + np.log(groups.sum(np.exp(values - greatest))))[groups.starts])

    def formula_probability(self) -> Array:
        """The probability that any of their formulas is right, as those were found without structures."""
        fits = column(self._table, "formula_fit", -np.inf)[self._rows]
        formulas = self._table["formula"].to_numpy()[self._rows] if "formula" in self._table else fits
        is_first = ~pd.DataFrame({"owner": self._groups.owner, "formula": formulas}).duplicated().to_numpy()
        return self._spread(self._groups.sum(np.exp(fits) * is_first)[self._groups.starts]).clip(0, 1)

    def lead(self, name: str, floor: float) -> Array:
        """How far the greatest lies above the next, which is at least `floor`."""
        values, groups = self.values(name), self._groups
        others = values.copy()
        others[groups.order(values)[groups.starts]] = floor
        return self._spread((groups.max(values) - groups.max(others))[groups.starts])


def _formula_features(known: Side, generated: Side, hypotheses: pd.DataFrame) -> dict[str, Array]:
    """How the candidates' formulas compare with the best that were found without any structure."""
    evidence = hypotheses["formula_evidence"].to_numpy(float)
    has_formulas, listed = ~np.isnan(evidence), known.formula_probability()
    return {
        "has_formulas": has_formulas,
        "formula_evidence": np.tanh(np.nan_to_num(evidence) / _AMPLE_EVIDENCE),
        "formula_lead": hypotheses["formula_lead"].to_numpy(float),
        "listed_formulas": listed,
        "log_listed_formulas": np.log(listed + LEAST_PROBABILITY) * has_formulas,
        "known_formula_fit": known.of_best("formula_fit"),
        "generated_formula_fit": generated.of_best("formula_fit"),
        "log_peaks": np.log1p(hypotheses["n_peaks"].to_numpy(float)),
        "noise_share": hypotheses["noise_share"].to_numpy(float),
    }


def _match_features(known: Side) -> dict[str, Array]:
    """What makes the best library match worth more or less than its similarity."""
    similarity, best_score = known.greatest("library_similarity"), known.greatest("class2_score")
    return {
        **{f"library_over_{knee}": (similarity - knee).clip(0) for knee in _KNEES},
        "best_over_knee": (known.of_best("library_similarity") - _KNEES[0]).clip(0),
        "match_peaks": similarity * np.log1p(known.of_best_match("library_matched_peaks")),
        "match_adduct": similarity * known.of_best_match("library_same_adduct"),
        "match_lag": similarity * np.tanh((best_score - known.of_best_match("class2_score")) / 2),
        "library_route_lead": known.greatest("class1_score") - best_score,
    }


def outcome_features(
    table: pd.DataFrame, is_known: Array, is_generated: Array, hypotheses: pd.DataFrame
) -> pd.DataFrame:
    """Describe each hypothesis by the rows that the two masks keep. No feature depends on the threshold or the mix."""
    known, generated = (Side(table, np.flatnonzero(rows), hypotheses.index) for rows in (is_known, is_generated))
    has_both = (known.size > 0) & (generated.size > 0)
    comparability = known.of_best("library_comparability")
    features = {
        "has_known": known.size > 0,
        "has_generated": generated.size > 0,
        "log_pool_size": np.log1p(known.size),
        "nearest_analog": np.maximum(
            known.greatest("analog_top_similarity"), generated.greatest("analog_top_similarity")
        ),
        **{name: known.greatest(name) for name in _OF_THE_LIBRARY},
        "library_root": np.sqrt(known.greatest("library_similarity")),
        "library_lead": known.lead("library_similarity", 0),
        "any_reference": known.greatest("library_comparability") > Comparability.NO_REFERENCE,
        "best_has_reference": comparability > Comparability.NO_REFERENCE,
        "best_is_comparable": comparability == Comparability.SAME_ADDUCT_AND_PRECISE,
        "best_similarity": known.of_best("library_similarity"),
        "known_score": known.greatest("class2_score"),
        "known_margin": np.tanh(known.lead("class2_score", -10) / 2) * (known.size > 1),
        "mass_support": known.of_best("mass_support"),
        "generated_score": generated.greatest("class2_score"),
        "generated_margin": np.tanh(generated.lead("class2_score", -10) / 2),
        **{name: generated.of_best(name) for name in _OF_A_PROPOSAL},
    }
    for name in _OF_THE_BEST:
        features[f"known_{name}"] = known.of_best(name)
        features[f"gain_{name}"] = (generated.of_best(name) - known.of_best(name)) * has_both
    errors_ppm = [np.abs(side.of_best("mass_error_ppm")) for side in (known, generated)]
    features["gain_mass_error"] = np.tanh((errors_ppm[0] - errors_ppm[1]) / 5) * has_both
    # New features go last, since a stored `Coverage` knows them by their place.
    features |= _formula_features(known, generated, hypotheses) | _match_features(known)
    return pd.DataFrame(np.column_stack(list(features.values())).astype(float), hypotheses.index, list(features))


def logits_of(features: pd.DataFrame, logits: Logits) -> Array:
    """Return logits by molecule and outcome, summed a feature at a time so that none depends on other molecules."""
    total = np.tile(logits.intercepts, (len(features), 1))
    values = dict(zip(features.columns.tolist(), features.to_numpy().T, strict=True))
    for name, slopes in logits.slopes.items():
        total += values[name][:, None] * slopes
    return total


# The model's own shares count as this many molecules. Each query tells far less than a labelled one would, so more
# flatters a batch that is mostly of class 3. Chosen with benchmarks/forecast.py.
PRIOR_MOLECULES = 2.0
USUAL_WIDE_SHARE = 0.25  # of class 2, where nothing else is known
_MOST_ROUNDS, _SETTLED = 300, 1e-5


def posteriors(likelihoods: Array, shares: Array) -> Array:
    """Return probabilities by molecule and outcome. A molecule for which none is left possible gets the shares."""
    joint = likelihoods * shares
    joint = np.where(joint.sum(1, keepdims=True) > 0, joint, shares)
    return joint / joint.sum(1, keepdims=True)


def inferred_shares(likelihoods: Array, prior: Array, counts: Array) -> Array:
    """Infer the outcomes' shares once for each row of `counts`, which says how often each molecule counts."""
    shares = np.broadcast_to(prior, (len(counts), likelihoods.shape[1]))
    for _ in range(_MOST_ROUNDS):
        expected = shares * ((counts / (shares @ likelihoods.T).clip(1e-300)) @ likelihoods) + PRIOR_MOLECULES * prior
        before, shares = shares, expected / expected.sum(1, keepdims=True)
        if np.abs(shares - before).max() < _SETTLED:
            break
    return shares


def shares_of_mix(mix: Mix, usual: Array) -> Array:
    """Turn a mix of the three classes into shares of the outcomes. Class 3 is split, and foreign is, as in `usual`."""
    class3, foreign = usual[GENERATED:FOREIGN], usual[FOREIGN:WIDE]
    split = class3 / class3.sum() if class3.sum() else np.arange(GENERATED, GENERATED + len(class3)) == UNREACHED
    of_classes = np.array([mix[0], mix[1], *(mix[2] * split)]) / sum(mix)
    shares = np.concatenate([of_classes * (1 - foreign.sum()), foreign])
    return with_wide_share(shares) if len(usual) > WIDE else shares


def with_wide_share(shares: Array) -> Array:
    """Split the usual share of the outcome `WIDE` off class 2."""
    widened = np.append(shares, USUAL_WIDE_SHARE * shares[CLASS2])
    widened[CLASS2] -= widened[WIDE]
    return widened


def by_class(shares: Array) -> Array:
    """The last axis, of the outcomes, as the three classes. A foreign spectrum has none."""
    class2 = shares[..., CLASS2] + shares[..., WIDE:].sum(-1)
    return np.stack([shares[..., CLASS1], class2, shares[..., GENERATED:FOREIGN].sum(-1)], -1)


def mix_of(shares: Sequence[float]) -> Array:
    """The classes' shares among the spectra that are not foreign."""
    return by_class(np.array(shares)) / (1 - sum(shares[FOREIGN:WIDE]))
