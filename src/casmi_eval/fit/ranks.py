"""Where answers rank."""

import numpy as np
import pandas as pd

from casmi_eval.support.arrays import Array


def reciprocal(ranks: Array | pd.Series, k: int) -> Array:
    """0 for a rank that is past k, missing or 0."""
    values = pd.Series(ranks).to_numpy(float, na_value=0.0)
    return np.where((values >= 1) & (values <= k), 1 / values.clip(1), 0.0)


def answer_ranks(molecule: Array, ranks: Array, right: Array, molecules: pd.Index) -> pd.Series:
    """The rank of each molecule's first right candidate, NA if none is in its pool."""
    found = right & (ranks > 0)
    return pd.Series(ranks[found]).groupby(molecule[found]).min().reindex(molecules).astype("Int64")
