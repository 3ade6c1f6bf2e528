"""Weigh peaks by how likely they are to be a candidate's ions at all, so that noise does not dilute its score."""

import numpy as np

from casmi_eval.fragments.annotation import annotate
from casmi_eval.fragments.ions import PooledPeaks, telling_weights
from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array


def _explained(peaks: PooledPeaks, formulas: Array, tolerance_da: float) -> Array:
    """By formula and peak, whether a part of the formula has its mass."""
    mz, n_formulas = peaks.mz.astype(np.float32), len(formulas)
    spectrum = Spectra(np.array([0, len(mz)]), mz, mz, mz, np.zeros(1), np.array([peaks.polarity], np.int8))
    rows, metals_da = np.zeros(n_formulas, np.int64), np.full(n_formulas, peaks.metal_da)
    _, errors_da = annotate(spectrum, rows, formulas, metals_da, tolerance_da)
    return np.isfinite(errors_da).reshape(n_formulas, -1)


def credible_weights(peaks: PooledPeaks, formulas: Array, tolerance_da: float) -> tuple[Array, Array]:
    """By formula, the weight of each merged peak, and the number of peaks that this amounts to.

    Some noise has a formula by chance. So a peak counts by the share of the peaks as strong as it that have one.
    """
    is_explained = _explained(peaks, formulas, tolerance_da)
    strongest_first = np.argsort(-peaks.weight, kind="stable")
    n_as_strong = np.searchsorted(-peaks.weight[strongest_first], -peaks.weight, side="right")
    explained_share = is_explained[:, strongest_first].cumsum(1)[:, n_as_strong - 1] / n_as_strong
    credibility = is_explained * explained_share**2
    weights = credibility * telling_weights(peaks)
    # Unexplained intensity still counts against a formula, by the root of what is left.
    total = np.sqrt((is_explained * peaks.weight).sum(1) * peaks.weight.sum())
    return weights * (total / weights.sum(1).clip(1e-12))[:, None], credibility.sum(1)
