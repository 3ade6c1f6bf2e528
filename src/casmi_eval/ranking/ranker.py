"""LightGBM rankers over all evidence: one for each route and fold, and for generated structures.

Their features are the declared columns of evidence and nothing else: no name, id, source or database membership,
which could tell how a panel was made. A fitting molecule is scored only by the rankers that left its fold out; any
other, by them all.
"""

import json
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import OF_A_PROPOSAL, ColumnRoles
from casmi_eval.ranking import fusion
from casmi_eval.ranking.forest import Forest
from casmi_eval.ranking.table import Groups, column, hypothesis_keys
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import in_new_thread

RANKER_FILE = "ranker.json"


class FoldRanker(TypedDict):
    left_out: int
    model: str  # as LightGBM writes it


class RankerRecord(TypedDict):
    evidence: list[str]
    rankers: dict[str, list[FoldRanker]]  # by route, and "generated"; none if the library was too small
    warnings: list[str]
    # The class-1 ranker's share of that route's score. Without it, the route puts library matches first.
    class1_share: NotRequired[float]


def features_of(table: pd.DataFrame, roles: ColumnRoles) -> tuple[pd.DataFrame, list[bool]]:
    """Each score as it is, behind the pool's best, and as a z-score within the pool; and whether more is better."""
    groups = Groups(hypothesis_keys(table))
    features: dict[str, tuple[Array, bool]] = {}
    for name, role in roles.items():
        values = column(table, name, np.nan)
        is_score = role == "score"
        features[name] = np.abs(values) if name == "mass_error_ppm" else values, is_score
        if is_score:
            features[f"{name}_gap"] = values - groups.max(values), True
            features[f"{name}_z"] = groups.z_scores(values, 0.01), True
    features["untrained_score"] = fusion.untrained_score(table, groups), True
    features["best_library_similarity"] = groups.max(column(table, "library_similarity")), False
    matrix = np.column_stack([values.astype(np.float32) for values, _ in features.values()])
    return pd.DataFrame(matrix, columns=list(features)), [is_score for _, is_score in features.values()]


def proposal_readings(roles: ColumnRoles) -> ColumnRoles:
    """A generated structure has no reference spectra, but has the way that it was made."""
    return {name: role for name, role in roles.items() if not name.startswith("library_")} | dict(OF_A_PROPOSAL)


class Ranker:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._record: RankerRecord = json.loads((folder / RANKER_FILE).read_bytes())
        self.trained, self.warnings = bool(self._record["rankers"]), self._record["warnings"]
        self.evidence, self.names = self._record["evidence"], list(self._record["rankers"])
        self.class1_share = self._record.get("class1_share")

    @cached_property
    def _boosters(self) -> dict[str, list[tuple[int, Any]]]:
        import lightgbm

        def load() -> dict[str, list[tuple[int, Any]]]:
            return {
                route: [(ranker["left_out"], lightgbm.Booster(model_str=ranker["model"])) for ranker in rankers]
                for route, rankers in self._record["rankers"].items()
            }

        return in_new_thread(load)

    @cached_property
    def _forests(self) -> dict[str, list[tuple[int, Forest]]]:
        return {
            route: [(ranker["left_out"], Forest.read(ranker["model"])) for ranker in rankers]
            for route, rankers in self._record["rankers"].items()
        }

    def _mean(self, route: str, features: Array, folds: Array, threads: int) -> Array:
        total, count = np.zeros(len(features)), np.zeros(len(features))
        for left_out, forest in self._forests[route]:
            rows = np.isnan(folds) | (folds == left_out)
            if rows.any():
                total[rows] += forest.predict(features[rows], threads)
                count[rows] += 1
        return total / count

    def contributions(self, name: str, features: Array) -> Array:
        """What each feature adds to each row's score under one of `names`, for molecules that it was not fitted on."""
        parts = [booster.predict(features, pred_contrib=True, num_threads=1) for _, booster in self._boosters[name]]
        return np.mean(parts, axis=0)[:, : features.shape[1]]

    def proposal_scores(self, table: pd.DataFrame, roles: ColumnRoles, folds: Array, threads: int) -> Array | None:
        """Score generated structures among each other. None if too few answers were generated to train on."""
        if "generated" not in self.names:
            return None
        features = features_of(table, proposal_readings({name: roles[name] for name in self._record["evidence"]}))
        return self._mean("generated", features[0].to_numpy(), folds, threads)

    def _features(self, table: pd.DataFrame, roles: ColumnRoles) -> Array:
        names = self._record["evidence"]
        if missing := [name for name in names if name not in roles]:
            raise InputError(
                f"the model {self._folder} was trained on {', '.join(missing)}, which none of its kinds of evidence "
                "gives. Copy the model again, whole, or fit it again."
            )
        return features_of(table, {name: roles[name] for name in names})[0].to_numpy()

    def candidate_scores(self, table: pd.DataFrame, roles: ColumnRoles, folds: Array, threads: int) -> Array:
        """Score known structures under the route of class 2 alone."""
        return self._mean("class2", self._features(table, roles), folds, threads)

    def scores(self, table: pd.DataFrame, roles: ColumnRoles, folds: Array, threads: int) -> tuple[Array, Array]:
        """Score known structures under the routes of classes 1 and 2. Class 1 puts those for which it gives NaN last.

        `folds` is NaN for a molecule that no ranker was fitted on.
        """
        features = self._features(table, roles)
        class2 = self._mean("class2", features, folds, threads)
        if share := self.class1_share:
            class1, rows = class2.copy(), fusion.pool_has_library_match(table)
            alone = self._mean("class1", features[rows], folds[rows], threads)
            class1[rows] = (1 - share) * class2[rows] + share * alone
            return class1, class2
        matched = fusion.has_library_match(table)
        class1 = np.where(matched, class2, np.nan)
        if "class1" in self.names:
            class1[matched] = (class2[matched] + self._mean("class1", features[matched], folds[matched], threads)) / 2
        return class1, class2
