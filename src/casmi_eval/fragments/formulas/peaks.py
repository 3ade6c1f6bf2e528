"""A molecule's peaks as neutral parts, pooled over its spectra, with an index that finds them from heteroatoms."""

from typing import NamedTuple

import numpy as np

from casmi_eval.chem.adducts import PROTON_DA
from casmi_eval.fragments.formulas.elements import ATOM_DA, H
from casmi_eval.fragments.formulas.enumeration import MAX_MASS_DA
from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

MAX_PEAKS, _MAX_POOLED = 40, 2000
BINS_PER_DA = 400
N_BINS = 12 * BINS_PER_DA
WINDOW_DA, WINDOW_PPM = 0.004, 15.0  # added up, how far a peak may lie from its formula
_CARBON_13_DA, _HALOGEN_DA = 1.00335, 1.9975  # between isotope peaks
_ISOTOPE_DA, _ISOTOPE_PPM = 0.0009, 4.0  # added up, how far they may be from that
_MOST_CARBON_13_PER_DA = 0.002  # over twice what a hydrocarbon has
_LEAST_HALOGEN_RATIO, _MOST_HALOGEN_RATIO = 0.13, 4.0
_LEAST_PART_DA, _MOST_HYDROGENS = 10.0, 150


class NeutralPeaks(NamedTuple):
    """By ascending mass. `weight` and `intensity` each sum to 1."""

    neutral_da: Array  # without the proton that the ion gained or lost
    metal_da: Array  # what it weighs more if it holds its adduct's metal in place of a hydrogen
    weight: Array
    intensity: Array
    # Its peak of chlorine-37 or bromine-81, over itself. 0 if it has only one of carbon-13; NaN if it has neither.
    halogen_ratio: Array


class PeakIndex(NamedTuple):
    """By the mass of a part's heteroatoms modulo that of carbon, the peaks that some count of hydrogens would fit."""

    starts: Array
    entries: Array  # peak, hydrogens, and 1 if it holds the metal


@kernel
def _merge(peaks: NeutralPeaks, order: Array) -> None:
    """Going by `order`, strongest first, let each peak absorb its repeats, whose weights become 0."""
    for place in range(len(order)):
        peak = order[place]
        if peaks.weight[peak] == 0:
            continue
        own_da = peaks.neutral_da[peak]
        reach_da = WINDOW_DA + 1e-6 * WINDOW_PPM * own_da
        for other in order[place + 1 :]:
            is_repeat = abs(peaks.neutral_da[other] - own_da) <= reach_da
            if is_repeat and peaks.weight[other] > 0 and peaks.metal_da[other] == peaks.metal_da[peak]:
                peaks.weight[peak] += peaks.weight[other]
                peaks.intensity[peak] += peaks.intensity[other]
                share = peaks.weight[other] / peaks.weight[peak]
                peaks.neutral_da[peak] += share * (peaks.neutral_da[other] - peaks.neutral_da[peak])
                peaks.weight[other] = 0


@kernel
def _fold_isotopes(peaks: NeutralPeaks) -> None:
    """Zero the weights of the isotope peaks that a wide isolation lets through, and fill `halogen_ratio`."""
    for peak in range(len(peaks.weight)):
        own_da = peaks.neutral_da[peak]
        reach_da = _ISOTOPE_DA + 1e-6 * _ISOTOPE_PPM * own_da
        for other in range(peak + 1, len(peaks.weight)):
            gap_da, ratio = peaks.neutral_da[other] - own_da, peaks.intensity[other] / peaks.intensity[peak]
            if gap_da > _HALOGEN_DA + reach_da:
                break
            if abs(gap_da - _CARBON_13_DA) <= 1.3 * reach_da and ratio <= 0.05 + _MOST_CARBON_13_PER_DA * own_da:
                peaks.weight[other], peaks.halogen_ratio[peak] = 0, 0
            elif abs(gap_da - _HALOGEN_DA) <= reach_da and ratio <= _MOST_HALOGEN_RATIO:
                is_halogen = ratio >= _LEAST_HALOGEN_RATIO
                peaks.weight[other], peaks.halogen_ratio[peak] = 0, ratio if is_halogen else 0


def _weightiest(peaks: NeutralPeaks, count: int) -> NeutralPeaks:
    kept = np.lexsort((peaks.neutral_da, -peaks.weight))[: min(count, np.count_nonzero(peaks.weight))]
    kept = kept[np.argsort(peaks.neutral_da[kept], kind="stable")]
    return NeutralPeaks(*(values[kept] for values in peaks))


def pooled_peaks(spectra: Spectra, metals_da: Array) -> NeutralPeaks:
    """Pool the spectra, each of which has a value of `metals_da`, and keep the `MAX_PEAKS` weightiest peaks."""
    sizes = np.diff(spectra.offsets)
    neutral_da = spectra.mz.astype(float) - spectra.polarity.repeat(sizes) * PROTON_DA
    weight, intensity = spectra.weight.astype(float), spectra.intensity.astype(float)
    weight[(neutral_da < _LEAST_PART_DA) | (neutral_da > 2 * MAX_MASS_DA)] = 0
    peaks = NeutralPeaks(neutral_da, metals_da.repeat(sizes), weight, intensity, np.full(len(weight), np.nan))
    if len(weight) > _MAX_POOLED:
        peaks = _weightiest(peaks, _MAX_POOLED)
    _merge(peaks, np.lexsort((peaks.neutral_da, -peaks.weight)))
    peaks = _weightiest(peaks, _MAX_POOLED)
    _fold_isotopes(peaks)
    peaks = _weightiest(peaks, MAX_PEAKS)
    return peaks._replace(weight=peaks.weight / peaks.weight.sum(), intensity=peaks.intensity / peaks.intensity.sum())


@kernel
def index_of(peaks: NeutralPeaks) -> PeakIndex:
    """Count each bin's entries in a first pass, and place them in a second."""
    starts, entries = np.zeros(N_BINS + 2, np.int32), np.empty((0, 3), np.int16)
    for is_placing in range(2):
        for peak in range(len(peaks.weight)):
            reach_da = WINDOW_DA + 1e-6 * WINDOW_PPM * peaks.neutral_da[peak]
            for metal in range(2 if peaks.metal_da[peak] else 1):
                part_da = peaks.neutral_da[peak] - metal * peaks.metal_da[peak]
                for hydrogens in range(-1, min(_MOST_HYDROGENS, int(part_da / 7) + 4)):
                    rest_da = part_da - hydrogens * ATOM_DA[H] + 120  # Whole carbons keep it above zero.
                    first, last = int((rest_da - reach_da) * BINS_PER_DA), int((rest_da + reach_da) * BINS_PER_DA)
                    for number in range(first, min(last + 1, first + N_BINS)):
                        own = number % N_BINS
                        if is_placing:
                            entry = starts[own + 1]
                            entries[entry, 0], entries[entry, 1], entries[entry, 2] = peak, hydrogens, metal
                        starts[own + 2 - is_placing] += 1
        if not is_placing:
            for own in range(1, len(starts)):
                starts[own] += starts[own - 1]
            entries = np.empty((starts[-1], 3), np.int16)
    return PeakIndex(starts, entries)
