"""Give each candidate its score under both routes."""

import json
from pathlib import Path

import numpy as np

from casmi_eval.ranking import fusion
from casmi_eval.ranking.candidates import SCORED_FILE, Groups, column, join_evidence
from casmi_eval.ranking.ranker import Ranker
from casmi_eval.retrieval.queries import BLIND, QuerySet


def score_candidates(
    out: Path,
    *,
    queries: Path,
    pools: list[Path],
    evidence: dict[str, list[Path]],
    ranker: Path | None = None,
    prior_weight: float | None = None,
    outside_weight: float | None = None,
    outside_only: bool = False,
    threads: int = 1,
) -> None:
    """`class1_score` is NaN without a library match."""
    molecules = (
        QuerySet.load(queries).molecules.select(["molecule", "purpose", "fold"]).to_pandas().set_index("molecule")
    )
    table = join_evidence(pools, evidence, (molecules.index[molecules.index >= BLIND] - BLIND).tolist())
    if not prior_weight:  # Another method may have asked for the column.
        table["prior"] = np.nan
    groups = Groups(table["molecule"].to_numpy())
    learned = Ranker(ranker) if ranker else None
    if outside_only:
        class1 = class2 = column(table, "outside_score")
    elif learned and learned.trained:
        folds = molecules["fold"].where(molecules["purpose"].isin(["tune", "train"]))
        class1, class2 = learned.scores(table, table["molecule"].map(folds).to_numpy(float, na_value=np.nan), threads)
    else:
        class1, class2 = fusion.untrained_library_score(table), fusion.untrained_score(table, groups)
    class1 = np.where(fusion.has_library_match(table), class1, np.nan)
    adjustments = []
    if prior_weight:
        adjustments.append((fusion.prior_score(table, groups), prior_weight))
    if outside_weight:
        adjustments.append((groups.z_scores(column(table, "outside_score", np.nan)), outside_weight))
    for other, weight in adjustments:
        class1, class2 = (fusion.fused(score, other, weight, groups) for score in (class1, class2))
    scores = {"class1_score": class1, "class2_score": class2, "first_stage_score": fusion.first_stage_score(table)}
    table.assign(**scores).to_parquet(out / SCORED_FILE)
    record = {
        "ranker": "learned" if learned and learned.trained else "untrained",
        "warnings": learned.warnings if learned else [],
    }
    (out / "ranker.json").write_text(json.dumps(record), encoding="utf-8")
