"""Train the rankers on the fitting panels."""

import json
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.training import MIN_TRAINING_STRUCTURES
from casmi_eval.library.folds import N_FOLDS
from casmi_eval.panels.tables import read_answers, with_judgements
from casmi_eval.queries.failures import stop_if_many
from casmi_eval.queries.query_set import FITTED_PURPOSES
from casmi_eval.ranking.candidate_table import join_evidence
from casmi_eval.ranking.ranker import RANKER_FILE, FoldRanker, RankerRecord, features_of, proposal_readings
from casmi_eval.ranking.routing import is_generated
from casmi_eval.ranking.table import Groups, hypothesis_keys
from casmi_eval.support.draws import Draws
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.row_groups import any_in_group, group_numbers
from casmi_eval.support.steps import Resources, step

_MIN_MOLECULES = 100
_MAX_DECOYS = 40
_ROUNDS = 320
# On panels, more gains class 1 little, and costs a misrouted molecule of class 2 much.
_CLASS1_SHARE = 0.25
_SEED_LIMIT = 2**30  # LightGBM adds a feature's number to a 32-bit seed.
# No rows are sampled, since LightGBM would do so by position. Small steps, each among few features, keep a small change
# of the panels from growing.
_PARAMETERS = {
    "objective": "lambdarank",
    "learning_rate": 0.04,
    "lambdarank_truncation_level": 12,
    "num_leaves": 12,
    "min_data_in_leaf": 50,
    "lambda_l2": 10.0,
    "feature_fraction": 0.2,
    "enable_bundle": False,  # Bundling shuffles the features by the number of rows, and their random cuts with them.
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
    # Each tree draws its cuts afresh. Else one tree that grows otherwise would change the cuts of all later ones.
    reseeding = lightgbm.reset_parameter(extra_seed=Draws(seed).below(np.arange(_ROUNDS), _SEED_LIMIT).tolist())
    return lightgbm.train(parameters, data, _ROUNDS, callbacks=[reseeding]).model_to_string()


def _instructive(table: pd.DataFrame, first_score: pd.Series) -> pd.DataFrame:
    """The answer and the best decoys of each molecule that has both."""
    groups = Groups(table["molecule"].to_numpy())
    rank = groups.ranks(groups.order(first_score.to_numpy()), np.ones(len(table), bool))
    rows = table.loc[table["right"] | (rank <= _MAX_DECOYS), ["molecule", "right", "fold", "novelty_class"]]
    return rows[rows.groupby("molecule")["right"].transform("nunique") == 2]


class _Lesson(NamedTuple):
    features: pd.DataFrame
    more_is_better: list[bool]
    rows: pd.DataFrame  # the instructive ones


def _lesson(table: pd.DataFrame, roles: ColumnRoles, first_order: str) -> _Lesson:
    table = table.reset_index(drop=True)
    features, more_is_better = features_of(table, roles)
    return _Lesson(features, more_is_better, _instructive(table, features[first_order]))


def _is_enough(lesson: _Lesson) -> bool:
    return bool(lesson.rows["molecule"].nunique() >= _MIN_MOLECULES and lesson.rows["fold"].nunique() > 1)


def _fit_all(lessons: dict[str, _Lesson], seed: int, threads: int) -> dict[str, list[FoldRanker]]:
    jobs = list(product(lessons, range(N_FOLDS)))

    def fit(job: tuple[str, int]) -> FoldRanker:
        name, fold = job
        features, more_is_better, rows = lessons[name]
        own_seed = int(Draws(seed).about("ranker").below(fold, _SEED_LIMIT)[0])
        model = _fit(features, more_is_better, rows[rows["fold"] != fold], own_seed)
        return {"left_out": fold, "model": model}

    rankers: dict[str, list[FoldRanker]] = {name: [] for name in lessons}
    for (name, _), ranker in zip(jobs, map_threads(fit, jobs, threads, "Training rankers"), strict=True):
        rankers[name].append(ranker)
    return rankers


@step("train_ranker", Resources(3000, per_database_mb=2, threads="all"))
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
    fitted = everyone[everyone["purpose"].isin(FITTED_PURPOSES) & ~everyone["is_foreign"]]
    table = with_judgements(joined.table[joined.table["molecule"].isin(fitted.index)], answers)
    # Adducts are weighed later. The ranker compares candidates under one.
    table = table[any_in_group(table["right"].to_numpy(bool), group_numbers(hypothesis_keys(table)))]
    table = table.join(fitted[["fold", "novelty_class"]], on="molecule")
    are_generated, of_class3 = is_generated(table), (table["novelty_class"] == 3).to_numpy()
    # A kind that the library was too small to train has no values, and is not part of the model.
    roles = {name: joined.roles[name] for name in sorted(joined.roles) if table[name].notna().any()}
    del joined
    known = _lesson(table[~are_generated & ~of_class3], roles, "untrained_score")
    lessons = {
        "class2": known,
        # This one takes it as given that the answer has reference spectra.
        "class1": known._replace(rows=known.rows[known.rows["novelty_class"] == 1]),
        "generated": _lesson(table[are_generated & of_class3], proposal_readings(roles), "proposal_score"),
    }
    del table
    n_structures = len(pd.read_parquet(catalog / "structures.parquet", columns=["charge"]))
    n_molecules = known.rows["molecule"].nunique()
    record: RankerRecord = {"evidence": list(roles), "rankers": {}, "warnings": []}
    if n_structures < MIN_TRAINING_STRUCTURES or not _is_enough(known):
        record["warnings"].append(
            f"The library is too small to train on, so the untrained method was used. Training needs "
            f"{MIN_TRAINING_STRUCTURES} structures and {_MIN_MOLECULES} panel molecules with a decoy; "
            f"there are {n_structures} and {n_molecules}."
        )
    else:
        record["rankers"] = _fit_all({name: own for name, own in lessons.items() if _is_enough(own)}, seed, threads)
    if "class1" in record["rankers"]:
        record["class1_share"] = _CLASS1_SHARE
    (out / RANKER_FILE).write_text(json.dumps(record), encoding="utf-8")
