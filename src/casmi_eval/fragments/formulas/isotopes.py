"""How well a formula fits the isotope peaks of its precursor in MS1."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casmi_eval.chem.adducts import Adduct
from casmi_eval.fragments.formulas.elements import SYMBOLS
from casmi_eval.support.arrays import Array

# The natural abundances of the isotopes that are one and two daltons heavier, over that of the lightest.
_HEAVIER = {
    "C": (0.010816, 0.0), "H": (0.000115, 0.0), "N": (0.003653, 0.0), "O": (0.000381, 0.002055),
    "S": (0.007896, 0.044742), "Cl": (0.0, 0.319961), "Br": (0.0, 0.972776), "K": (0.000125, 0.072167),
}  # fmt: skip
CHLORINE_37, BROMINE_81 = _HEAVIER["Cl"][1], _HEAVIER["Br"][1]
_OF_SYMBOLS = np.array([_HEAVIER.get(symbol, (0.0, 0.0)) for symbol in SYMBOLS])
_MAX_PEAKS = 4
_RELATIVE_WIDTH, _ABSOLUTE_WIDTH = 0.12, 0.012
_SPOILT_PEAK, _SPOILT_PATTERN = 0.1, 0.03  # the shares that another ion overlaps, or that the detector distorts
_BACKGROUND_RATIO = 0.2  # the typical ratio of a spoilt peak
_LOST_BELOW = 0.05  # A weaker peak is often not recorded.


def expected_ratios(counts: Array, adduct: Adduct, n_peaks: int) -> Array:
    """For each formula, the intensities of its ion's M+1, M+2 and so on, over that of M."""
    atoms = [(counts[:, element] * adduct.multimer, own) for element, own in enumerate(_OF_SYMBOLS)]
    atoms += [(np.full(len(counts), count), _HEAVIER[symbol]) for symbol, count in adduct.atoms if symbol in _HEAVIER]
    # Newton's identities turn the power sums of each atom's polynomial into the coefficients of their product.
    sums = np.zeros((n_peaks + 1, len(counts)))
    for count, (one, two) in atoms:
        own = [0.0, one, 2 * two - one**2]
        while len(own) <= n_peaks:
            own.append(-one * own[-1] - two * own[-2])
        sums += np.outer(own[: n_peaks + 1], count)
    ratios: list[Any] = [np.ones(len(counts))]
    for peak in range(1, n_peaks + 1):
        ratios.append(sum(sums[step] * ratios[peak - step] for step in range(1, peak + 1)) / peak)
    return np.column_stack(ratios[1:]).clip(0)


def isotope_scores(counts: Array, adduct: Adduct, ratios: Sequence[float]) -> Array:
    """The log-likelihood ratio of the measured `ratios` under each formula, against a pattern that tells nothing."""
    measured = np.array(ratios[:_MAX_PEAKS], float)
    is_known = np.isfinite(measured) & (measured >= 0)
    if not is_known.any():
        return np.zeros(len(counts))
    expected, measured = expected_ratios(counts, adduct, len(measured))[:, is_known], measured[is_known]
    width = _ABSOLUTE_WIDTH + _RELATIVE_WIDTH * expected
    width = np.where(measured == 0, np.maximum(width, _LOST_BELOW), width)
    density = 0.37 / width / (1 + ((measured - expected) / width) ** 2 / 3) ** 2  # Student's, of three degrees
    background = _BACKGROUND_RATIO / (_BACKGROUND_RATIO + measured) ** 2
    ratio = (_SPOILT_PEAK + (1 - _SPOILT_PEAK) * density / background).prod(axis=1)
    return np.log(_SPOILT_PATTERN + (1 - _SPOILT_PATTERN) * ratio)
