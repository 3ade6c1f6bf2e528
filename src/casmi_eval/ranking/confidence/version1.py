"""The confidence in a first guess, as a model of format 1 gives it. Later models have `probability.py`."""

import numpy as np
import pandas as pd

from casmi_eval.ranking.policy import Calibration
from casmi_eval.ranking.table import Groups, column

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


def confidence(ranked: pd.DataFrame, calibration: Calibration | None) -> pd.Series:
    """By molecule; empty without a calibration."""
    if calibration is None:
        return pd.Series(dtype=float)
    logit = (_features(ranked) * pd.Series(calibration.slopes)).sum(axis=1) + calibration.intercept
    return 0.5 + 0.5 * np.tanh(logit / 2)
