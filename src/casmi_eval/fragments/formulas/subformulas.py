"""How well the parts of a formula explain a molecule's peaks."""

from math import lgamma
from typing import NamedTuple

import numpy as np

from casmi_eval.fragments.formulas.elements import ATOM_DA, BR, CL, N_SYMBOLS, UNSATURATION, C, F, H, N, O, P, S, parse
from casmi_eval.fragments.formulas.isotopes import BROMINE_81, CHLORINE_37
from casmi_eval.fragments.formulas.peaks import BINS_PER_DA, N_BINS, WINDOW_DA, WINDOW_PPM, NeutralPeaks, PeakIndex
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

# Unless noted, each is a mean over the peaks by their weights, to which an unexplained peak adds nothing.
MEASURES = (
    "explained",
    "explained_intensity",  # by intensity
    "explained_number",  # all peaks alike
    "explained_heavy",  # by weight and mass
    "chance",  # that a peak is explained by accident
    "oddness",  # of the parts' compositions
    "unevenness",  # how unlike a random draw of the formula's atoms the parts are
    "radicals",
    "with_metal",
    "common_loss",  # from the whole molecule
    "common_step",  # from another peak
    "connected",  # to the whole molecule, by common steps
    "nested",  # the share of the heavier peaks that hold the part
    "unseen_elements",  # a count of those that no part holds
    "unparted_elements",  # a count of those that no part lacks
    "paired",  # a count of the peaks whose halogen's isotope peak fits their part
    "unpaired",  # a count of the peaks that lack the one that their part's halogen should give
    *(f"fit_{level}" for level in range(4)),  # log-likelihood ratios, under each of `_WIDTHS`
    *(f"centred_fit_{level}" for level in range(4)),  # the same, once the mean error is taken off
)
(
    _EXPLAINED, _INTENSITY, _NUMBER, _HEAVY, _CHANCE, _ODDNESS, _UNEVENNESS, _RADICALS, _METAL, _LOSS, _STEP,
    _CONNECTED, _NESTED, _UNSEEN, _UNPARTED, _PAIRED, _UNPAIRED, _FIT,
) = range(MEASURES.index("fit_0") + 1)  # fmt: skip
_WIDTHS = np.array([0.06, 0.12, 0.24, 0.48])  # of the errors, as shares of a peak's window
_NOISE = 0.15  # the density of peaks that are no part, relative to those that are
_MAX_COMBINATIONS = 4000
_ROUGH_WORTH = 9.0
_NO_MATCH = 1e9
_LOG_FACTORIALS = np.array([lgamma(count + 1) for count in range(400)])

# A formula's code has a field of bits for each element, and a spare bit above each, which a shortfall borrows.
_FIELD_BITS = np.array([8, 10, 6, 7, 4, 4, 6, 5, 4, 4])
_UNITS = 1 << (np.cumsum(_FIELD_BITS) - _FIELD_BITS)
_SPARE_BITS = int((_UNITS << (_FIELD_BITS - 1)).sum())
_COMMON_LOSSES = (
    "H2 H2O H4O2 H6O3 CO C2O2 CO2 CH2O CH2O2 CH4O CH3 CH3O CHO CH4 C2H2 C2H4 C3H6 C4H8 C5H8 C6H6 C2H2O C2H4O C2H4O2 "
    "C2H6O C3H6O C3H6O3 C3H2O3 C4H8O4 C5H8O4 C6H10O4 C6H10O5 C6H12O6 C6H8O6 C12H20O9 C12H20O10 H3N H5NO CHN CH3N CH5N "
    "C2H3N C2H5N C2H7N C3H9N CHNO CH3NO CH2N2 C2H3NO N2 NO NO2 H2S CH3S CH4S CS O2S O3S HO3P H3O4P HF CF2 CHF3 CF3 Cl "
    "HCl CH3Cl Br HBr I HI"
)
_N_SLOTS = 4093


def _loss_table() -> Array:
    """The common losses' codes, each at its remainder or the next free slot."""
    table = np.zeros(_N_SLOTS + len(_COMMON_LOSSES), np.int64)
    for code in parse(_COMMON_LOSSES.split())[0] @ _UNITS:
        slot = code % _N_SLOTS
        table[slot + np.argmin(table[slot:] != 0)] = code
    return table


_LOSS_TABLE = _loss_table()


class _Matches(NamedTuple):
    """Each peak's best part."""

    cost: Array
    error_da: Array
    oddness: Array
    unevenness: Array
    code: Array
    is_radical: Array
    has_metal: Array
    pairing: Array


@kernel
def _is_common_loss(code: int) -> bool:
    if code <= 0:
        return False
    slot = code % _N_SLOTS
    while _LOSS_TABLE[slot] != 0 and _LOSS_TABLE[slot] != code:
        slot += 1
    return bool(_LOSS_TABLE[slot] == code)


@kernel
def _log_choices(total: int, chosen: int) -> float:
    return float(_LOG_FACTORIALS[total] - _LOG_FACTORIALS[chosen] - _LOG_FACTORIALS[total - chosen])


@kernel
def _error_cost(relative: float) -> float:
    """Heavy-tailed, for an error as a share of its window. A logarithm would take much of the time."""
    return 24 * relative**2 / (1 + 4 * relative**2)


@kernel
def _pairing(measured_ratio: float, expected_ratio: float) -> int:
    """1 if a peak has the halogen's isotope peak that its part should give, -1 if it lacks it, and otherwise 0."""
    if expected_ratio == 0:
        return 0
    return -1 if measured_ratio == 0 else int(0.45 * expected_ratio <= measured_ratio <= 1.45 * expected_ratio)


@kernel
def _match(peaks: NeutralPeaks, index: PeakIndex, formula: Array, part: Array, best: _Matches) -> None:
    """Fill `best`, trying each combination of the formula's heteroatoms in `part`, which is scratch."""
    whole_unsaturation, whole_atoms = 2, -formula[H]
    for element in range(N_SYMBOLS):
        whole_unsaturation += formula[element] * UNSATURATION[element]
        whole_atoms += formula[element]
        part[element] = 0
    for peak in range(len(best.cost)):
        best.cost[peak] = _NO_MATCH
    for _ in range(_MAX_COMBINATIONS):
        other_da, other_unsaturation, others, other_code, other_choices = 0.0, 2, 0, 0, 0.0
        for element in range(N, N_SYMBOLS):
            if part[element]:
                other_da += part[element] * ATOM_DA[element]
                other_unsaturation += part[element] * UNSATURATION[element]
                others += part[element]
                other_code += part[element] * _UNITS[element]
                other_choices += _log_choices(formula[element], part[element])
        bound = 3 * (part[P] + part[S]) + part[F]  # the heteroatoms that need no carbon of their own
        halogen_ratio = CHLORINE_37 * part[CL] + BROMINE_81 * part[BR]
        for oxygens in range(formula[O] + 1):
            hetero_da = other_da + oxygens * ATOM_DA[O]
            own = int(hetero_da * BINS_PER_DA) % N_BINS
            for entry in range(index.starts[own], index.starts[own + 1]):
                peak, hydrogens, metal = index.entries[entry, 0], index.entries[entry, 1], index.entries[entry, 2]
                rest_da = peaks.neutral_da[peak] - metal * peaks.metal_da[peak] - hetero_da - hydrogens * ATOM_DA[H]
                carbons = int(rest_da * (1 / 12) + 0.5)
                twice = other_unsaturation + 2 * carbons - hydrogens
                if carbons > formula[C] or rest_da < -1 or hydrogens > formula[H] + 1 or twice < -1:
                    continue
                error_da = rest_da - 12 * carbons
                relative = error_da / (WINDOW_DA + 1e-6 * WINDOW_PPM * peaks.neutral_da[peak])
                if abs(relative) > 1:
                    continue
                heteroatoms = others + oxygens
                lost_carbons = formula[C] - carbons
                lost_heteroatoms = whole_atoms - formula[C] - heteroatoms
                oddness = 0.5 * max(0, heteroatoms - bound - carbons - 1)
                oddness += 0.4 * max(0.0, twice - 1.5 * carbons - part[N] - 3)
                # Each water or halide that leaves adds a double bond; little else does.
                oddness += 0.5 * max(0, twice - whole_unsaturation - 2 * min(lost_heteroatoms, 4) - 2)
                oddness += 0.4 * max(0.0, whole_unsaturation - twice - 1.5 * lost_carbons - lost_heteroatoms - 1)
                choices = other_choices + _log_choices(formula[O], oxygens) + _log_choices(formula[C], carbons)
                unevenness = _log_choices(whole_atoms, carbons + heteroatoms) - choices
                cost = _error_cost(relative) + oddness + 0.4 * unevenness + 1.2 * (twice & 1)
                pairing = _pairing(peaks.halogen_ratio[peak], halogen_ratio)
                cost -= 2 * pairing
                if cost < best.cost[peak]:
                    best.pairing[peak] = pairing
                    best.cost[peak], best.error_da[peak] = cost, error_da
                    best.oddness[peak], best.unevenness[peak] = oddness, unevenness
                    best.is_radical[peak], best.has_metal[peak] = twice & 1, metal
                    best.code[peak] = other_code + oxygens * _UNITS[O] + carbons + max(hydrogens, 0) * _UNITS[H]
        element = N
        while element < N_SYMBOLS and (element == O or part[element] == formula[element]):
            part[element] = 0
            element += 1
        if element == N_SYMBOLS:
            break
        part[element] += 1


@kernel
def _mean_error_ppm(peaks: NeutralPeaks, best: _Matches) -> float:
    """Of the explained peaks, by weight and mass. It shrinks to 0 for a lone peak, which any shift would fit."""
    total_ppm, total_trust = 0.0, 1e-9
    for peak in range(len(best.cost)):
        mass_da = peaks.neutral_da[peak]
        if best.cost[peak] < _NO_MATCH:
            trust = peaks.weight[peak] * np.exp(-0.5 * best.oddness[peak]) * mass_da / (mass_da + 200)
            total_ppm += trust * 1e6 * best.error_da[peak] / mass_da
            total_trust += trust
    return total_ppm / total_trust * (1 - 1 / max(1, len(best.cost)))


@kernel
def _measure_peaks(peaks: NeutralPeaks, formula: Array, best: _Matches, out: Array) -> None:
    """Fill the measures that take each peak alone."""
    n_skeletons, whole_da, variance = 1.0, 0.0, 1.0
    for element in range(N_SYMBOLS):
        whole_da += formula[element] * ATOM_DA[element]
        if element != H:
            n_skeletons *= formula[element] + 1
            variance += ATOM_DA[element] ** 2 * formula[element] * (formula[element] + 2) / 12
    mean_da, shift_ppm = 0.0, _mean_error_ppm(peaks, best)
    for peak in range(len(best.cost)):
        mean_da += peaks.weight[peak] * peaks.neutral_da[peak]
    for peak in range(len(best.cost)):
        mass_da, weight = peaks.neutral_da[peak], peaks.weight[peak]
        window_da = WINDOW_DA + 1e-6 * WINDOW_PPM * mass_da
        # The parts of about this mass. They crowd into a tenth of each dalton.
        per_da = n_skeletons * np.exp(-0.5 * (mass_da - whole_da / 2) ** 2 / variance) / np.sqrt(2 * np.pi * variance)
        hydrogen_counts = 2 + min(mass_da, max(0.0, whole_da - mass_da)) / 16
        expected = 20 * window_da * (0.5 + per_da * hydrogen_counts) * (2 if peaks.metal_da[peak] else 1)
        out[_CHANCE] += weight * (1 - np.exp(-expected))
        if best.cost[peak] == _NO_MATCH:
            continue
        out[_EXPLAINED] += weight
        out[_INTENSITY] += peaks.intensity[peak]
        out[_NUMBER] += 1 / len(best.cost)
        out[_HEAVY] += weight * mass_da / mean_da
        out[_ODDNESS] += weight * min(best.oddness[peak], 3)
        out[_UNEVENNESS] += weight * min(best.unevenness[peak], 10)
        out[_RADICALS] += weight * best.is_radical[peak]
        out[_PAIRED] += best.pairing[peak] > 0
        out[_UNPAIRED] += best.pairing[peak] < 0
        out[_METAL] += weight * best.has_metal[peak]
        gain = np.exp(-best.oddness[peak] - 0.25 * best.unevenness[peak] - best.is_radical[peak])
        gain /= _NOISE * np.sqrt(expected)
        for is_centred in range(2):
            relative = (best.error_da[peak] - is_centred * 1e-6 * shift_ppm * mass_da) / window_da
            for level in range(len(_WIDTHS)):
                density = 1 / (_WIDTHS[level] * (1 + (relative / _WIDTHS[level]) ** 2 / 3) ** 2)
                out[_FIT + is_centred * len(_WIDTHS) + level] += weight * np.log1p(gain * density)


@kernel
def _measure_relations(peaks: NeutralPeaks, formula: Array, best: _Matches, is_connected: Array, out: Array) -> None:
    """Fill the measures of how the parts follow from the whole and from each other."""
    whole, held, lost = 0, 0, 0
    for element in range(N_SYMBOLS):
        whole += formula[element] * _UNITS[element]
    for peak in range(len(best.cost) - 1, -1, -1):
        if best.cost[peak] == _NO_MATCH:
            continue
        code, weight = best.code[peak], peaks.weight[peak]
        is_loss = code == whole or _is_common_loss(whole - code)
        is_step, is_connected[peak], heavier, holding = False, is_loss, 0.05, 0.05
        for parent in range(peak + 1, len(best.cost)):
            if best.cost[parent] == _NO_MATCH:
                continue
            heavier += peaks.weight[parent]
            if ((best.code[parent] | _SPARE_BITS) + 2 * _UNITS[H] - code) & _SPARE_BITS == _SPARE_BITS:
                holding += peaks.weight[parent]
                if _is_common_loss(best.code[parent] - code):
                    is_step = True
                    is_connected[peak] |= is_connected[parent]
        out[_LOSS] += weight * is_loss
        out[_STEP] += weight * is_step
        out[_CONNECTED] += weight * is_connected[peak]
        out[_NESTED] += weight * holding / heavier
        if best.cost[peak] < 4:
            for element in range(N, N_SYMBOLS):
                count = code // _UNITS[element] % (1 << _FIELD_BITS[element])
                held |= (count > 0) << element
                lost |= (count < formula[element]) << element
    for element in range(N, N_SYMBOLS):
        if formula[element]:
            out[_UNSEEN] += 1 - (held >> element & 1)
            out[_UNPARTED] += 1 - (lost >> element & 1)


@kernel
def _work(
    peaks: NeutralPeaks, index: PeakIndex, formulas: Array, best: _Matches, gains: Array, measures: Array
) -> None:
    """Fill `gains`, and `measures` if it has rows."""
    part, is_connected = np.zeros(N_SYMBOLS, np.int64), np.zeros(len(best.cost), np.bool_)
    for row in range(len(formulas)):
        _match(peaks, index, formulas[row], part, best)
        n_skeletons = 1.0
        for element in range(N_SYMBOLS):
            n_skeletons *= 1 if element == H else formulas[row, element] + 1
        worth = _ROUGH_WORTH - 0.5 * np.log(n_skeletons)  # The more parts a formula has, the less each match tells.
        for peak in range(len(best.cost)):
            gains[row] += peaks.weight[peak] * max(0.0, worth - best.cost[peak])
        if len(measures):
            _measure_peaks(peaks, formulas[row], best, measures[row])
            _measure_relations(peaks, formulas[row], best, is_connected, measures[row])


def _run(peaks: NeutralPeaks, index: PeakIndex, formulas: Array, measures: Array) -> Array:
    n_peaks, gains = len(peaks.weight), np.zeros(len(formulas))
    best = _Matches(*np.zeros((4, n_peaks)), *np.zeros((4, n_peaks), np.int64))
    _work(peaks, index, formulas, best, gains, measures)
    return gains


def rough_gains(peaks: NeutralPeaks, index: PeakIndex, formulas: Array) -> Array:
    """For each formula, a quick guess at the nats that a peak gains it."""
    return _run(peaks, index, formulas, np.zeros((0, len(MEASURES))))


def measure(peaks: NeutralPeaks, index: PeakIndex, formulas: Array) -> Array:
    """A row of `MEASURES` for each formula."""
    measures = np.zeros((len(formulas), len(MEASURES)))
    _run(peaks, index, formulas, measures)
    return measures
