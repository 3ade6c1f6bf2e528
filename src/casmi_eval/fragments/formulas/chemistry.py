"""The prior of a batch's formulas, which follows the batch's own chemistry.

The kinds of the model's prior get the shares that they have in the batch. And a formula is the likelier if other
molecules surely have similar ones, as in a series of analogs.
"""

import numpy as np

from casmi_eval.fragments.formulas.elements import N_SYMBOLS, H, masses_da, unsaturations
from casmi_eval.fragments.formulas.prior import Prior
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel
from casmi_eval.support.row_groups import group_numbers

_PRIOR_MOLECULES = 20.0  # The usual chemistry weighs as much as so many of the batch's molecules.
_DECIMALS = 9  # Sums over the batch differ in their last bits with its order.
_MAX_RELATIVES, _LEAST_RELATIVE_WEIGHT = 600, 0.02
_SHARE_STEPS = 20
# How much less likely each further difference is: of carbons, rings and double bonds, and each heteroatom.
_DECAYS = np.array([0.7, 0.55, 0.35, 0.42, 0.1, 0.05, 0.15, 0.1, 0.05, 0.03])
_NATS = -np.log(_DECAYS)
_MAX_NATS = 12.0
_SAME_MASS_DA = 0.1  # A molecule's own formulas, and those of its repeats, are no relatives.


def _coordinates(counts: Array) -> Array:
    coordinates = counts.astype(float)
    coordinates[:, H] = np.floor(unsaturations(counts)).clip(0)
    return coordinates


@kernel
def _add_up(points: Array, points_da: Array, others: Array, others_da: Array, weights: Array, totals: Array) -> None:
    for point in range(len(points)):
        for other in range(len(others)):
            nats = 0.0
            for axis in range(N_SYMBOLS):
                nats += abs(points[point, axis] - others[other, axis])
            if nats < _MAX_NATS and abs(points_da[point] - others_da[other]) > _SAME_MASS_DA:
                totals[point] += weights[other] * np.exp(-nats)


def _shares_among_relatives(counts: Array, relatives: Array, weights: Array) -> Array:
    """The probability of each formula, if it is a small random change of one of `relatives`, drawn by its weight."""
    others = _coordinates(relatives)
    reach = ((1 + _DECAYS - _DECAYS ** (others + 1)) / (1 - _DECAYS)).prod(axis=1)  # No count falls below zero.
    totals, scaled = np.zeros(len(counts)), weights / reach / max(weights.sum(), 1.0)
    _add_up(_coordinates(counts) * _NATS, masses_da(counts), others * _NATS, masses_da(relatives), scaled, totals)
    return totals


class Chemistry:
    """The prior of each row of `counts`. Most formulas are listed many times, and are worked out once.

    Its methods take each row's chance of being right.
    """

    def __init__(self, counts: Array, prior: Prior) -> None:
        self.number = group_numbers(*counts.T)  # of each row's formula
        self._counts = counts[np.unique(self.number, return_index=True)[1]]
        self._densities = np.exp(prior.log_densities(self._counts))
        self._usual_shares = self._shares = prior.shares
        self._of_kinds = self._mixed = self._sum_kinds()

    def _sum_kinds(self) -> Array:
        return (self._densities * self._shares).sum(axis=1)

    def _by_formula(self, chances: Array) -> Array:
        return np.round(np.bincount(self.number, chances, len(self._counts)), _DECIMALS)

    @property
    def log_priors(self) -> Array:
        return np.log(self._mixed)[self.number]

    def refit_kinds(self, chances: Array) -> None:
        weights = self._by_formula(chances)
        rows = np.flatnonzero(weights)
        seen = (self._densities[rows] * (weights[rows] / self._of_kinds[rows])[:, None]).sum(axis=0) * self._shares
        seen += _PRIOR_MOLECULES * self._usual_shares
        self._shares = np.round(seen / seen.sum(), _DECIMALS)
        self._of_kinds = self._mixed = self._sum_kinds()

    def refit_relatives(self, chances: Array) -> None:
        """Mix in the relatives, by the share of molecules that they explain better than the kinds do."""
        weights = self._by_formula(chances)
        sureness = weights.clip(0, 1) ** 2  # Doubtful formulas would only confirm each other.
        sure = np.flatnonzero(sureness >= _LEAST_RELATIVE_WEIGHT)
        scattered = masses_da(self._counts[sure]) * 1e4 % 1  # It breaks ties evenly, and in any order of the batch.
        sure = sure[np.lexsort((scattered, -sureness[sure].round(1)))[:_MAX_RELATIVES]]
        of_relatives = _shares_among_relatives(self._counts, self._counts[sure], sureness[sure])
        rows, share = np.flatnonzero(weights), 0.3
        for _ in range(_SHARE_STEPS):
            related = share * of_relatives[rows]
            n_related = (weights[rows] * related / (related + (1 - share) * self._of_kinds[rows])).sum()
            share = round(n_related / (weights[rows].sum() + _PRIOR_MOLECULES / 2), _DECIMALS)
        self._mixed = share * of_relatives + (1 - share) * self._of_kinds
