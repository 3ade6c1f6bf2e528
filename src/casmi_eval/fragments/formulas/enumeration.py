"""The formulas that have a mass. A fixed, lenient cost of each composition decides which are tried if there are many.

The costs are a model-written guess, in nats, at how rare a composition is among organic molecules.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from casmi_eval.fragments.formulas.elements import ATOM_DA, N_SYMBOLS, UNSATURATION, C, H, N, O, P, S
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

MAX_FORMULAS = 400
MAX_MASS_DA = 2000.0
MOST_CARBONS, MOST_NITROGENS, MOST_OXYGENS = 127, 24, 60
_MAX_COST = 17.0
_MAX_RARE_COST = 12.0
_ERROR_SCALE_PPM = 6.0  # Wide, since the batch's own error is not yet known.
# By element from sulphur on, the cost of each count.
_RARE_COSTS = (
    (0, 1.8, 3.4, 5.2, 6.2, 8, 8.5),
    (0, 2.5, 4.5, 5.5, 7.5, 9, 9),
    (0, 2.4, 3.1, 2.9, 4.2, 4.9, 4.9, 6.2, 6.8, 6.5, *[8] * 18),
    (0, 2.2, 3.3, 4.8, 5.7, 6.5, 6.5, 8, 8, 9, 9),
    (0, 3.6, 5, 6.3, 6.5, 8, 8),
    (0, 5, 6.5, 6.8, 7.5),
)


class Enumerated(NamedTuple):
    counts: Array
    costs: Array  # of the composition alone


@cache
def _rare_parts() -> tuple[Array, Array]:
    """The combinations of sulphur, phosphorus and halogens that are worth trying, cheapest first, and their costs."""
    costs = sum(np.ix_(*(np.array(own, float) for own in _RARE_COSTS)), np.zeros(()))
    combinations = np.argwhere(costs <= _MAX_RARE_COST)
    own_costs = costs[tuple(combinations.T)]
    order = np.argsort(own_costs, kind="stable")
    return np.pad(combinations[order], ((0, 0), (S, 0))), own_costs[order]


@kernel
def _skeleton_cost(carbons: int, nitrogens: int, oxygens: int, phosphorus: int, unsaturation: float) -> float:
    """What the proportions cost. Each phosphorus may bring the oxygens of a phosphate."""
    free_oxygens = max(0, oxygens - 3 * phosphorus)
    cost = 2.5 * np.sqrt(nitrogens / (carbons + 2)) + 0.12 * nitrogens + 1.5 * free_oxygens / (carbons + 2)
    cost += 0.7 * max(0.0, nitrogens - 0.4 * carbons - 2)
    cost += 0.7 * max(0.0, free_oxygens + nitrogens - 0.9 * carbons - 3)
    cost += 0.7 * max(0.0, unsaturation - 0.6 * carbons - 0.4 * nitrogens - 2.5)
    cost += 0.8 * max(0, 3 * phosphorus - oxygens)
    return cost + 0.5 * max(0.0, 0.08 * carbons - nitrogens - oxygens)


@kernel
def _enumerate(
    mass_da: float, tolerance_da: float, allows_ions: bool, rare: Array, rare_costs: Array, found: Array, costs: Array
) -> int:
    """Fill `found` and `costs`, whose columns are without and with the mass error, and return how many there are.

    Whenever they are full, the cap on the cost falls until at most half are left.
    """
    size, cap = 0, _MAX_COST
    for part in range(len(rare)):
        if rare_costs[part] > cap:
            break
        rare_da, rare_unsaturation = 0.0, 2
        for element in range(S, N_SYMBOLS):
            rare_da += rare[part, element] * ATOM_DA[element]
            rare_unsaturation += rare[part, element] * UNSATURATION[element]
        for nitrogens in range(MOST_NITROGENS + 1):
            for oxygens in range(MOST_OXYGENS + 1):
                rest_da = mass_da - rare_da - nitrogens * ATOM_DA[N] - oxygens * ATOM_DA[O]
                most_carbons = min(MOST_CARBONS, int((rest_da + tolerance_da) / 12))
                if most_carbons < 1 or nitrogens + oxygens > 2 * most_carbons + 6 + 3 * rare[part, P]:
                    break
                for carbons in range(most_carbons, 0, -1):
                    hydrogens = int((rest_da - 12 * carbons) * (1 / ATOM_DA[H]) + 0.5)
                    twice = rare_unsaturation + 2 * carbons + nitrogens - hydrogens
                    if twice < -1:
                        break
                    error_da = rest_da - 12 * carbons - hydrogens * ATOM_DA[H]
                    if abs(error_da) > tolerance_da or hydrogens < 0 or (twice & 1 and not allows_ions):
                        continue
                    cost = rare_costs[part] + _skeleton_cost(carbons, nitrogens, oxygens, rare[part, P], twice / 2)
                    with_error = cost + 1.5 * np.log1p((1e6 * error_da / mass_da / _ERROR_SCALE_PPM) ** 2)
                    if with_error > cap:
                        continue
                    for element in range(S, N_SYMBOLS):
                        found[size, element] = rare[part, element]
                    found[size, C], found[size, H] = carbons, hydrogens
                    found[size, N], found[size, O] = nitrogens, oxygens
                    costs[size, 0], costs[size, 1] = cost, with_error
                    size += 1
                    if size == len(found):
                        while 2 * size > len(found):
                            cap -= 0.1
                            size = _keep_within(cap, size, found, costs)
    return size


@kernel
def _keep_within(cap: float, size: int, found: Array, costs: Array) -> int:
    kept = 0
    for row in range(size):
        if costs[row, 1] <= cap:
            for element in range(N_SYMBOLS):
                found[kept, element] = found[row, element]
            costs[kept, 0], costs[kept, 1] = costs[row, 0], costs[row, 1]
            kept += 1
    return kept


def formulas_of_mass(mass_da: float, tolerance_ppm: float, *, allows_ions: bool) -> tuple[Enumerated, Array]:
    """List at most `MAX_FORMULAS` formulas, the cheapest first, and their costs with a lenient one for the error.

    `allows_ions` admits those of permanent ions, whose unsaturation is no whole number.
    """
    room = 3 * MAX_FORMULAS
    found, costs, size = np.empty((room, N_SYMBOLS), np.int64), np.empty((room, 2)), 0
    if mass_da <= MAX_MASS_DA:
        size = _enumerate(mass_da, mass_da * tolerance_ppm * 1e-6, allows_ions, *_rare_parts(), found, costs)
    kept = np.argsort(costs[:size, 1], kind="stable")[:MAX_FORMULAS]
    return Enumerated(found[kept], costs[kept, 0]), costs[kept, 1]
