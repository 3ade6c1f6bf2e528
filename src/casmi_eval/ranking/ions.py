"""From peaks to the neutral pieces that could have made them."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from rdkit.Chem import GetPeriodicTable

from casmi_eval.arrays import Array
from casmi_eval.chem.adducts import PROTON_DA, parse_adduct
from casmi_eval.ranking.fragmenter import MODE_HYDROGENS, MODE_LOSS_DA, N_MODES, Needs
from casmi_eval.retrieval.peaks import Spectra

ELEMENT_DA = np.array([0.0] + [GetPeriodicTable().GetMostCommonIsotopeMass(number) for number in range(1, 119)])
_MODE_DA = MODE_HYDROGENS * ELEMENT_DA[1] - MODE_LOSS_DA


@cache
def metal_shift_da(adduct: str) -> float:
    """How much heavier an ion is for holding the adduct's alkali metal in place of a hydrogen; 0 without one."""
    atoms = dict(parse_adduct(adduct).atoms) if adduct else {}
    metals = (number for symbol, number in (("Li", 3), ("Na", 11), ("K", 19)) if atoms.get(symbol, 0) > 0)
    return next((float(ELEMENT_DA[number] - ELEMENT_DA[1]) for number in metals), 0.0)


def needs_of(spectra: Spectra, polarity: int, metal_da: float, tolerance_da: float, share: float = 1.0) -> Needs:
    """For spectra of one polarity and metal. The peaks' weights sum to `share` for each spectrum."""
    neutral_da = spectra.mz.astype(float) - polarity * PROTON_DA
    carriers_da = np.array([0.0, metal_da] if metal_da else [0.0])
    mass_da = (neutral_da[:, None, None] - carriers_da[:, None] - _MODE_DA).ravel()
    order = np.argsort(mass_da, kind="stable")
    weight = spectra.weight.astype(float) * share
    context = 1 + int(polarity > 0) + 2 * bool(metal_da)
    return Needs(mass_da[order], order // (len(carriers_da) * N_MODES), order % N_MODES, weight, tolerance_da, context)


def needs_by_ion_type(spectra: Spectra, rows: Array, adducts: Array, tolerance_da: float) -> Iterator[Needs]:
    """Pool a molecule's spectra by polarity and metal. The weights of all their peaks sum to 1."""
    kinds = [(int(spectra.polarity[row]), metal_shift_da(adducts[row])) for row in rows]
    for kind in sorted(set(kinds)):
        own = rows[[other == kind for other in kinds]]
        yield needs_of(spectra.take(own), *kind, tolerance_da, 1 / len(rows))
