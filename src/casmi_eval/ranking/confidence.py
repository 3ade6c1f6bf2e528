"""The calibrated probability that a molecule's first guess is right."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from casmi_eval.ranking.policy import Calibration
from casmi_eval.ranking.table import Groups, column

_INVERSE_RIDGE = 0.3
_MIN_EACH_OUTCOME = 5
_OF_FIRST_GUESS = ("library_similarity", "analog_morgan_best", "fingerprint_score", "cleavage_score", "formula_score")


def _features(ranked: pd.DataFrame) -> pd.DataFrame:
    """By molecule: how far the first guess stands out, and how well it fits at all. The answer may be in no source."""
    kept = ranked[ranked["rank"] > 0]
    groups, first = Groups(kept["molecule"].to_numpy()), (kept["rank"] == 1).to_numpy()
    score = column(kept, "class2_score")
    lead = score - groups.sum(score * first)
    features = {
        "log_share": -np.log(groups.sum(np.exp(lead.clip(max=20)))),
        "margin": np.tanh(-groups.max(np.where(first, -10, lead)) / 2),
        "alone": groups.sizes[groups.owner] == 1,
        "log_pool_size": np.log(groups.sizes[groups.owner]),
        "mass_support": column(kept, "mass_support"),
        **{name: column(kept, name) for name in _OF_FIRST_GUESS},
    }
    return pd.DataFrame(features, kept["molecule"].to_numpy(), dtype=float)[first]


def fit_confidence(ranked: pd.DataFrame, right_first: pd.Series, weights: pd.Series) -> Calibration | None:
    """A logistic regression on a panel; None if the panel is too small. The series are by molecule."""
    from sklearn.linear_model import LogisticRegression  # Prediction does without it.

    features = _features(ranked)
    outcome = right_first[features.index].to_numpy(bool)
    if min(outcome.sum(), (~outcome).sum()) < _MIN_EACH_OUTCOME:
        return None
    centre, scale = features.mean(), features.std().clip(lower=1e-6)
    weight = weights[features.index] / weights[features.index].mean()
    regression = LogisticRegression(C=_INVERSE_RIDGE, solver="newton-cholesky", tol=1e-10)
    with threadpool_limits(1):
        regression.fit(((features - centre) / scale).to_numpy(), outcome, weight.to_numpy())
    slopes = regression.coef_[0] / scale
    return Calibration(float(regression.intercept_[0] - (slopes * centre).sum()), slopes.to_dict())


def confidence(ranked: pd.DataFrame, calibration: Calibration | None) -> pd.Series:
    """By molecule; empty without a calibration."""
    if calibration is None:
        return pd.Series(dtype=float)
    logit = (_features(ranked) * pd.Series(calibration.slopes)).sum(axis=1) + calibration.intercept
    return 0.5 + 0.5 * np.tanh(logit / 2)
