"""Give each candidate its score under both routes."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.ranking import fusion
from casmi_eval.ranking.joining import Joined, join_evidence
from casmi_eval.ranking.ranker import Ranker
from casmi_eval.ranking.scored import RANKER_NOTE_FILE, SCORED_FILE
from casmi_eval.ranking.table import Groups, column
from casmi_eval.retrieval.failures import stop_if_many, write_failures
from casmi_eval.retrieval.queries import BLIND, QuerySet
from casmi_eval.steps import Resources, step


@dataclass(frozen=True)
class Adjustments:
    """What is added to the ranker's scores, or stands in for them."""

    prior_weight: float | None = None
    outside_weight: float | None = None
    outside_only: bool = False


def scored_table(
    joined: Joined, queries: QuerySet, ranker: Ranker | None, adjustments: Adjustments, threads: int
) -> pd.DataFrame:
    """`class1_score` is NaN without a library match."""
    table = joined.table
    groups = Groups(table["molecule"].to_numpy())
    if adjustments.outside_only:
        class1 = class2 = column(table, "outside_score")
    elif ranker and ranker.trained:
        class1, class2 = ranker.scores(table, joined.readings, queries.fitted_folds(table["molecule"]), threads)
    else:
        class1, class2 = fusion.untrained_library_score(table), fusion.untrained_score(table, groups)
    class1 = np.where(fusion.has_library_match(table), class1, np.nan)
    added = []
    if adjustments.prior_weight:
        added.append((fusion.prior_score(table, groups), adjustments.prior_weight))
    if adjustments.outside_weight:
        added.append((groups.z_scores(column(table, "outside_score", np.nan)), adjustments.outside_weight))
    for other, weight in added:
        class1, class2 = (fusion.fused(score, other, weight, groups) for score in (class1, class2))
    return table.assign(class1_score=class1, class2_score=class2, first_stage_score=fusion.first_stage_score(table))


@step(
    "score",
    "Score the candidates under both routes.",
    "predict",
    Resources(2500, per_database_mb=2, threads="quarter"),
    group="ranking",
)
def score_candidates(
    out: Path,
    *,
    queries: Path,
    pools: list[Path],
    evidence: dict[str, list[Path]],
    ranker: Path | None = None,
    priors: Path | None = None,
    prior_weight: float | None = None,
    outside_weight: float | None = None,
    outside_only: bool = False,
    threads: int = 1,
) -> None:
    molecules = QuerySet.load(queries)
    numbers = molecules.molecules["molecule"].to_numpy()
    joined = join_evidence(pools, evidence, (numbers[numbers >= BLIND] - BLIND).tolist(), priors)
    only_trained_on = molecules.for_purpose("train").molecules["molecule"].to_numpy()
    joined = replace(joined, table=joined.table[~joined.table["molecule"].isin(only_trained_on)].reset_index(drop=True))
    stop_if_many(joined.failures, molecules.n_real, is_panel=molecules.is_panel)
    learned = Ranker(ranker) if ranker else None
    adjustments = Adjustments(prior_weight, outside_weight, outside_only)
    scored_table(joined, molecules, learned, adjustments, threads).to_parquet(out / SCORED_FILE)
    write_failures(out, joined.failures)
    note = {
        "ranker": "learned" if learned and learned.trained else "untrained",
        "warnings": learned.warnings if learned else [],
    }
    (out / RANKER_NOTE_FILE).write_text(json.dumps(note), encoding="utf-8")
