"""One method on the two sets of a run: the panels, and the user's queries."""

from dataclasses import dataclass, replace
from functools import cached_property

from casmi_eval.engine.store import Fields, Step
from casmi_eval.plan.config import Method
from casmi_eval.plan.inputs import Source
from casmi_eval.plan.outside_model import OutsideModel
from casmi_eval.plan.predict import Folder, Generation, Prediction, WideSearch, widest
from casmi_eval.plan.prepare import Prepared


@dataclass
class QuerySets:
    prepared: Prepared
    method: Method
    generation: Generation | None
    outside_model: OutsideModel
    formula_model: Folder | None  # None for a method that neither finds formulas nor weighs adducts
    twin_finder: str | None = None

    @cached_property
    def panel(self) -> Prediction:
        return self._prediction(self.prepared.panel, is_submitted=not self.prepared.queries)

    @cached_property
    def submitted(self) -> Prediction:
        """The queries, or without any the panel."""
        queries = self.prepared.queries
        return self._prediction(queries, is_submitted=True) if queries else self.panel

    def _formulas(self, queries: Step) -> Step | None:
        if self.formula_model is None:
            return None
        return self.prepared.step(
            "rank_formulas",
            queries=queries,
            listed=self.prepared.listed_formulas(queries, self.method),
            model=self.formula_model,
            pool=widest(self.method.pool),
            follows_the_batch=self.prepared.config.panel.given_mix is None,
        )

    def _pools(self, queries: Step, lists: list[Source], scores: Folder | None) -> list[Step]:
        prepared, method, generation = self.prepared, self.method, self.generation
        sources = prepared.sources(method)
        prior_column = method.prior.column if method.prior and lists else None
        return prepared.shards(
            "pool",
            queries=queries,
            sources=Fields(sources.of_library, database=[] if lists else sources.database),
            given=Fields(candidates=lists, prior_column=prior_column, scores=scores),
            settings=Fields(
                pool=widest(method.pool),
                peaks=method.peaks,
                identity=prepared.config.identity,
                twin_finder=self.twin_finder,
                generate=generation and generation.settings,
            ),
            edits=generation and generation.edits,
            formulas=self._formulas(queries),
        )

    def _wide(self, queries: Step, pools: list[Step], *, is_panel: bool) -> WideSearch | None:
        prepared, method = self.prepared, self.method
        settings = None if method.is_file else prepared.wide(method)
        if settings is None:
            return None
        database, masks = prepared.wide_database(method), prepared.wide_masks(method) if is_panel else None
        asked = Fields(
            pool=widest(method.pool), peaks=method.peaks, identity=prepared.config.identity, size=max(settings.sizes)
        )
        wide_pools = [
            prepared.step(
                "wide_pool",
                queries=queries,
                first_pool=pool,
                source=Fields(wide_database=database, masks=masks),
                sources=prepared.sources(method).of_library,
                settings=asked,
                formulas=self._formulas(queries),
                shard=(number, len(pools)),
            )
            for number, pool in enumerate(pools)
        ]
        return WideSearch(settings, database, wide_pools, masks, prepared.wide_priors(method))

    def _prediction(self, queries: Step, *, is_submitted: bool) -> Prediction:
        prepared, method, config = self.prepared, self.method, self.prepared.config
        outside = self.outside_model.called(for_panels=queries is not prepared.queries)
        if is_submitted and method.fuse:
            outside = replace(outside, scores=prepared.inputs.optional(method.scores, "scores"))
        lists = prepared.candidates if is_submitted else []
        filtered = prepared.filtered(queries, method)
        if queries is prepared.queries and self.formula_model is not None:  # Only such a method can weigh hints.
            filtered = prepared.step("group_features", queries=filtered, links=config.link_features)
        pools = self._pools(filtered, lists, outside.scores)
        priors = None if lists else prepared.priors(method)
        sources = prepared.sources(method)
        prediction = Prediction(
            prepared.store,
            sources,
            method,
            queries,
            filtered,
            pools,
            outside,
            priors,
            self.generation,
            self._formulas(filtered),
            wide=self._wide(filtered, pools, is_panel=queries is not prepared.queries),
        )
        has_answers = queries is not prepared.queries or config.solution
        is_a_table = outside.scores or method.is_file  # which cannot be made blind
        if is_a_table or not has_answers:
            return prediction
        controls = prepared.step("control", queries=filtered, seed=config.panel_seed)
        # An outside model that does well on the controls gets no weight, so there they are a part of the fit.
        decide_weights = queries is not prepared.queries and method.is_checked_on_panels
        return replace(prediction, controls=controls, controls_the_fit=prepared.fit_number == 1 or decide_weights)
