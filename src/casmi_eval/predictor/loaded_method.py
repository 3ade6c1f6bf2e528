"""A frozen method with its library and database in memory. It calls what the steps of `predict` call."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from casmi_eval.candidates.pool import PoolMaker
from casmi_eval.candidates.source import Request
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.database.database import Database, Priors
from casmi_eval.evidence.applying import Pools, score_pools
from casmi_eval.evidence.kind import KindChoice, open_kind
from casmi_eval.evidence.training import load_models
from casmi_eval.fit.database_drift import database_warnings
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
from casmi_eval.ranking.candidate_table import join_shards
from casmi_eval.ranking.confidence.forecast import Forecast
from casmi_eval.ranking.policy import Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked, evidence_columns, public_ranking
from casmi_eval.ranking.ranker import Ranker
from casmi_eval.ranking.scoring import Adjustments, scored_table
from casmi_eval.search.hits import Matches, find_analogs
from casmi_eval.settings import Mix
from casmi_eval.support.formats import EDITS_FOLDER


class LoadedMethod:
    def __init__(
        self, frozen: FrozenModel, library: Library, database: Database, priors: Path | None, identity: Identity, k: int
    ) -> None:
        method, fitted = frozen.method, frozen.fitted
        self._method, self._identity, self.k = method, identity, k
        self.filters = method.filters
        self._library, self._priors = library, Priors(priors) if priors else None
        request = Request(widest(method.pool), identity, frozen.format.twin_finder)
        if frozen.generation:
            request = replace(request, generate=frozen.generation.settings, edits=frozen.folder / EDITS_FOLDER)
        self._pool_maker = PoolMaker(library, database, request)
        self._formula_model = FormulaModel.load(frozen.formula_model) if frozen.formula_model else None
        self.weighs_hints = self._formula_model is not None
        self.tuning = Tuning.load(frozen.folder)
        self.database_warnings = database_warnings(frozen.folder, database)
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
        table = self._priors.of_pools(made.table, made.database_rows) if self._priors else made.table
        pools = Pools(queries, cleaned, self._library, table, made.descriptors, hypotheses=made.hypotheses)
        if any(kind.uses_analogs for kind in self._kinds.values()):
            hits, pools.search_failures = find_analogs(queries, cleaned, self._library, method.search, threads)
            pools.analogs = Matches(hits)
        return pools, made.failures

    def rank(
        self, queries: QuerySet, mix: Mix | None, threads: int
    ) -> tuple[pd.DataFrame, list[Failure], Forecast | None]:
        """The table of `ranking.parquet`, the errors that single molecules met, and the forecast."""
        method = self._method
        formulas, of_formulas = self._formulas(queries, mix, threads)
        pools, of_pools = self._pools(queries, formulas, threads)
        evidence = {
            name: score_pools(name, kind, pools, self._models.get(name, {}), threads)[0]
            for name, kind in self._kinds.items()
        }
        for number, scorer in enumerate(self._outside):
            evidence[outside_name(number)] = scorer.evidence(queries, pools.table, self._library, threads)
        joined = join_shards([pools.table], [evidence])
        failures = sorted(of_formulas + of_pools + joined.failures)
        stop_if_many(failures, len(queries), is_panel=False)
        scored = scored_table(joined, queries, self._ranker, self._adjustments, threads)
        facts = QueryFacts.of(queries, method.peaks, pools.hypotheses, formulas)
        ranked = Ranked(scored, facts, self.tuning, mix, has_pools_like_panels=not self.database_warnings)
        ranked = ranked.without_repeats(self.k, self._identity, threads)
        ranking = ranked.final(queries, failures)
        return public_ranking(ranking, evidence_columns(ranking)), failures, ranked.forecast(self.k)
