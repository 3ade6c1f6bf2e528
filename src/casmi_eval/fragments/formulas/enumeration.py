"""The formulas that have a mass. A fixed, lenient cost of each composition decides which are tried if there are many.

The costs are a model-written guess, in nats, at how rare a composition is among organic molecules.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from casmi_eval.fragments.formulas.elements import ATOM_DA, N_SYMBOLS, UNSATURATION, C, F, H, N, O, P, S
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

MAX_FORMULAS = 600
MAX_MASS_DA = 2000.0
MOST_CARBONS, MOST_NITROGENS, MOST_OXYGENS = 127, 24, 60
_MAX_COST = 15.0
_MAX_RARE_COST = 11.0
_SWAP_DA = 12 * ATOM_DA[H] - 12  # what twelve hydrogens weigh more than a carbon
_LEAST_ERROR_SCALE_PPM = 5.0  # Wide, since the batch's own error is not yet known.
# By element from sulphur on, the cost of each count.
_RARE_COSTS = (
    (0, 1.8, 3.4, 5.2, 6.2, 8, 8.5),
    (0, 2.5, 4.5, 5.5, 7.5, 9, 9),
    (0, 2.4, 3.1, 2.9, 4.2, 4.9, 4.9, 6.2, 6.8, 6.5, *[7] * 18),
    (0, 2.2, 3.3, 4.8, 5.7, 6.5, 6.5, 8, 8, 9, 9),
    (0, 3.6, 5, 6.3, 6.5, 8, 8),
    (0, 5, 6.5, 6.8, 7.5),
)


class Enumerated(NamedTuple):
    counts: Array
    costs: Array  # of the composition, and a lenient one of the mass error


@cache
def _rare_parts() -> tuple[Array, Array]:
    """The combinations of sulphur, phosphorus and halogens that are worth trying, cheapest first, and their costs."""
    counts = np.indices([len(own) for own in _RARE_COSTS], sparse=True)
    costs = sum(np.ix_(*(np.array(own, float) for own in _RARE_COSTS)), np.zeros(()))
    has_sulphur, has_phosphorus, *has_halogens = (own > 0 for own in counts)
    n_halogens = sum(has_halogens)
    # A molecule with one halogen is synthetic, and so the likelier to have another, or sulphur.
    costs += (n_halogens > 0) * (1.0 * has_phosphorus - 0.7 * has_sulphur - 0.9 * (n_halogens > 1))
    is_cheap = costs <= _MAX_RARE_COST
    order = np.argsort(costs[is_cheap], kind="stable")
    return np.pad(np.argwhere(is_cheap)[order], ((0, 0), (S, 0))).copy(), costs[is_cheap][order]


@kernel
def _crowding_cost(carbons: int, nitrogens: int, free_oxygens: int, oxygens_by_halogens: int) -> float:
    """What many heteroatoms cost. It never falls as they rise, or as the carbons fall."""
    per_carbon = 1 / (carbons + 2)
    cost = 0.1 * nitrogens + 2 * np.sqrt(nitrogens * per_carbon) + 1.5 * free_oxygens * per_carbon
    cost += 0.7 * max(0.0, nitrogens - 0.4 * carbons - 2)
    cost += 0.45 * max(0.0, oxygens_by_halogens - 0.15 * carbons - 2)  # Halogens seldom sit on sugars.
    return cost + 0.7 * max(0.0, free_oxygens + nitrogens - 0.9 * carbons - 3)


@kernel
def _skeleton_cost(formula: Array, free_oxygens: int, unsaturation: float) -> float:
    """What the proportions of a formula cost."""
    carbons, nitrogens, oxygens, halogens = formula[C], formula[N], formula[O], 0
    for element in range(F, N_SYMBOLS):
        halogens += formula[element]
    cost = _crowding_cost(carbons, nitrogens, free_oxygens, (halogens > 0) * (free_oxygens - 2 * formula[S]))
    cost += 0.7 * max(0.0, unsaturation - 0.65 * carbons - 0.4 * nitrogens - 2.5)
    cost += 0.8 * max(0, 3 * formula[P] + min(formula[P], 1) - oxygens)
    cost += 0.5 * max(0.0, 0.08 * carbons - nitrogens - oxygens - halogens)
    if nitrogens > 2:  # They come in amides and rings.
        cost += 0.5 * max(0.0, 0.8 * (nitrogens - 2) + 0.12 * carbons - unsaturation)
    if halogens > formula[H] and unsaturation < 3:  # a perhalogenated chain
        return float(cost - 2 * (halogens > 5))
    if halogens:  # Otherwise halogens sit on rings.
        cost += min(3.0, 0.35 * max(0.0, 0.4 * carbons - 1 - unsaturation))
        cost += 0.5 * max(0.0, halogens - 0.3 * carbons - 3)
    return float(cost)


@kernel
def _enumerate(
    mass_da: float, tolerance_da: float, allows_ions: bool, rare: Array, rare_costs: Array, found: Array, costs: Array
) -> int:
    """Fill `found` and `costs`, which include the mass error's, and return how many there are.

    Whenever they are full, the cap on the cost falls until at most two thirds are left.
    """
    size, cap, formula = 0, _MAX_COST, np.zeros(N_SYMBOLS, np.int64)
    error_scale_da = max(tolerance_da / 3, 1e-6 * _LEAST_ERROR_SCALE_PPM * mass_da)
    for part in range(len(rare)):
        rare_da, rare_unsaturation = 0.0, 2
        for element in range(S, N_SYMBOLS):
            formula[element] = rare[part, element]
            rare_da += formula[element] * ATOM_DA[element]
            rare_unsaturation += formula[element] * UNSATURATION[element]
        has_halogen = rare_unsaturation < 2 + formula[P]
        for nitrogens in range(MOST_NITROGENS + 1):
            for oxygens in range(MOST_OXYGENS + 1):
                rest_da = mass_da - rare_da - nitrogens * ATOM_DA[N] - oxygens * ATOM_DA[O]
                carbons = min(MOST_CARBONS, int((rest_da + tolerance_da) * (1 / 12)))
                free_oxygens = max(0, oxygens - 3 * formula[P])  # The others may be a phosphate's.
                by_halogens = has_halogen * (free_oxygens - 2 * formula[S])
                if carbons < 1:
                    break
                if rare_costs[part] + _crowding_cost(carbons, nitrogens, free_oxygens, by_halogens) > cap:
                    break
                while carbons > 0:
                    hydrogens = int((rest_da - 12 * carbons + tolerance_da) * (1 / ATOM_DA[H]))
                    twice = rare_unsaturation + 2 * carbons + nitrogens - hydrogens
                    if twice < -1:
                        break
                    error_da = rest_da - 12 * carbons - hydrogens * ATOM_DA[H]
                    if error_da > tolerance_da:
                        carbons -= 1 + int((error_da - tolerance_da) * (1 / _SWAP_DA))
                        continue
                    formula[C], formula[H], formula[N], formula[O] = carbons, hydrogens, nitrogens, oxygens
                    carbons -= 1
                    if twice & 1 and not allows_ions:
                        continue
                    cost = rare_costs[part] + _skeleton_cost(formula, free_oxygens, twice / 2)
                    if cost <= cap:
                        cost += 1.5 * np.log1p((error_da / error_scale_da) ** 2)
                    if cost > cap:
                        continue
                    for element in range(N_SYMBOLS):
                        found[size, element] = formula[element]
                    costs[size] = cost
                    size += 1
                    if size == len(found):
                        while 3 * size > 2 * len(found):
                            cap -= 0.25
                            size = _keep_within(cap, size, found, costs)
            if oxygens == 0:  # Not even these nitrogens alone fit.
                break
    return size


@kernel
def _keep_within(cap: float, size: int, found: Array, costs: Array) -> int:
    kept = 0
    for row in range(size):
        if costs[row] <= cap:
            for element in range(N_SYMBOLS):
                found[kept, element] = found[row, element]
            costs[kept] = costs[row]
            kept += 1
    return kept


def formulas_of_mass(mass_da: float, tolerance_ppm: float, *, allows_ions: bool) -> Enumerated:
    """List at most `MAX_FORMULAS` formulas, the cheapest first.

    `allows_ions` admits those of permanent ions, whose unsaturation is no whole number.
    """
    room = 2 * MAX_FORMULAS
    found, costs, size = np.empty((room, N_SYMBOLS), np.int64), np.empty(room), 0
    if mass_da <= MAX_MASS_DA:
        size = _enumerate(mass_da, mass_da * tolerance_ppm * 1e-6, allows_ions, *_rare_parts(), found, costs)
    kept = np.argsort(costs[:size], kind="stable")[:MAX_FORMULAS]
    return Enumerated(found[kept], costs[kept])
