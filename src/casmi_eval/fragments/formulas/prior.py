"""How usual a composition is: a mixture of a few dozen broad kinds of chemistry.

It is far too smooth to tell whether any one formula was among those that it was fitted on.
"""

from functools import reduce
from math import lgamma
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.fragments.formulas.elements import BR, CL, C, F, I, N, O, P, S, unsaturations
from casmi_eval.support.arrays import Array
from casmi_eval.support.draws import Draws, paired

_COUNTED = (N, S, P, F, CL, BR, I)  # Each has a table of its counts.
_N_COUNTS = 28
_DEGREES = 8  # of Student's distribution, which the roots of carbons, oxygens and unsaturation follow
_N_KINDS, _FORMULAS_PER_KIND, _ROUNDS = 36, 150, 20
_FIXED_SHARE = 0.12
_SMOOTHING_FORMULAS = 8.0


class Prior(NamedTuple):
    """Each array has a row per kind."""

    shares: Array
    centres: Array  # of the three roots: an intercept, and a slope on the root of the nitrogens
    spreads: Array  # their scale matrix
    count_shares: Array  # by element of `_COUNTED`, and its count

    def log_densities(self, counts: Array) -> Array:
        """For each formula and kind, the log of the formula's probability within that kind."""
        values = _skeletons(counts)
        roots, log_steps = np.sqrt(values + 0.5), np.log(np.sqrt(values + 1) - np.sqrt(values)).sum(axis=1)
        return _log_densities(self, roots, counts[:, _COUNTED].clip(0, _N_COUNTS - 1))[0] + log_steps[:, None]


def _skeletons(counts: Array) -> Array:
    return np.column_stack([counts[:, C], counts[:, O], unsaturations(counts).clip(0)])


def _log_densities(prior: Prior, roots: Array, counted: Array) -> tuple[Array, Array]:
    """With the squared distances from the kinds' centres. No sum here depends on the other rows."""
    constant = lgamma((_DEGREES + 3) / 2) - lgamma(_DEGREES / 2) - 1.5 * np.log(_DEGREES * np.pi)
    whitening, nitrogen_roots = np.linalg.inv(np.linalg.cholesky(prior.spreads)), np.sqrt(counted[:, :1])
    gaps = [
        roots[:, [axis]] - prior.centres[:, 0, axis] - nitrogen_roots * prior.centres[:, 1, axis] for axis in range(3)
    ]
    distances = np.zeros_like(gaps[0])
    for axis in range(3):
        distances += sum(whitening[:, axis, other] * gaps[other] for other in range(axis + 1)) ** 2
    densities = constant - np.linalg.slogdet(prior.spreads)[1] / 2 - (_DEGREES + 3) / 2 * np.log1p(distances / _DEGREES)
    for place, table in enumerate(np.log(prior.count_shares).transpose(1, 2, 0)):
        densities += table[counted[:, place]]
    return densities, distances


def _count_table(*first_shares: float) -> Array:
    """The shares of the first counts as given, and a tail that falls from the last."""
    tail = first_shares[-1] * 0.5 ** np.arange(1, _N_COUNTS - len(first_shares) + 1)
    shares = np.concatenate([first_shares, np.maximum(tail, 1e-5)])
    return shares / shares.sum()


def fixed_prior() -> Prior:
    """A model-written guess: any small molecule, natural products, drugs, large drugs and halogenated pollutants."""
    few = [(90, 8, 1.5), (94, 4, 1.5), (97, 1, 0.5, 1, 0.2), (95, 3, 1.5, 0.3), (99, 0.7, 0.3), (99.7, 0.2)]
    many = [(72, 22, 5), (97, 2.5, 0.3), (66, 13, 6, 9, 3, 1, 1.2, 0.3), (74, 18, 6.5, 1), (95, 4, 0.6), (98.5, 1, 0.3)]
    most = [(75, 20, 4), (90, 8, 1), (60, *[2] * 20), (45, 15, 15, 10, 6, 4, 3), (80, 7, 5, 3, 3), (94, 2, 2, 2)]
    kinds: list[
        Any
    ] = [  # share; carbons, oxygens and unsaturation; their roots' spreads; nitrogens; the other elements
        (0.2, (10, 3, 4), (0.9, 0.7, 0.8), (35, 25, 15, 9, 7, 5, 2), few),
        (0.2, (24, 7, 8), (1.3, 1.0, 0.9), (60, 18, 10, 4, 3, 2, 1), few),
        (0.4, (20, 2.6, 12), (0.7, 0.5, 0.6), (3, 10, 18, 22, 19, 14, 8, 4), many),
        (0.12, (35, 5, 18), (1.0, 0.8, 0.8), (2, 4, 6, 10, 14, 16, 15, 12, 9, 5, 3), many),
        (0.08, (12, 2.5, 6), (0.8, 0.6, 0.9), (35, 25, 18, 12, 6), most),
    ]
    correlations = np.array([[1, 0.3, 0.55], [0.3, 1, 0.1], [0.55, 0.1, 1]])
    return Prior(
        np.array([kind[0] for kind in kinds]),
        np.array([[np.sqrt(np.add(kind[1], 0.5)), np.zeros(3)] for kind in kinds]),
        np.array([correlations * np.outer(kind[2], kind[2]) for kind in kinds]),
        np.array([[_count_table(*shares) for shares in (kind[3], *kind[4])] for kind in kinds]),
    )


def _refitted(memberships: Array, closeness: Array, roots: Array, counted: Array) -> Prior:
    """One step of expectation maximisation, with each kind drawn a little towards the first fixed one."""
    inputs, usual = np.column_stack([np.ones(len(roots)), np.sqrt(counted[:, 0])]), fixed_prior().count_shares[0]
    centres, spreads, tables = [], [], []
    for own, weights in zip(memberships.T, (memberships * closeness).T, strict=True):
        weighted = inputs.T * weights
        centres.append(np.linalg.solve(weighted @ inputs + np.diag([1e-6, 3.0]), weighted @ roots))
        gaps = roots - inputs @ centres[-1]
        scatter = (gaps.T * weights) @ gaps + 0.5 * _SMOOTHING_FORMULAS * np.eye(3)
        spreads.append(scatter / (own.sum() + _SMOOTHING_FORMULAS))
        seen = np.array([np.bincount(column, own, _N_COUNTS) for column in counted.T]) + _SMOOTHING_FORMULAS * usual
        tables.append(seen / seen.sum(axis=1, keepdims=True))
    shares = memberships.sum(axis=0) + 1
    return Prior(shares / shares.sum(), np.array(centres), np.array(spreads), np.array(tables))


def _hashes(counts: Array) -> Array:
    """One for each row, from its formula and from how many rows before it have the same."""
    of_formula = reduce(paired, counts.T)
    return paired(of_formula, pd.Series(of_formula).groupby(of_formula).cumcount().to_numpy())


def fit_prior(counts: Array, draws: Draws) -> Prior:
    """Fit kinds to these formulas. The fixed kinds keep a share, for the chemistry that the formulas lack."""
    fixed, n_kinds = fixed_prior(), min(_N_KINDS, len(counts) // _FORMULAS_PER_KIND)
    if n_kinds < 2:
        return fixed
    order = draws.about("order").order(hashes := _hashes(counts))
    counts = counts[order]
    roots = np.sqrt(_skeletons(counts) + draws.about("blur").uniform_rows(hashes[order], 3))
    counted = counts[:, _COUNTED].clip(0, _N_COUNTS - 1)
    points = np.column_stack([roots, 1.5 * np.sqrt(counted)])
    starts = points[:n_kinds]
    memberships = np.eye(n_kinds)[((points[:, None] - starts) ** 2).sum(axis=2).argmin(axis=1)] + 1e-3
    prior = _refitted(memberships, np.ones_like(memberships), roots, counted)
    for _ in range(_ROUNDS):
        densities, distances = _log_densities(prior, roots, counted)
        memberships = prior.shares * np.exp(densities - densities.max(axis=1, keepdims=True))
        memberships /= memberships.sum(axis=1, keepdims=True)
        prior = _refitted(memberships, (_DEGREES + 3) / (_DEGREES + distances), roots, counted)
    learned = prior._replace(shares=prior.shares * (1 - _FIXED_SHARE))
    fixed = fixed._replace(shares=fixed.shares * _FIXED_SHARE)
    return Prior(*(np.concatenate(pair) for pair in zip(learned, fixed, strict=True)))
