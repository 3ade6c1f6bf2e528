"""What an MS1 spectrum shows of a precursor: its height and its isotope peaks."""

from typing import NamedTuple

import numpy as np

from casmi_eval.chem.adducts import CARBON_13_SHIFT_DA
from casmi_eval.support.arrays import Array

_TOLERANCE_PPM = 15.0
_LEAST_TOLERANCE_DA = 0.004
_N_ISOTOPE_PEAKS = 4
# A nominal step is the least for nitrogen, and the most for hydrogen. An Orbitrap parts them into several peaks.
_LEAST_STEP_DA, _HYDROGEN_STEP_DA = 0.99703, 1.00628
_MOST_CARBON_13_PER_DA = 1.5 * 0.0108 / 13  # of the ratio of M+1 to M: a hydrocarbon's, and half as much again


class IsotopePattern(NamedTuple):
    height: float
    ratios: tuple[float, ...]  # of M+1, M+2 and so on; empty if none is seen, or if the precursor is itself one
    isotope_peak: int  # 1 if the precursor is the M+1 peak of a lighter ion, and so on


def mz_tolerance(mz: float) -> float:
    return max(_LEAST_TOLERANCE_DA, mz * _TOLERANCE_PPM * 1e-6)


def _highest_near(mzs: Array, intensities: Array, mz: float) -> tuple[float, float]:
    """The m/z and height of the highest peak at `mz`. The height is 0 if there is none."""
    near = np.flatnonzero(np.abs(mzs - mz) <= mz_tolerance(mz))
    if not len(near):
        return mz, 0.0
    highest = near[intensities[near].argmax()]
    return float(mzs[highest]), float(intensities[highest])


def _isotope_peak(mzs: Array, intensities: Array, mz: float, height: float, charge: int) -> int:
    """How many steps of 13C lead down to a peak whose carbons can account for this one."""
    for n_steps in range(_N_ISOTOPE_PEAKS):
        mz, lighter_height = _highest_near(mzs, intensities, mz - CARBON_13_SHIFT_DA / charge)
        if height > lighter_height * mz * charge * _MOST_CARBON_13_PER_DA:
            return n_steps
        height = lighter_height
    return _N_ISOTOPE_PEAKS


def isotope_pattern(mzs: Array, intensities: Array, precursor_mz: float, charge: int = 1) -> IsotopePattern | None:
    """None if the spectrum lacks the precursor. `charge` has no sign."""
    is_near = (np.abs(mzs - precursor_mz) <= _N_ISOTOPE_PEAKS + 1) & np.isfinite(intensities) & (intensities > 0)
    mzs, intensities = mzs[is_near], intensities[is_near]
    mz, height = _highest_near(mzs, intensities, precursor_mz)
    if not height:
        return None
    if isotope_peak := _isotope_peak(mzs, intensities, mz, height, charge):
        return IsotopePattern(height, (), isotope_peak)
    shifts_da, tolerance_da = (mzs - mz) * charge, mz_tolerance(mz) * charge
    ratios: list[float] = []
    for step in range(1, _N_ISOTOPE_PEAKS + 1):
        least_da = step * _LEAST_STEP_DA - tolerance_da
        most_da = max(step * CARBON_13_SHIFT_DA + tolerance_da, _HYDROGEN_STEP_DA)
        ratio = float(intensities[(shifts_da >= least_da) & (shifts_da <= most_da)].sum() / height)
        if not ratio and step % 2 == 0:  # An odd peak may be too weak to see, between those of chlorine or bromine.
            break
        ratios.append(ratio)
    return IsotopePattern(height, tuple(np.trim_zeros(ratios, "b")), 0)
