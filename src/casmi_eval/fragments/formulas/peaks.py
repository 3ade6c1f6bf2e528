"""A molecule's peaks as neutral parts, pooled over its spectra, with an index that finds them from heteroatoms."""

from typing import NamedTuple

import numpy as np

from casmi_eval.chem.adducts import PROTON_DA
from casmi_eval.fragments.formulas.elements import ATOM_DA, H
from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

MAX_PEAKS = 48
BINS_PER_DA = 400
N_BINS = 12 * BINS_PER_DA
WINDOW_DA, WINDOW_PPM = 0.004, 15.0  # added up, how far a peak may lie from its formula
_CARBON_13_DA = 1.003355
_MOST_HYDROGENS = 150


class NeutralPeaks(NamedTuple):
    """By ascending mass. `weight` and `intensity` each sum to 1."""

    neutral_da: Array  # without the proton that the ion gained or lost
    metal_da: Array  # what it weighs more if it holds its adduct's metal in place of a hydrogen
    weight: Array
    intensity: Array


class PeakIndex(NamedTuple):
    """By the mass of a part's heteroatoms modulo that of carbon, the peaks that some count of hydrogens would fit."""

    starts: Array
    entries: Array  # peak, hydrogens, and 1 if it holds the metal


@kernel
def _merge(peaks: NeutralPeaks, order: Array) -> None:
    """Going by `order`, strongest first, let each peak absorb its repeats and zero its carbon-13 peak."""
    for place in range(len(order)):
        peak = order[place]
        if peaks.weight[peak] == 0:
            continue
        own_da = peaks.neutral_da[peak]
        reach_da = WINDOW_DA + 1e-6 * WINDOW_PPM * own_da
        for other in order[place + 1 :]:
            gap_da = peaks.neutral_da[other] - own_da
            if peaks.weight[other] == 0 or peaks.metal_da[other] != peaks.metal_da[peak]:
                continue
            if abs(gap_da) <= reach_da:
                peaks.weight[peak] += peaks.weight[other]
                peaks.intensity[peak] += peaks.intensity[other]
                share = peaks.weight[other] / peaks.weight[peak]
                peaks.neutral_da[peak] += share * (peaks.neutral_da[other] - peaks.neutral_da[peak])
                peaks.weight[other] = 0
            elif abs(gap_da - _CARBON_13_DA) <= reach_da / 3 and 2 * peaks.intensity[other] < peaks.intensity[peak]:
                peaks.weight[other] = 0


def pooled_peaks(spectra: Spectra, metals_da: Array) -> NeutralPeaks:
    """Pool the spectra, each of which has a value of `metals_da`, and keep the `MAX_PEAKS` weightiest peaks."""
    sizes = np.diff(spectra.offsets)
    neutral_da = spectra.mz.astype(float) - spectra.polarity.repeat(sizes) * PROTON_DA
    peaks = NeutralPeaks(
        neutral_da, metals_da.repeat(sizes), spectra.weight.astype(float), spectra.intensity.astype(float)
    )
    _merge(peaks, np.lexsort((neutral_da, -peaks.weight))[: 20 * MAX_PEAKS])
    kept = np.lexsort((neutral_da, -peaks.weight))[: min(MAX_PEAKS, np.count_nonzero(peaks.weight))]
    kept = kept[np.argsort(neutral_da[kept], kind="stable")]
    weight, intensity = peaks.weight[kept], peaks.intensity[kept]
    return NeutralPeaks(neutral_da[kept], peaks.metal_da[kept], weight / weight.sum(), intensity / intensity.sum())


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
