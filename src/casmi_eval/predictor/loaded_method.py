"""A frozen method with its library and database in memory. It calls what the steps of `predict` call."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from casmi_eval.candidates.pool import MadePools, PoolMaker
from casmi_eval.candidates.source import Request
from casmi_eval.candidates.wide.pools import WidePoolMaker
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.database.database import Database, Priors
from casmi_eval.database.wide import WideDatabase
from casmi_eval.evidence.applying import Pools, score_pools
from casmi_eval.evidence.kind import KindChoice, open_kind
from casmi_eval.evidence.training import load_models
from casmi_eval.fit.database_drift import database_warnings, wide_differences, wide_warnings
from casmi_eval.fragments.formulas.listing import list_formulas
from casmi_eval.fragments.formulas.model import FormulaModel
from casmi_eval.fragments.formulas.ranking import rank_listed
from casmi_eval.library.library import Library
from casmi_eval.outside.calling import OutsideScorer
from casmi_eval.outside.program import Program
from casmi_eval.plan.frozen_model import FrozenModel
from casmi_eval.plan.predict import kind_choice, outside_name, usable_kinds, widest
from casmi_eval.queries.failures import Failure, stop_if_many
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.ranking.candidate_table import Joined, join_shards
from casmi_eval.ranking.confidence.forecast import Forecast
from casmi_eval.ranking.fusion import Adjustments
from casmi_eval.ranking.policy import Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked, evidence_columns, public_ranking
from casmi_eval.ranking.ranker import Ranker
from casmi_eval.ranking.scoring import scored_table
from casmi_eval.ranking.wide_scoring import WideScorer
from casmi_eval.search.hits import Matches, find_analogs
from casmi_eval.settings import Mix, Wide
from casmi_eval.support.formats import EDITS_FOLDER
from casmi_eval.support.parallel import chunks

_WIDE_MOLECULES_AT_ONCE = 200


class Databases(NamedTuple):
    """The preferred database and the wide one, each with the folder of a prior's values."""

    preferred: Database
    priors: Path | None = None
    wide: WideDatabase | None = None
    wide_priors: Path | None = None


def _with_priors(made: MadePools, priors: Priors | None) -> pd.DataFrame:
    return priors.of_pools(made.table, made.database_rows) if priors else made.table


class LoadedMethod:
    def __init__(self, frozen: FrozenModel, library: Library, databases: Databases, identity: Identity, k: int) -> None:
        database, priors, wide, wide_priors = databases
        method, fitted = frozen.method, frozen.fitted
        self._method, self._identity, self.k = method, identity, k
        self.filters = method.filters
        self._library, self._priors = library, Priors(priors) if priors else None
        request = Request(widest(method.pool), identity, frozen.format.twin_finder)
        self._wide = method.wide if isinstance(method.wide, Wide) else Wide()
        self._wide_maker = WidePoolMaker(library, wide, request, max(self._wide.sizes)) if wide else None
        self._wide_priors = Priors(wide_priors) if wide_priors else None
        if frozen.generation:
            request = replace(request, generate=frozen.generation.settings, edits=frozen.folder / EDITS_FOLDER)
        self._pool_maker = PoolMaker(library, database, request)
        self._formula_model = FormulaModel.load(frozen.formula_model) if frozen.formula_model else None
        self.weighs_hints = self._formula_model is not None
        self.tuning = Tuning.load(frozen.folder)
        self._differences = database_warnings(frozen.folder, database) + wide_differences(frozen.folder, wide)
        self.database_warnings = self._differences + wide_warnings(frozen.folder, wide)
        self._ranker = Ranker(frozen.folder) if fitted.ranker else None
        self._models = {name: load_models(frozen.folder / name) for name in fitted.models}
        choices = [KindChoice(**kind_choice(name, method.search, fitted)) for name in usable_kinds(method, fitted)]
        self._kinds = {choice.name: open_kind(choice) for choice in choices}
        self._outside = [OutsideScorer(Program(**own), number) for number, own in enumerate(frozen.programs or ())]
        self._adjustments = Adjustments(
            prior_weight=method.prior.weight if method.prior else None,
            outside_weights=(frozen.outside and frozen.outside.weights) or (),
            outside_only=method.is_scorer_alone,
        )

    def _formulas(self, queries: QuerySet, mix: Mix | None, threads: int) -> tuple[pd.DataFrame | None, list[Failure]]:
        if self._formula_model is None:
            return None, []
        pool = widest(self._method.pool)
        listed, failures = list_formulas(queries, CleanedQueries(queries, self._method.peaks), pool, threads)
        tolerance_ppm, follows_the_batch = max(pool.tolerances_ppm), mix is None
        ranked = rank_listed(listed, queries, self._formula_model, tolerance_ppm, follows_the_batch=follows_the_batch)
        return ranked.table, failures

    def _pools(self, queries: QuerySet, formulas: pd.DataFrame | None, threads: int) -> tuple[Pools, list[Failure]]:
        method = self._method
        cleaned = CleanedQueries(queries, method.peaks, formulas)
        made = self._pool_maker.make(queries, cleaned, threads)
        table = _with_priors(made, self._priors)
        pools = Pools(queries, cleaned, self._library, table, made.descriptors, hypotheses=made.hypotheses)
        if any(kind.uses_analogs for kind in self._kinds.values()):
            hits, pools.search_failures = find_analogs(queries, cleaned, self._library, method.search, threads)
            pools.analogs = Matches(hits)
        return pools, made.failures

    def _with_evidence(self, pools: Pools, threads: int) -> Joined:
        evidence = {
            name: score_pools(name, kind, pools, self._models.get(name, {}), threads)[0]
            for name, kind in self._kinds.items()
        }
        for number, scorer in enumerate(self._outside):
            evidence[outside_name(number)] = scorer.evidence(pools.queries, pools.table, self._library, threads)
        return join_shards([pools.table], [evidence])

    def _with_wide(
        self, scored: pd.DataFrame, first: Pools, formulas: pd.DataFrame | None, threads: int
    ) -> tuple[pd.DataFrame, list[Failure]]:
        """Add the best candidates of the wide database, which is searched for some molecules at a time."""
        if self._wide_maker is None:
            return scored, []
        scorer = WideScorer(scored, first.queries, self._ranker, self._adjustments, self._wide)
        failures: list[Failure] = []
        for numbers in chunks(first.queries.numbers.tolist(), _WIDE_MOLECULES_AT_ONCE):
            queries = first.queries.among(numbers)
            cleaned = CleanedQueries(queries, self._method.peaks, formulas)
            others = first.table[first.table["molecule"].isin(numbers)]
            made = self._wide_maker.make(queries, cleaned, others, {}, threads).made
            table = _with_priors(made, self._wide_priors)
            pools = replace(first, queries=queries, cleaned=cleaned, table=table, descriptors=made.descriptors)
            joined = self._with_evidence(pools, threads)
            scorer.add(joined, threads)
            failures += made.failures + joined.failures
        return scorer.table(), failures

    def rank(
        self, queries: QuerySet, mix: Mix | None, threads: int
    ) -> tuple[pd.DataFrame, list[Failure], Forecast | None]:
        """The table of `ranking.parquet`, the errors that single molecules met, and the forecast."""
        method = self._method
        formulas, of_formulas = self._formulas(queries, mix, threads)
        pools, of_pools = self._pools(queries, formulas, threads)
        joined = self._with_evidence(pools, threads)
        scored = scored_table(joined, queries, self._ranker, self._adjustments, threads)
        scored, of_wide = self._with_wide(scored, pools, formulas, threads)
        failures = sorted({*of_formulas, *of_pools, *joined.failures, *of_wide})
        stop_if_many(failures, len(queries), is_panel=False)
        facts = QueryFacts.of(queries, method.peaks, pools.hypotheses, formulas)
        ranked = Ranked(scored, facts, self.tuning, mix, has_pools_like_panels=not self._differences)
        ranked = ranked.without_repeats(self.k, self._identity, threads)
        ranking = ranked.final(queries, failures)
        return public_ranking(ranking, evidence_columns(ranking)), failures, ranked.forecast(self.k)
