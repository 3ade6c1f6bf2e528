"""LightGBM rankers over all evidence: one for each route, fold and seed.

Their features are evidence and nothing else: no name, id, source or database membership, which could tell how a
panel was made. A fitting molecule is scored only by the rankers that left its fold out; any other, by them all.
"""

import json
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.arrays import Array
from casmi_eval.evaluation.answers_file import read_answers, with_judgements
from casmi_eval.parallel import map_threads
from casmi_eval.ranking import fusion
from casmi_eval.ranking.candidates import POOL_COLUMNS, Groups, column, join_evidence
from casmi_eval.ranking.training_spectra import MIN_TRAINING_STRUCTURES
from casmi_eval.retrieval.folds import N_FOLDS

RANKER_FILE = "ranker.json"
_SEEDS = 2
_MIN_MOLECULES = 100
_MAX_DECOYS = 80
_ROUNDS = 240
_PARAMETERS = {
    "objective": "lambdarank",
    "learning_rate": 0.06,
    "num_leaves": 12,
    "min_data_in_leaf": 50,
    "lambda_l2": 10.0,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "max_bin": 63,
    "extra_trees": True,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
# These describe a match or a molecule. All other evidence is a score, of which more is better.
_CONTEXT = {
    "mass_error_ppm",
    "analog_top_similarity",
    "formula_freedom",
    "library_comparability",
    "library_matched_peaks",
    "library_same_adduct",
    "library_same_instrument",
    "library_energy_gap_ev",
}


def features_of(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Each score as it is, behind the pool's best, and as a z-score within the pool."""
    groups = Groups(table["molecule"].to_numpy())
    features = {}
    for name in names:
        values = column(table, name, np.nan)
        features[name] = np.abs(values) if name == "mass_error_ppm" else values
        if name not in _CONTEXT:
            features[f"{name}_gap"] = values - groups.max(values)
            features[f"{name}_z"] = groups.z_scores(values, 0.01)
    features["untrained_score"] = fusion.untrained_score(table, groups)
    features["best_library_similarity"] = groups.max(column(table, "library_similarity"))
    return pd.DataFrame(features, dtype=np.float32)


def _fit(features: pd.DataFrame, rows: pd.DataFrame, seed: int) -> str:
    import lightgbm

    rising = [int(name.removesuffix("_gap").removesuffix("_z") not in _CONTEXT) for name in features.columns[:-1]] + [0]
    data = lightgbm.Dataset(features.loc[rows.index], rows["right"], group=rows.groupby("molecule").size())
    return lightgbm.train(_PARAMETERS | {"seed": seed, "monotone_constraints": rising}, data, _ROUNDS).model_to_string()


def _instructive(rows: pd.DataFrame) -> pd.DataFrame:
    """The molecules with both a right and a wrong candidate."""
    return rows[rows.groupby("molecule")["right"].transform("nunique") == 2]


def train_ranker(
    out: Path,
    *,
    pools: list[Path],
    evidence: dict[str, list[Path]],
    answers: Path,
    audit: Path,
    catalog: Path,
    seed: int,
    threads: int = 1,
) -> None:
    """`audit` is taken only so that a leaking panel stops the run before anything learns from it."""
    fitted = read_answers(answers).query("purpose in ('tune', 'train')")
    table = join_evidence(pools, evidence)
    names = [name for name in table if name not in POOL_COLUMNS]
    table = with_judgements(table[table["molecule"].isin(fitted.index)], answers)
    features = features_of(table, names)
    table = table.join(fitted[["fold", "novelty_class"]], on="molecule")
    groups = Groups(table["molecule"].to_numpy())
    rank = groups.ranks(groups.order(features["untrained_score"].to_numpy()), np.ones(len(table), bool))
    rows = _instructive(
        table.loc[table["right"] | (rank <= _MAX_DECOYS), ["molecule", "right", "fold", "novelty_class"]]
    )
    n_structures, n_molecules = (
        len(pd.read_parquet(catalog / "structures.parquet", columns=["charge"])),
        rows["molecule"].nunique(),
    )
    record: dict[str, Any] = {"evidence": names, "rankers": {}, "warnings": []}
    if n_structures < MIN_TRAINING_STRUCTURES or n_molecules < _MIN_MOLECULES or rows["fold"].nunique() < 2:
        record["warnings"].append(
            f"The library is too small to train on, so the untrained method was used. Training needs "
            f"{MIN_TRAINING_STRUCTURES} structures and {_MIN_MOLECULES} panel molecules with a decoy; "
            f"there are {n_structures} and {n_molecules}."
        )
    else:
        # The class-1 ranker learns which of several matches is the molecule and which its isomer.
        training = {"class2": rows, "class1": rows[rows["novelty_class"] == 1]}
        if training["class1"]["molecule"].nunique() < _MIN_MOLECULES:
            del training["class1"]
        jobs = list(product(training, range(N_FOLDS), range(_SEEDS)))

        def fit(job: tuple[str, int, int]) -> dict[str, Any]:
            route, fold, repeat = job
            own = training[route][training[route]["fold"] != fold]
            return {"left_out": fold, "model": _fit(features, own, (seed * _SEEDS + repeat) * N_FOLDS + fold)}

        for (route, _, _), model in zip(jobs, map_threads(fit, jobs, threads, "Training rankers"), strict=True):
            record["rankers"].setdefault(route, []).append(model)
    (out / RANKER_FILE).write_text(json.dumps(record), encoding="utf-8")


class Ranker:
    def __init__(self, folder: Path) -> None:
        record = json.loads((folder / RANKER_FILE).read_text(encoding="utf-8"))
        self._evidence, self._rankers, self.warnings = record["evidence"], record["rankers"], record["warnings"]
        self.trained = bool(self._rankers)

    def _mean(self, route: str, features: Array, folds: Array, threads: int) -> Array:
        import lightgbm

        total, count = np.zeros(len(features)), np.zeros(len(features))
        for ranker in self._rankers[route]:
            if (rows := np.isnan(folds) | (folds == ranker["left_out"])).any():
                total[rows] += lightgbm.Booster(model_str=ranker["model"]).predict(features[rows], num_threads=threads)
                count[rows] += 1
        return total / count

    def scores(self, table: pd.DataFrame, folds: Array, threads: int) -> tuple[Array, Array]:
        """Under the routes of classes 1 and 2. `folds` is NaN for a molecule that no ranker was fitted on."""
        features = features_of(table, self._evidence).to_numpy()
        class2 = self._mean("class2", features, folds, threads)
        class1, matched = class2.copy(), fusion.has_library_match(table)
        if "class1" in self._rankers:
            class1[matched] = (class2[matched] + self._mean("class1", features[matched], folds[matched], threads)) / 2
        return class1, class2
