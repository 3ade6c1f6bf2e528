"""Score the shortlists of the wide database, and keep only their best, so that memory follows the shard."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import WIDE_PLACE
from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking import fusion
from casmi_eval.ranking.candidate_table import SCORES, Joined, join_evidence
from casmi_eval.ranking.confidence.wide import JOINT_SCORE
from casmi_eval.ranking.fusion import Adjustments
from casmi_eval.ranking.ranker import Ranker
from casmi_eval.ranking.routing import is_preferred
from casmi_eval.ranking.table import Groups, column, hypothesis_keys, with_columns
from casmi_eval.settings import Wide
from casmi_eval.support.arrays import Array
from casmi_eval.support.row_groups import in_order
from casmi_eval.support.steps import Record

_KEPT = 40  # under each hypothesis of a mass
_MOLECULES_AT_ONCE = 100


class WideScorer:
    """The cascade's last stage. It scores shortlists a few molecules at a time, and keeps the best of each."""

    def __init__(
        self, scored: pd.DataFrame, queries: QuerySet, ranker: Ranker | None, adjustments: Adjustments, wide: Wide
    ) -> None:
        self._scored, self._queries, self._adjustments, self._sizes = scored, queries, adjustments, wide.sizes
        self._ranker = ranker if ranker and ranker.trained else None
        self._is_preferred = is_preferred(scored)
        self._joint_scores, self._kept = np.full(len(scored), np.nan), list[pd.DataFrame]()

    def _as_one_pool(self, known: pd.DataFrame, wide: pd.DataFrame, roles: ColumnRoles, threads: int) -> Array:
        """Score both as one merged database would, and return the scores of `known` and then of `wide`."""
        both = pd.concat([known, wide], ignore_index=True)
        both = both.take(np.lexsort((both["tiebreak"], hypothesis_keys(both))))
        scores = np.zeros(len(both))
        if self._adjustments.outside_only:
            scores[both.index] = column(both, "outside_score")
        elif self._ranker:
            folds = self._queries.fitted_folds(both["molecule"])
            scores[both.index] = self._ranker.candidate_scores(both, roles, folds, threads)
        else:
            scores[both.index] = fusion.untrained_score(both, Groups(hypothesis_keys(both)))
        return scores

    def _best(self, wide: pd.DataFrame, scores: Array) -> Array:
        """Tell which are among the best under any size that tuning may choose."""
        groups = Groups(hypothesis_keys(wide))
        order, places = groups.order(scores), wide[WIDE_PLACE].to_numpy()
        ranks = [groups.ranks(order, places <= size) for size in self._sizes]
        return np.any([(own > 0) & (own <= _KEPT) for own in ranks], axis=0)

    def add(self, joined: Joined, threads: int) -> None:
        table = joined.table
        self._kept.append(table[:0].assign(**dict.fromkeys((*SCORES, JOINT_SCORE), 0.0)))
        for _, wide in table.groupby(pd.factorize(table["molecule"])[0] // _MOLECULES_AT_ONCE):
            rows = np.flatnonzero(self._is_preferred & self._scored["molecule"].isin(wide["molecule"]))
            known = self._scored.take(rows)
            scores = self._as_one_pool(known, wide, joined.roles, threads)
            is_best = self._best(wide, scores[len(known) :])
            wide = wide[is_best]
            # Again, so that a score can be explained from the rows that are kept.
            scores = self._as_one_pool(known, wide, joined.roles, threads)
            self._joint_scores[rows], own = scores[: len(known)], scores[len(known) :]
            adjusted = fusion.adjusted(wide, np.full(len(own), np.nan), own, self._adjustments)
            columns = dict(zip(SCORES, (*adjusted, fusion.first_stage_score(wide)), strict=True))
            self._kept.append(with_columns(wide, columns | {JOINT_SCORE: own}))

    def table(self) -> pd.DataFrame:
        """The scored table with the wide candidates that were kept."""
        scored = with_columns(self._scored, {JOINT_SCORE: self._joint_scores})
        kept = [rows for rows in self._kept if len(rows)] or self._kept[:1]
        return in_order(pd.concat([scored, *kept]), "molecule", "hypothesis", "tiebreak")


class WideCandidates(Record):
    """Each shard's pool from the wide database, its evidence, and a prior's values by row of that database."""

    wide_pools: list[Path]
    wide_evidence: dict[str, list[Path]]
    wide_priors: Path | None
    settings: Wide

    def shards(self) -> Iterator[Joined]:
        for number, pool in enumerate(self.wide_pools):
            evidence = {name: [folders[number]] for name, folders in self.wide_evidence.items()}
            yield join_evidence([pool], evidence, priors=self.wide_priors)
