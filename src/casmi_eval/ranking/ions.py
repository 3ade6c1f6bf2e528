"""From peaks to the neutral pieces that could have made them."""

from collections import defaultdict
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


def needs_by_ion_type(spectra: Spectra, rows: Array, adducts: Array, tolerance_da: float) -> Iterator[Needs]:
    """Pool a molecule's spectra by polarity and metal. The weights of all their peaks sum to 1."""
    spans: defaultdict[tuple[int, float], list[slice]] = defaultdict(list)
    for row in rows.tolist():
        spans[int(spectra.polarity[row]), metal_shift_da(adducts[row])].append(slice(*spectra.offsets[row : row + 2]))
    for (polarity, metal_da), own in sorted(spans.items(), key=lambda item: item[0]):
        mz, weight = (
            np.concatenate([values[span] for span in own], dtype=float) for values in (spectra.mz, spectra.weight)
        )
        gains_da = np.concatenate([_MODE_DA, _MODE_DA + metal_da]) if metal_da else _MODE_DA
        mass_da = (mz - (gains_da + polarity * PROTON_DA)[:, None]).ravel()
        order = mass_da.argsort(kind="stable")
        gain, peak = np.divmod(order, len(mz))
        context = 1 + (polarity > 0) + 2 * bool(metal_da)
        yield Needs(mass_da[order], peak, gain % N_MODES, weight / len(rows), tolerance_da, context)
