"""Noise, as told by the peaks at masses that no organic ion can have."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.library.conditions import FAMILIES
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.settings import Peaks
from casmi_eval.support.arrays import Array

# The mass defects of singly charged organic ions lie between those of iodine and of an alkane.
_LOWEST_DEFECT = (-0.03, -0.0009)  # in Da, and in Da for each Da
_HIGHEST_DEFECT = (0.03, 0.00118)
_LEAST_CHANCE = 0.1
UNIT_RESOLUTION = FAMILIES.index("unit resolution")  # Its masses tell nothing of noise.


class Noise(NamedTuple):
    """An estimate for one spectrum. Random peaks fall on possible masses too, and those are allowed for."""

    n_peaks: float = 0.0
    height: float = 0.0  # their median, against the strongest peak
    share: float = 0.0  # of the intensity; about 1 for pure noise


def _impossible_share(mz: Array) -> Array:
    """The share of the masses near each that no organic ion has."""
    widths_da = _HIGHEST_DEFECT[0] - _LOWEST_DEFECT[0] + (_HIGHEST_DEFECT[1] - _LOWEST_DEFECT[1]) * mz
    return (1 - widths_da).clip(0)


def noise_of(mz: Array, intensity: Array) -> Noise:
    chances = _impossible_share(mz)
    is_impossible = (mz - _LOWEST_DEFECT[0] - _LOWEST_DEFECT[1] * mz) % 1 > 1 - chances
    if not is_impossible.any():
        return Noise()
    by_chance = max(_LEAST_CHANCE, float(chances.mean()))
    return Noise(
        n_peaks=min(len(mz), is_impossible.sum() / by_chance),
        height=np.median(intensity[is_impossible]) / intensity.max(),
        share=intensity[is_impossible].sum() / intensity.sum() / by_chance,
    )


def noise_shares(queries: QuerySet, peaks: Peaks) -> pd.Series:
    """By molecule, the share of its own spectra's intensity that is noise, from 0 to 1."""
    spectra, conditions = queries.cleaned(peaks), queries.conditions
    is_telling = (np.diff(spectra.offsets) > 0) & ~queries.is_borrowed & (conditions["instrument"] != UNIT_RESOLUTION)
    rows = np.flatnonzero(is_telling)
    shares = pd.Series(
        [noise_of(*spectra.peaks_of(row)).share for row in rows.tolist()], queries.molecule_of[rows], float
    )
    return shares.groupby(level=0).mean().clip(0, 1).reindex(queries.numbers, fill_value=0.0)
