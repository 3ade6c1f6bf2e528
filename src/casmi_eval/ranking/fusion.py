"""Scores made of evidence without training, and the adjustments that follow any ranker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from casmi_eval.evidence.columns import outside_column
from casmi_eval.ranking.table import Groups, column, hypothesis_keys
from casmi_eval.support.arrays import Array

# Chosen on the practice library's fitting panel.
_WEIGHTS = {"analog_morgan_sharp_regression": 1.0, "analog_pairs_best_other": 0.5, "fragment_score": 0.8}
_LEAST_SPREAD = 0.02  # Differences below this are noise, which a plain z-score would blow up.
_MASS_SUPPORT_WEIGHT = 2.0
LEAST_LIBRARY_MATCH = 0.1
UNTRAINED_COLUMNS = (*_WEIGHTS, "mass_support")


def first_stage_score(table: pd.DataFrame) -> Array:
    """What a pool is cut by: the best library match or analog, never the mass error."""
    return np.maximum(column(table, "analog_morgan_best"), column(table, "library_similarity") ** 2)


def untrained_score(table: pd.DataFrame, groups: Groups) -> Array:
    evidence = sum(weight * groups.z_scores(column(table, name), _LEAST_SPREAD) for name, weight in _WEIGHTS.items())
    return evidence + _MASS_SUPPORT_WEIGHT * column(table, "mass_support")


def has_library_match(table: pd.DataFrame) -> Array:
    return column(table, "library_similarity") >= LEAST_LIBRARY_MATCH


def pool_has_library_match(table: pd.DataFrame) -> Array:
    """Tell for each row whether its pool has a library match. Without one, the two routes give one order."""
    keys = hypothesis_keys(table)
    return np.isin(keys, keys[has_library_match(table)])


def untrained_library_score(table: pd.DataFrame) -> Array:
    return (column(table, "library_similarity") + column(table, "library_mean_similarity")) / 2


def prior_score(table: pd.DataFrame, groups: Groups) -> Array:
    """Return z-scores of the prior's logarithm, since counts span orders of magnitude. No value counts as 0."""
    values = column(table, "prior")
    return groups.z_scores(np.sign(values) * np.log1p(np.abs(values)))


def outside_scores(table: pd.DataFrame, n_models: int, groups: Groups) -> Array:
    """A column of z-scores for each outside model."""
    return np.column_stack([groups.z_scores(column(table, outside_column(each), np.nan)) for each in range(n_models)])


def spread_of(score: Array, groups: Groups) -> Array:
    """The standard deviation in each pool, or 1 where there is none."""
    known = np.isfinite(score)
    count = groups.sum(known.astype(float)).clip(1)
    centred = np.where(known, score - groups.sum(np.where(known, score, 0)) / count, 0)
    spread = np.sqrt(groups.sum(centred**2) / count)
    return np.where(spread > 1e-9, spread, 1)


def fused(score: Array, other: Array, weight: float, groups: Groups) -> Array:
    """Add z-scores, at `weight` times the spread that `score` has in each pool. NaN stays NaN."""
    return score + weight * other * spread_of(score, groups)


@dataclass(frozen=True)
class Adjustments:
    """What is added to the ranker's scores, or stands in for them."""

    prior_weight: float | None = None
    outside_weights: Sequence[float] = ()  # of each scorer, or of the table
    outside_only: bool = False


def adjusted(table: pd.DataFrame, class1: Array, class2: Array, adjustments: Adjustments) -> tuple[Array, Array]:
    groups, added = Groups(table["molecule"].to_numpy()), []
    if adjustments.prior_weight:
        added.append((prior_score(table, groups), adjustments.prior_weight))
    if any(weights := adjustments.outside_weights):
        added.append((outside_scores(table, len(weights), groups) @ np.array(weights), 1.0))
    for other, weight in added:
        class1, class2 = (fused(score, other, weight, groups) for score in (class1, class2))
    return class1, class2


_FILE = "outside_weights.json"


@dataclass(frozen=True)
class OutsideWeights:
    weights: dict[str, float]  # by scorer, in the config's order
    is_tuned: bool
    unseen: list[int]  # the panel molecules on which the fused scores can be trusted; none if they are too few
    n_tuning_molecules: int
    warnings: list[str]

    @classmethod
    def load(cls, folder: Path) -> "OutsideWeights":
        return TypeAdapter(cls).validate_json((folder / _FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(TypeAdapter(OutsideWeights).dump_json(self))
