"""A frozen method with its library and database in memory. It calls what the steps of `predict` call."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from casmi_eval.candidates.pool import make_pools, open_sources
from casmi_eval.candidates.source import Request
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.database.database import Database
from casmi_eval.database.priors import Priors
from casmi_eval.evidence.applying import Pools, score_pools
from casmi_eval.evidence.kind import KindChoice, open_kind
from casmi_eval.evidence.training import load_models
from casmi_eval.library.library import Library
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.frozen_model import FrozenModel
from casmi_eval.plan.predict import evidence_kinds, kind_choice, widest
from casmi_eval.queries.failures import Failure, stop_if_many
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.ranking.candidate_table import join_shards
from casmi_eval.ranking.confidence.forecast import Forecast
from casmi_eval.ranking.policy import Tuning
from casmi_eval.ranking.predict import evidence_columns, public_ranking
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.ranker import Ranker
from casmi_eval.ranking.scoring import Adjustments, scored_table
from casmi_eval.search.hits import find_analogs
from casmi_eval.search.matches import Matches
from casmi_eval.settings import Mix
from casmi_eval.support.formats import EDITS_FOLDER


@dataclass(frozen=True)
class Folders:
    catalog: Path
    index: Path
    database: list[Path]
    priors: Path | None


class LoadedMethod:
    def __init__(self, frozen: FrozenModel, folders: Folders, identity: Identity, k: int) -> None:
        self.library, self.database = Library(folders.catalog, folders.index), Database(folders.database)
        self._priors = Priors(folders.priors) if folders.priors else None
        self._request = Request(widest(frozen.method.pool), identity, frozen.compares_all_keys)
        if frozen.generation:
            self._request = replace(
                self._request, generate=frozen.generation.settings, edits=frozen.folder / EDITS_FOLDER
            )
        self._sources = open_sources(self._request)
        self.k = k
        self.tuning = Tuning.load(frozen.folder)
        self._method, self._identity = frozen.method, identity
        self._ranker = Ranker(frozen.folder) if frozen.fitted.ranker else None
        self._models = {name: load_models(frozen.folder / name) for name in frozen.fitted.models}
        declared = declarations().kinds
        self._kinds = {
            name: open_kind(KindChoice(**kind_choice(name, self._method.search, frozen.fitted)))
            for name in evidence_kinds(self._method)
            if name in self._models or not declared[name].trains
        }

    def _pools(self, queries: QuerySet, threads: int) -> tuple[Pools, list[Failure]]:
        method = self._method
        cleaned = CleanedQueries(queries, method.peaks)
        made = make_pools(queries, cleaned, self.library, self.database, self._request, self._sources, threads)
        table = self._priors.of_pools(made.table, made.database_rows) if self._priors else made.table
        pools = Pools(queries, cleaned, self.library, table, made.descriptors)
        if any(kind.uses_analogs for kind in self._kinds.values()):
            hits, pools.search_failures = find_analogs(queries, cleaned, self.library, method.search, threads)
            pools.analogs = Matches(hits)
        return pools, made.failures

    def rank(
        self, queries: QuerySet, mix: Mix | None, threads: int
    ) -> tuple[pd.DataFrame, list[Failure], Forecast | None]:
        """The table of `ranking.parquet`, the errors that single molecules met, and the forecast."""
        method = self._method
        pools, failures = self._pools(queries, threads)
        evidence = {
            name: score_pools(name, kind, pools, self._models.get(name, {}), threads)[0]
            for name, kind in self._kinds.items()
        }
        joined = join_shards([pools.table], [evidence])
        failures = sorted(failures + joined.failures)
        stop_if_many(failures, len(queries), is_panel=False)
        adjustments = Adjustments(prior_weight=method.prior.weight if method.prior else None)
        scored = scored_table(joined, queries, self._ranker, adjustments, threads)
        ranked = Ranked(scored, queries.has_peaks(method.peaks), self.tuning, mix)
        ranked = ranked.without_repeats(self.k, self._identity, threads)
        ranking = ranked.final(queries, failures)
        return public_ranking(ranking, evidence_columns(ranking)), failures, ranked.forecast(self.k)
