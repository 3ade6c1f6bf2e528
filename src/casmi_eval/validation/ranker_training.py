"""Train the rankers on the fitting panels."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.evidence.training import MIN_TRAINING_STRUCTURES
from casmi_eval.parallel import map_threads
from casmi_eval.ranking.joining import join_evidence
from casmi_eval.ranking.ranker import RANKER_FILE, FoldRanker, RankerRecord, features_of
from casmi_eval.ranking.table import Groups
from casmi_eval.retrieval.failures import stop_if_many
from casmi_eval.retrieval.folds import N_FOLDS
from casmi_eval.steps import Resources, step
from casmi_eval.validation.answer_tables import read_answers, with_judgements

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


def _fit(features: pd.DataFrame, more_is_better: list[bool], rows: pd.DataFrame, seed: int) -> str:
    import lightgbm

    data = lightgbm.Dataset(features.loc[rows.index], rows["right"], group=rows.groupby("molecule").size())
    parameters = _PARAMETERS | {"seed": seed, "monotone_constraints": list(map(int, more_is_better))}
    return lightgbm.train(parameters, data, _ROUNDS).model_to_string()


def _instructive(table: pd.DataFrame, untrained_score: pd.Series) -> pd.DataFrame:
    """The answer and the best decoys of each molecule that has both."""
    groups = Groups(table["molecule"].to_numpy())
    rank = groups.ranks(groups.order(untrained_score.to_numpy()), np.ones(len(table), bool))
    rows = table.loc[table["right"] | (rank <= _MAX_DECOYS), ["molecule", "right", "fold", "novelty_class"]]
    return rows[rows.groupby("molecule")["right"].transform("nunique") == 2]


def _fit_routes(
    features: pd.DataFrame, more_is_better: list[bool], rows: pd.DataFrame, seed: int, threads: int
) -> dict[str, list[FoldRanker]]:
    # The class-1 ranker learns which of several matches is the molecule and which its isomer.
    training = {"class2": rows, "class1": rows[rows["novelty_class"] == 1]}
    if training["class1"]["molecule"].nunique() < _MIN_MOLECULES:
        del training["class1"]
    jobs = list(product(training, range(N_FOLDS), range(_SEEDS)))

    def fit(job: tuple[str, int, int]) -> FoldRanker:
        route, fold, repeat = job
        own = training[route][training[route]["fold"] != fold]
        own_seed = (seed * _SEEDS + repeat) * N_FOLDS + fold
        return {"left_out": fold, "model": _fit(features, more_is_better, own, own_seed)}

    rankers: dict[str, list[FoldRanker]] = {route: [] for route in training}
    for (route, _, _), ranker in zip(jobs, map_threads(fit, jobs, threads, "Training rankers"), strict=True):
        rankers[route].append(ranker)
    return rankers


@step(
    "train_ranker",
    "Train the rankers on the fitting panels.",
    "fit",
    Resources(3000, per_database_mb=2, threads="all"),
    group="ranking",
)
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
    everyone, joined = read_answers(answers), join_evidence(pools, evidence)
    stop_if_many(joined.failures, len(everyone), is_panel=True)
    fitted = everyone.query("purpose in ('tune', 'train')")
    # A kind that the library was too small to train has no values, and is not part of the model.
    readings = {name: joined.readings[name] for name in sorted(joined.readings) if joined.table[name].notna().any()}
    table = with_judgements(joined.table[joined.table["molecule"].isin(fitted.index)], answers)
    del joined
    features, more_is_better = features_of(table, readings)
    rows = _instructive(table.join(fitted[["fold", "novelty_class"]], on="molecule"), features["untrained_score"])
    n_structures = len(pd.read_parquet(catalog / "structures.parquet", columns=["charge"]))
    n_molecules = rows["molecule"].nunique()
    record: RankerRecord = {"evidence": list(readings), "rankers": {}, "warnings": []}
    if n_structures < MIN_TRAINING_STRUCTURES or n_molecules < _MIN_MOLECULES or rows["fold"].nunique() < 2:
        record["warnings"].append(
            f"The library is too small to train on, so the untrained method was used. Training needs "
            f"{MIN_TRAINING_STRUCTURES} structures and {_MIN_MOLECULES} panel molecules with a decoy; "
            f"there are {n_structures} and {n_molecules}."
        )
    else:
        record["rankers"] = _fit_routes(features, more_is_better, rows, seed, threads)
    (out / RANKER_FILE).write_text(json.dumps(record), encoding="utf-8")
