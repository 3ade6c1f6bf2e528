"""Formula annotation: the part of a molecule's formula that each peak is. A peak that is none is noise."""

import numpy as np

from casmi_eval.chem.adducts import HYDROGEN_DA, PROTON_DA
from casmi_eval.fragments.ions import metal_shift_da
from casmi_eval.library.peaks import Spectra
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

# In the order of `descriptors.ELEMENTS`, from nitrogen to iodine and silicon.
_HETERO_DA = np.array(
    [14.003074, 15.994915, 31.972071, 30.973762, 18.998403, 34.968853, 78.918338, 126.904472, 27.976927]
)
_HETERO_HYDROGENS = np.array([1, 0, 0, 1, -1, -1, -1, -1, 2])  # What each adds to a saturated molecule's count.
_MAX_COMBINATIONS = 20_000
N_ELEMENTS = 2 + len(_HETERO_DA)


@kernel
def _annotate(
    spectra: Spectra,
    rows: Array,
    formulas: Array,
    metals_da: Array,
    tolerance_da: float,
    parts: Array,
    errors_da: Array,
) -> None:
    """Fill `parts` and `errors_da` as `annotate` gives them, trying every combination of the heteroatoms."""
    counts, first = np.zeros(len(_HETERO_DA), np.int64), 0
    for number in range(len(rows)):
        row, formula = rows[number], formulas[number]
        start, size = spectra.offsets[row], spectra.offsets[row + 1] - spectra.offsets[row]
        costs = np.full(size, np.inf)
        for element in range(len(counts)):
            counts[element] = 0
        for _ in range(_MAX_COMBINATIONS):
            hetero_da, spare_hydrogens, heteroatoms = 0.0, 2, 0
            for element in range(len(counts)):
                hetero_da += counts[element] * _HETERO_DA[element]
                spare_hydrogens += counts[element] * _HETERO_HYDROGENS[element]
                heteroatoms += counts[element]
            for metal in range(2 if metals_da[number] else 1):
                for peak in range(size):
                    neutral_da = spectra.mz[start + peak] - spectra.polarity[row] * PROTON_DA
                    rest_da = neutral_da - hetero_da - metal * metals_da[number]
                    if rest_da < -HYDROGEN_DA - tolerance_da:
                        continue
                    for carbons in range(min(formula[0], int((rest_da + 1.1) / 12)), -1, -1):
                        hydrogens = int((rest_da - 12 * carbons) / HYDROGEN_DA + 2.5) - 2
                        unsaturation = 2 * carbons + spare_hydrogens - hydrogens  # twice the rings and double bonds
                        if unsaturation < 0 or hydrogens > formula[1] + 2:
                            break
                        error_da = rest_da - 12 * carbons - hydrogens * HYDROGEN_DA
                        if abs(error_da) > tolerance_da or 4 * (hydrogens + heteroatoms + 2) < carbons:
                            continue
                        # Prefer a small error, paired electrons, and a skeleton of carbon.
                        cost = (3 * error_da / tolerance_da) ** 2 + 1.5 * (unsaturation & 1)
                        cost += 2 * max(0, heteroatoms - carbons - 1)
                        if cost < costs[peak]:
                            costs[peak], errors_da[first + peak] = cost, error_da
                            parts[first + peak, 0], parts[first + peak, 1] = carbons, hydrogens
                            for element in range(len(counts)):
                                parts[first + peak, 2 + element] = counts[element]
            element = 0
            while element < len(counts) and counts[element] == formula[2 + element]:
                counts[element] = 0
                element += 1
            if element == len(counts):
                break
            counts[element] += 1
        first += size


def annotate(
    spectra: Spectra, rows: Array, formulas: Array, metals_da: Array, tolerance_da: float
) -> tuple[Array, Array]:
    """For the peaks of `rows`, each under its formula: the neutral part's atoms, and the error (NaN if none)."""
    n_peaks = int((spectra.offsets[rows + 1] - spectra.offsets[rows]).sum())
    parts, errors_da = np.zeros((n_peaks, N_ELEMENTS), np.int16), np.full(n_peaks, np.nan)
    _annotate(spectra, rows, np.ascontiguousarray(formulas, np.int32), metals_da, tolerance_da, parts, errors_da)
    return parts, errors_da


def errors_by_formula(query: QuerySpectra, formulas: Array, tolerance_da: float) -> Array:
    """For each of `formulas` and each peak of the query, the error in Da of its annotation; NaN if it has none."""
    rows, n_formulas = query.usable, len(formulas)
    metals_da = np.tile([metal_shift_da(adduct) for adduct in query.conditions.adduct[rows]], n_formulas)
    _, errors_da = annotate(
        query.spectra, np.tile(rows, n_formulas), formulas.repeat(len(rows), 0), metals_da, tolerance_da
    )
    return errors_da.reshape(n_formulas, -1)


def distinct_formulas(formulas: Array) -> tuple[Array, Array]:
    """Return what `np.unique` would for the rows, with each row's number among them, in a tenth of its time."""
    order = np.lexsort(formulas.T[::-1])
    ordered, is_new, formula_of = formulas[order], np.ones(len(order), bool), np.empty(len(order), np.int64)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(1)
    formula_of[order] = is_new.cumsum() - 1
    return ordered[is_new], formula_of
