"""Give each candidate its score under both routes."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import HYPOTHESES_FILE, read_hypotheses
from casmi_eval.queries.failures import stop_if_many, write_failures
from casmi_eval.queries.found_formulas import FORMULAS_FILE
from casmi_eval.queries.query_set import BLIND, QuerySet
from casmi_eval.ranking import fusion
from casmi_eval.ranking.candidate_table import RANKER_NOTE_FILE, SCORED_FILE, SCORES, Joined, join_evidence
from casmi_eval.ranking.fusion import Adjustments, OutsideWeights, adjusted
from casmi_eval.ranking.ranker import Ranker
from casmi_eval.ranking.routing import is_generated
from casmi_eval.ranking.table import Groups, column, hypothesis_keys, with_columns
from casmi_eval.ranking.wide_scoring import WideCandidates, WideScorer
from casmi_eval.support.steps import Record, Resources, step


def scored_table(
    joined: Joined, queries: QuerySet, ranker: Ranker | None, adjustments: Adjustments, threads: int
) -> pd.DataFrame:
    """Known and generated structures are each scored among their own. Class 1 puts a `class1_score` of NaN last."""
    are_generated = is_generated(joined.table)
    known = joined.table[~are_generated]
    ranker = ranker if ranker and ranker.trained else None
    if adjustments.outside_only:
        class2 = column(known, "outside_score")
        class1 = np.where(fusion.has_library_match(known), class2, np.nan)
    elif ranker:
        class1, class2 = ranker.scores(known, joined.roles, queries.fitted_folds(known["molecule"]), threads)
    else:
        class1 = np.where(fusion.has_library_match(known), fusion.untrained_library_score(known), np.nan)
        class2 = fusion.untrained_score(known, Groups(hypothesis_keys(known)))
    scores = np.zeros((2, len(joined.table)))
    scores[:, ~are_generated] = adjusted(known, class1, class2, adjustments)
    if are_generated.any():
        generated = joined.table[are_generated]
        folds = queries.fitted_folds(generated["molecule"])
        learned = ranker.proposal_scores(generated, joined.roles, folds, threads) if ranker else None
        own = column(generated, "proposal_score") if learned is None else learned
        scores[:, are_generated] = adjusted(generated, np.full(len(own), np.nan), own, adjustments)
    first_stage = fusion.first_stage_score(joined.table)
    return with_columns(joined.table, dict(zip(SCORES, (*scores, first_stage), strict=True)))


class GivenAdjustments(Record):
    """A prior's values by row of the database and its weight, and how outside scores count."""

    priors: Path | None = None
    prior_weight: float | None = None
    outside_weights: Sequence[float] | Path = ()
    outside_only: bool = False

    def opened(self) -> Adjustments:
        weights = self.outside_weights
        if isinstance(weights, Path):
            weights = list(OutsideWeights.load(weights).weights.values())
        return Adjustments(self.prior_weight, weights, self.outside_only)


@step("score", Resources(2500, per_database_mb=2, threads="all"))
def score_candidates(
    out: Path,
    *,
    queries: Path,
    pools: list[Path],
    evidence: dict[str, list[Path]],
    formulas: Path | None,
    ranker: Path | None = None,
    adjustments: GivenAdjustments,
    wide: WideCandidates | None = None,
    threads: int = 1,
) -> None:
    molecules = QuerySet.load(queries)
    numbers = molecules.numbers
    joined = join_evidence(pools, evidence, (numbers[numbers >= BLIND] - BLIND).tolist(), adjustments.priors)
    only_trained_on = molecules.for_purpose("train").numbers
    joined = replace(joined, table=joined.table[~joined.table["molecule"].isin(only_trained_on)].reset_index(drop=True))
    stop_if_many(joined.failures, molecules.n_real, is_panel=molecules.is_panel)
    learned = Ranker(ranker) if ranker else None
    scored, failures = scored_table(joined, molecules, learned, adjustments.opened(), threads), joined.failures
    if wide:
        scorer = WideScorer(scored, molecules, learned, adjustments.opened(), wide.settings)
        for shard in wide.shards():
            scorer.add(shard, threads)
            failures = sorted({*failures, *shard.failures})
        stop_if_many(failures, molecules.n_real, is_panel=molecules.is_panel)
        scored = scorer.table()
    scored.to_parquet(out / SCORED_FILE)
    if formulas and (hypotheses := read_hypotheses(pools)) is not None:
        hypotheses.to_parquet(out / HYPOTHESES_FILE, index=False)
        shutil.copyfile(formulas / FORMULAS_FILE, out / FORMULAS_FILE)
    write_failures(out, failures)
    note = {
        "ranker": "learned" if learned and learned.trained else "untrained",
        "warnings": learned.warnings if learned else [],
    }
    (out / RANKER_NOTE_FILE).write_text(json.dumps(note), encoding="utf-8")
