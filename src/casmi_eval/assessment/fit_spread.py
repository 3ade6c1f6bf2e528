"""How far the fits of one method lie apart."""

from typing import TypedDict

import numpy as np

from casmi_eval.support.arrays import Array


class FitSpread(TypedDict):
    """The MRR of each fit, of which the first is the submitted one, with their mean and standard deviation."""

    n: int
    mrrs: list[float]
    mean_mrr: float
    sd_mrr: float
    n_unsteady: int  # the molecules whose reciprocal rank is not the same in all fits


def fit_spread(reciprocal_ranks: Array) -> FitSpread | None:
    """Of a row for each fit and a column for each molecule. None for one fit."""
    if len(reciprocal_ranks) == 1:
        return None
    mrrs = reciprocal_ranks.mean(axis=1)
    return {
        "n": len(mrrs),
        "mrrs": mrrs.tolist(),
        "mean_mrr": float(mrrs.mean()),
        "sd_mrr": float(mrrs.std(ddof=1)),
        "n_unsteady": int(np.count_nonzero(np.ptp(reciprocal_ranks, axis=0))),
    }


def spread_in_words(spread: FitSpread) -> str:
    if not spread["n_unsteady"]:
        return f"MRR {spread['mean_mrr']:.3f} in each of {spread['n']} fits, which rank every answer alike"
    return (
        f"mean MRR {spread['mean_mrr']:.3f} over {spread['n']} fits, standard deviation {spread['sd_mrr']:.3f}, "
        f"from {min(spread['mrrs']):.3f} to {max(spread['mrrs']):.3f}"
    )


def submitted_fit_sentence(spread: FitSpread) -> str:
    return (
        f"The first fit ({spread['mrrs'][0]:.3f}) is the one that is submitted and frozen, whatever its score; "
        "every other figure here is of that fit."
    )
