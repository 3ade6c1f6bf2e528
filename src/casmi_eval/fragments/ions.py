"""From peaks to the neutral pieces that could have made them.

An ion is a piece in one of 64 modes. A mode moves up to six hydrogens, and may lose a small molecule or radical too.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from rdkit.Chem import GetPeriodicTable

from casmi_eval.chem.adducts import PROTON_DA, parse_adduct
from casmi_eval.fragments.fragmenter import WantedMasses, inner_kernel
from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

ELEMENT_DA = np.array([0.0] + [GetPeriodicTable().GetMostCommonIsotopeMass(number) for number in range(1, 119)])
# The C, H, N and O that a fragment may go on to lose, each with the hydrogens that it may have gained before.
_LOSSES = {
    (0, 0, 0, 0): (-2, -1, 0, 1, 2, -3, -4),
    (0, 2, 0, 1): (-2, -1, 0, 1, 2),  # water
    (1, 0, 0, 1): (-2, -1, 0, 1),  # carbon monoxide
    (0, 4, 0, 2): (-2, -1, 0, 1),
    (1, 2, 0, 2): (-1, 0, 1),
    (2, 0, 0, 2): (0, 1),
    (1, 0, 0, 2): (-1, 0, 1),  # carbon dioxide
    (0, 6, 0, 3): (-1, 0),
    (0, 3, 1, 0): (-1, 1),  # ammonia
}
# Only the cleavage evidence tries these. They explain most of what the ones above leave.
_RARER_LOSSES = {
    (0, 0, 0, 0): (-5, -6, 3, 4),
    (1, 3, 0, 0): (-2, -1, 0, 1),  # a methyl radical
    (1, 1, 1, 0): (-2, -1, 0, 1),  # hydrogen cyanide
    (2, 4, 0, 0): (-2, -1, 0, 1),  # ethene
    (3, 6, 0, 0): (-1, 1),  # propene
    (0, 3, 1, 0): (0, 2, -2),
    (1, 5, 1, 0): (-1,),  # methylamine
    (1, 3, 1, 1): (-1,),
    (2, 2, 0, 1): (-1, 1),  # ketene
    (2, 3, 0, 1): (-1, 0, 1),
    (1, 4, 0, 2): (-1,),
    (2, 0, 0, 2): (-1,),
    (3, 0, 0, 3): (-1, 1),
}
MODES, _RARER_MODES = (
    np.array([(hydrogens, *loss) for loss, gains in losses.items() for hydrogens in gains])
    for losses in (_LOSSES, _RARER_LOSSES)
)
ALL_MODES = np.vstack([MODES, _RARER_MODES])
PLAIN_MODES, COMMON_MODES = 5, 16  # the first ones: up to two hydrogens moved; and then water or CO lost
_MODE_DA = ALL_MODES[:, 0] * ELEMENT_DA[1] - ALL_MODES[:, 1:] @ ELEMENT_DA[[6, 1, 7, 8]]
_MOST_LOST = 3  # atoms of one element
# By a piece's stock of nitrogens and oxygens: 1 for the modes that lose no more than that, else 0.
POSSIBLE_MODES = np.array(
    [(ALL_MODES[:, 3:] <= stock).all(axis=1) for stock in np.ndindex(_MOST_LOST + 1, _MOST_LOST + 1)], np.float32
)
_BINS_PER_DA, _LAST_BIN_DA = 4, 5000.0


@kernel
def stock_of(nitrogens: int, oxygens: int) -> int:
    """The row of `POSSIBLE_MODES` for a piece with so many of these atoms."""
    return (_MOST_LOST + 1) * min(nitrogens, _MOST_LOST) + min(oxygens, _MOST_LOST)


@kernel
def _bin_starts(mass_da: Array) -> Array:
    """Where each bin starts among these ascending masses. Those under 0 Da count as the first bin's."""
    heaviest_da = min(mass_da[-1], _LAST_BIN_DA) if len(mass_da) else 0.0
    starts, need = np.zeros(max(1, int(_BINS_PER_DA * heaviest_da)), np.int64), 0
    for number in range(1, len(starts)):
        while _BINS_PER_DA * mass_da[need] < number:
            need += 1
        starts[number] = need
    return starts


@inner_kernel
def wanted_between(mass_da: Array, bin_starts: Array, low_da: float, high_da: float) -> tuple[int, int]:
    """The start and stop of the masses within these bounds. The arrays are those of `WantedMasses`."""
    start = bin_starts[min(max(0, int(_BINS_PER_DA * low_da)), len(bin_starts) - 1)]
    while start < len(mass_da) and mass_da[start] < low_da:
        start += 1
    stop = start
    while stop < len(mass_da) and mass_da[stop] <= high_da:
        stop += 1
    return start, stop


@cache
def metal_shift_da(adduct: str) -> float:
    """How much heavier an ion is for holding the adduct's alkali metal in place of a hydrogen; 0 without one."""
    atoms = dict(parse_adduct(adduct).atoms) if adduct else {}
    metals = (number for symbol, number in (("Li", 3), ("Na", 11), ("K", 19)) if atoms.get(symbol, 0) > 0)
    return next((float(ELEMENT_DA[number] - ELEMENT_DA[1]) for number in metals), 0.0)


class PooledPeaks(NamedTuple):
    """Of a molecule's spectra of one polarity and metal. The weights of all its peaks sum to 1."""

    mz: Array
    weight: Array
    polarity: int
    metal_da: float


def _by_ion_type(spectra: Spectra, rows: Array, adducts: Array) -> Iterator[PooledPeaks]:
    spans: defaultdict[tuple[int, float], list[slice]] = defaultdict(list)
    for row in rows.tolist():
        spans[int(spectra.polarity[row]), metal_shift_da(adducts[row])].append(slice(*spectra.offsets[row : row + 2]))
    for (polarity, metal_da), own in sorted(spans.items(), key=lambda item: item[0]):
        mz, weight = (
            np.concatenate([values[span] for span in own], dtype=float) for values in (spectra.mz, spectra.weight)
        )
        yield PooledPeaks(mz, weight / len(rows), polarity, metal_da)


def _needs(peaks: PooledPeaks, tolerance_da: float, n_modes: int) -> WantedMasses:
    mz, weight, polarity, metal_da = peaks
    gains_da = np.concatenate([_MODE_DA[:n_modes], _MODE_DA[:n_modes] + metal_da]) if metal_da else _MODE_DA[:n_modes]
    mass_da = (mz - (gains_da + polarity * PROTON_DA)[:, None]).ravel()
    order = mass_da.argsort(kind="stable")
    gain, peak = np.divmod(order, len(mz))
    context = 1 + (polarity > 0) + 2 * bool(metal_da)
    mass_da = mass_da[order]
    return WantedMasses(mass_da, peak, gain % n_modes, weight, tolerance_da, context, _bin_starts(mass_da))


def needs_by_ion_type(
    spectra: Spectra, rows: Array, adducts: Array, tolerance_da: float, n_modes: int = len(MODES)
) -> Iterator[WantedMasses]:
    """Pool a molecule's spectra by polarity and metal."""
    return (_needs(peaks, tolerance_da, n_modes) for peaks in _by_ion_type(spectra, rows, adducts))


def _merged(peaks: PooledPeaks, tolerance_da: float) -> PooledPeaks:
    order = peaks.mz.argsort(kind="stable")
    mz, weight = peaks.mz[order], peaks.weight[order]
    starts = np.flatnonzero(np.diff(mz, prepend=-np.inf) > tolerance_da)
    summed = np.add.reduceat(weight, starts)
    return peaks._replace(mz=np.add.reduceat(mz * weight, starts) / summed, weight=summed)


def merged_peaks(spectra: Spectra, rows: Array, adducts: Array, tolerance_da: float) -> Iterator[PooledPeaks]:
    """By polarity and metal, with one peak for all the energies that show it."""
    return (_merged(peaks, tolerance_da) for peaks in _by_ion_type(spectra, rows, adducts))


def telling_weights(peaks: PooledPeaks) -> Array:
    """Weak peaks and heavy ones tell isomers apart better than their intensity says.

    So a peak weighs the square root of its intensity, times its m/z. The sum of the weights stays as it was.
    """
    telling = np.sqrt(peaks.weight) * peaks.mz
    return telling * (peaks.weight.sum() / telling.sum())


def telling_needs(peaks: PooledPeaks, tolerance_da: float) -> WantedMasses:
    """Under `ALL_MODES`."""
    return _needs(peaks._replace(weight=telling_weights(peaks)), tolerance_da, len(ALL_MODES))
