"""The confidence in a first guess. A model of format 1 has this in place of a model of probabilities."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_OF_FIRST_GUESS = (
    "mass_support",
    "library_similarity",
    "analog_morgan_best",
    "fingerprint_score",
    "cleavage_score",
    "formula_score",
)
_LEAST_LEAD, _MOST_LEAD = -10.0, 20.0


def _features(ranked: pd.DataFrame) -> pd.DataFrame:
    """By molecule: how far the first guess stands out, and how well it fits at all. The answer may be in no source."""
    kept = ranked[ranked["rank"] > 0].set_index("molecule")
    is_first, score = kept["rank"] == 1, kept["class2_score"].fillna(0)
    lead = score - (score * is_first).groupby("molecule").transform("sum")
    pool_size = kept.groupby("molecule").size()
    features = {
        "log_share": -np.log(np.exp(lead.clip(upper=_MOST_LEAD)).groupby("molecule").sum()),
        "margin": np.tanh(-lead.mask(is_first, _LEAST_LEAD).groupby("molecule").max() / 2),
        "alone": pool_size == 1,
        "log_pool_size": np.log(pool_size),
        # A method may lack some of these kinds of evidence.
        **{name: kept.loc[is_first, name].fillna(0) for name in _OF_FIRST_GUESS if name in kept},
    }
    return pd.DataFrame(features, dtype=float)


@dataclass(frozen=True)
class Calibration:
    """A logistic regression, with a slope for each feature by name."""

    intercept: float
    slopes: dict[str, float]

    def confidence(self, ranked: pd.DataFrame) -> pd.Series:
        """Return, by molecule, the probability that its first guess is right."""
        logit = (_features(ranked) * pd.Series(self.slopes)).sum(axis=1) + self.intercept
        return 0.5 + 0.5 * np.tanh(logit / 2)
