"""What a molecule's evidence tells of its class before any answer is known, and the mix of classes in a set."""

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import Comparability
from casmi_eval.ranking.policy import Logits
from casmi_eval.ranking.table import Groups, column
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array

CLASS1, CLASS2, GENERATED, UNREACHED = range(4)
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


class _Side:
    """The known or the generated candidates. Each method gives a value for each molecule, 0 if it has none."""

    def __init__(self, table: pd.DataFrame, rows: Array, molecules: pd.Index) -> None:
        self._table, self._rows, self._size = table, rows, len(molecules)
        self._groups = Groups(table["molecule"].to_numpy()[rows])
        self._places = molecules.get_indexer(pd.Index(self._groups.molecules))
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

    def greatest(self, name: str) -> Array:
        return self._spread(self._groups.max(self.values(name))[self._groups.starts])

    def lead(self, name: str, floor: float) -> Array:
        """How far the greatest lies above the next, which is at least `floor`."""
        values, groups = self.values(name), self._groups
        others = values.copy()
        others[groups.order(values)[groups.starts]] = floor
        return self._spread((groups.max(values) - groups.max(others))[groups.starts])


def molecule_features(table: pd.DataFrame, is_known: Array, is_generated: Array, molecules: pd.Index) -> pd.DataFrame:
    """Describe each molecule by the rows that the two masks keep. No feature depends on the threshold or the mix."""
    known, generated = (_Side(table, np.flatnonzero(rows), molecules) for rows in (is_known, is_generated))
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
    return pd.DataFrame(np.column_stack(list(features.values())).astype(float), molecules, list(features))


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
    """Turn a mix of the three classes into shares of the four outcomes. Class 3 is split as in `usual`."""
    class3 = usual[[GENERATED, UNREACHED]]
    split = class3 / class3.sum() if class3.sum() else np.array([0.0, 1.0])
    return np.array([mix[0], mix[1], *(mix[2] * split)]) / sum(mix)


def by_class(shares: Array) -> Array:
    """The last axis, of the four outcomes, as the three classes."""
    return np.stack([shares[..., 0], shares[..., 1], shares[..., GENERATED] + shares[..., UNREACHED]], -1)
