"""A built-in method's pools for some molecules, judged against their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from casmi_eval.assessment import molecules as molecule_table
from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.mirrors import read_matches
from casmi_eval.assessment.view_tables import reference_view, structure_views
from casmi_eval.assessment.views import View
from casmi_eval.database.database import Database
from casmi_eval.fit.threshold import threshold_curve
from casmi_eval.fit.trials import Trials, pool_curves, pool_trials, routed
from casmi_eval.fit.wide import WideTrials
from casmi_eval.library.library import Library
from casmi_eval.panels.tables import read_answers, with_judgements
from casmi_eval.queries.failures import read_failures
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.candidate_table import load_scored
from casmi_eval.ranking.policy import Policy, Tuning, WideEffect
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.threshold import NEVER
from casmi_eval.settings import Mix, Peaks, Pool


class JudgingInputs(NamedTuple):
    scored: Path
    answers: Path
    tuning: Tuning
    peaks: Peaks
    k: int


@dataclass(frozen=True)
class Judged:
    """A built-in method's ranking of some molecules, with their answers."""

    ranked: pd.DataFrame  # the uncut pools
    ranking: pd.DataFrame
    molecules: pd.DataFrame
    policy: Policy  # as it was used

    @classmethod
    def of(cls, queries: QuerySet, purpose: str, inputs: JudgingInputs, choice: Path | Mix | None = None) -> "Judged":
        """`choice` is the folder of these molecules' submitted ranking, or else the mix, if that is given."""
        scored, answers, tuning, peaks, k = inputs
        candidates = with_judgements(load_scored(scored, queries), answers)
        facts = QueryFacts.load(scored, queries, peaks)
        if isinstance(choice, Path):
            ranked = Ranked.as_submitted(candidates, facts, tuning, choice)
        else:
            ranked = Ranked(candidates, facts, tuning, choice)
        ranking, policy = ranked.final(queries, read_failures(scored)), ranked.batch_policy.policy
        ranking["right"] = ranking["right"].eq(True)
        molecules = molecule_table.outcomes(ranking, read_answers(answers, purpose), k)
        by_route = molecule_table.route_outcomes(ranked.table, molecules.index, k, routing=policy.threshold < NEVER)
        return cls(ranked.table, ranking, molecules.join(by_route), policy)

    def views(self, queries: QuerySet, references: list[Path], library: Library, database: Database) -> dict[str, View]:
        n_structures = database.n_structures + len(library.structures)
        views = structure_views(self.ranking, self.ranked, self.molecules, n_structures)
        return views | reference_view(read_matches(references, "references.parquet"), queries, self.molecules, library)

    def control_reciprocal_ranks(self, queries: QuerySet, inputs: JudgingInputs) -> pd.Series:
        """What the same policy scores when each molecule is given another's spectra."""
        blind = with_judgements(load_scored(inputs.scored, queries, blind=True), inputs.answers)
        trials = Trials(blind, self.molecules.index, inputs.k)
        return routed(trials.under(self.policy.pool_size, self.policy.tolerance_ppm), self.policy.threshold)

    def wide_effect(
        self, queries: QuerySet, inputs: JudgingInputs, sizes: Sequence[int], mix: Mix | None, of: str
    ) -> tuple[pd.Series, WideEffect]:
        """Return each answer's rank without the wide database, and what that gains and costs at each size."""
        facts, size = QueryFacts.load(inputs.scored, queries, inputs.peaks), self.policy.wide_pool_size or max(sizes)
        trials = WideTrials(self.ranked, facts, self.molecules, inputs.k)
        ranks = {other: trials.ranks(inputs.tuning, other, mix) for other in {0, *sizes} - {size}}
        ranks[size] = self.molecules["rank"]
        return ranks[0], trials.effect(ranks, size, pd.Series(1.0, self.molecules.index), of)

    def curves(self, pool: Pool, k: int, *, fixed_lists: bool) -> Findings:
        """How these queries would have scored with other pool sizes, tolerances and thresholds."""
        policy = self.policy
        trials, equal = Trials(self.ranked, self.molecules.index, k), pd.Series(1.0, self.molecules.index)
        if fixed_lists:
            pool = pool.model_copy(update={"tolerances_ppm": [policy.tolerance_ppm]})
        findings: Findings = {"pool_curves": pool_curves(pool_trials(trials, pool, policy.threshold), equal, "queries")}
        if fixed_lists:
            for point in findings["pool_curves"]:
                point["tolerance_ppm"] = None
        if policy.threshold < NEVER:
            by_route = trials.under(policy.pool_size, policy.tolerance_ppm)
            findings["threshold_curves"] = [threshold_curve(by_route, equal, policy.threshold, of="queries")]
        return findings
