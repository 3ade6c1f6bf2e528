"""From a config to the steps of each method: prepare, fit, predict, evaluate."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from casmi_eval.errors import InputError
from casmi_eval.pipeline.config import Config, Method, Shared
from casmi_eval.pipeline.frozen import frozen_method
from casmi_eval.pipeline.inputs import EXAMPLE, Inputs, without_braces
from casmi_eval.pipeline.prediction import (
    TRAINED_EVIDENCE,
    Fitted,
    Folder,
    Outside,
    Prediction,
    Sources,
    evidence_kinds,
)
from casmi_eval.pipeline.steps import Step, Store

_INPUT_ROLES = ("library", "structures", "queries", "candidates", "tune_like")


class Plan:
    """What all methods share. Panels follow the top level's settings, so that every method meets the same molecules."""

    def __init__(self, config: Config) -> None:
        self.config, self.outdir = config, without_braces(Path(config.outdir).expanduser(), "outdir")
        work_dir = Path(config.work_dir).expanduser() if config.work_dir else self.outdir / "_work"
        self.store = Store(without_braces(work_dir, "work_dir"))
        self.inputs, self.step = Inputs(config, self.store), self.store.step
        self.library, self.structures = self.inputs.several("library"), self.inputs.several("structures")
        self.candidates = self.inputs.several("candidates")
        self.catalog = self.step("catalog", library=self.library, identity=config.identity)
        self.queries = self._read_queries("queries")
        self.tune_like = self._read_queries("tune_like") or self.queries
        self.purpose = "queries" if self.queries else "report"
        self.simulated = any(text.startswith(EXAMPLE) for role in _INPUT_ROLES for text in getattr(config, role))
        self.methods = {name: MethodPlan(self, name, method) for name, method in config.methods.items()}

    def _read_queries(self, key: str) -> Step | None:
        files = self.inputs.several(key)
        return self.step("read_queries", files=files, group_by=self.config.group_by) if files else None

    def shards(self, rule: str, **arguments: object) -> list[Step]:
        return [
            self.step(rule, **arguments, shard=(number, self.config.shards)) for number in range(self.config.shards)
        ]

    def cleaned(self, settings: Shared) -> list[Step]:
        library = {"library": self.library, "catalog": self.catalog}
        return self.shards("clean_library", **library, peaks=settings.peaks, mz_offsets=self.config.mz_offsets)

    def sources(self, settings: Shared) -> Sources:
        index = self.step("index", shards=self.cleaned(settings), mz_offsets=self.config.mz_offsets)
        # One database serves all methods, as long as they want at most one prior.
        priors = [own.prior.column for own in (settings, *self.config.methods.values()) if own.prior]
        database = self.shards(
            "database",
            structures=self.structures,
            prior_column=priors[0] if priors and self.structures else None,
            catalog=None if self.structures else self.catalog,
        )
        return Sources(self.catalog, index, list(database))

    @cached_property
    def folds(self) -> Step:
        index = self.sources(self.config).index
        return self.step(
            "folds", catalog=self.catalog, index=index, split=self.config.panel.split, seed=self.config.seed
        )

    @cached_property
    def panel(self) -> Step:
        config, sources = self.config, self.sources(self.config)
        widest = config.pool.model_copy(update={"tolerances_ppm": [max(config.pool.tolerances_ppm)], "sizes": [1]})
        return self.step(
            "panels",
            library=self.library,
            **vars(sources),
            folds=self.folds,
            like=self.tune_like,
            panel=config.panel,
            pool=widest,
            peaks=config.peaks,
            mz_offsets=config.mz_offsets,
            identity=config.identity,
            seed=config.seed,
            train=any(method.ranker == "learned" for method in config.methods.values()),
        )

    @cached_property
    def solution(self) -> Step | None:
        source = self.inputs.optional(self.config.solution, "solution")
        return self.step("read_solution", solution=source, queries=self.queries) if source else None

    def hashes(self, files: dict[str, list[str]]) -> Step:
        named = {
            role: [(text, self.inputs.one(text, role)) for text in texts] for role, texts in files.items() if texts
        }
        return self.step("hash_input", files=named)

    def diff(self) -> Step | None:
        results = {name: method.result for name, method in self.methods.items()}
        return self.step("diff", results=results, seed=self.config.seed) if len(results) > 1 else None

    def exported_panel(self) -> Step:
        return self.step("write_panel", panel=self.panel, library=self.library, **vars(self.sources(self.config)))

    def compared_searches(self) -> Step:
        """On the queries if they have answers, else on the panel. Nothing is fitted, so only the search differs."""
        config = self.config
        base = Method(peaks=config.peaks, pool=config.pool, ranker="untrained", evidence=["library", "analog"])
        plans = {
            name: MethodPlan(self, name, base.model_copy(update={"search": search}))
            for name, search in config.compared_searches.items()
        }
        sets = {name: plan.on_queries if self.solution else plan.on_panel for name, plan in plans.items()}
        first = next(iter(sets))
        return self.step(
            "compare_searches",
            queries=sets[first].queries,
            purpose="queries" if self.solution else "report",
            scored={name: prediction.scored(Fitted()) for name, prediction in sets.items()},
            references={name: prediction.evidence({})["library"] for name, prediction in sets.items()},
            answers=plans[first].answers(sets[first]),
            **vars(self.sources(config)),
            pool=config.pool,
            peaks=config.peaks,
            k=config.k,
        )


@dataclass
class MethodPlan:
    plan: Plan
    name: str
    method: Method

    def __post_init__(self) -> None:
        model = self.plan.inputs.optional(self.method.model, "model") if not self.method.is_file else None
        if model is not None and not isinstance(model, Path):
            raise InputError("config: `model` must be a folder on this machine, such as results/default/model.")
        self.frozen = model
        if model:
            self.method = frozen_method(self.method, model)
        self.config, self.step, self.sources = self.plan.config, self.plan.step, self.plan.sources(self.method)
        self._scorer_alone = bool(self.method.scorer and not self.method.fuse)

    def _prediction(self, queries: Step, submitted: bool) -> Prediction:
        inputs, method = self.plan.inputs, self.method
        outside = Outside(
            inputs.optional(method.scores, "scores") if submitted and method.fuse else None,
            inputs.scorer_file(method.scorer) if method.scorer else None,
        )
        prediction = Prediction.of(
            self.plan.store,
            self.sources,
            method,
            queries,
            identity=self.config.identity,
            shards=self.config.shards,
            candidates=list(self.plan.candidates) if submitted else None,
            submitted_purpose=self.plan.purpose,
            outside=outside,
        )
        # A table of scores cannot be made blind, and queries without answers need no control.
        if outside.scores or method.is_file or (queries is self.plan.queries and not self.config.solution):
            return prediction
        return replace(prediction, controls=self.step("control", queries=queries, seed=self.config.seed))

    @cached_property
    def on_panel(self) -> Prediction:
        return self._prediction(self.plan.panel, not self.plan.queries)

    @cached_property
    def on_queries(self) -> Prediction:
        return self._prediction(self.plan.queries, True) if self.plan.queries else self.on_panel

    def answers(self, prediction: Prediction) -> Step:
        return self.step(
            "find_answers",
            answers=self.plan.solution if prediction.queries is self.plan.queries else self.plan.panel,
            queries=prediction.queries,
            pools=prediction.pools,
            **vars(self.sources),
            identity=self.config.identity,
        )

    def _audit(self, prediction: Prediction, training_structures: str | None = None) -> Step:
        on_panel = prediction.queries is not self.plan.queries
        return self.step(
            "audit",
            queries=prediction.queries,
            answers=self.answers(prediction),
            pools=prediction.pools,
            library_names=self.config.library,
            catalog=self.sources.catalog,
            index=self.sources.index,
            peaks=self.method.peaks,
            models=list(self._models.values()) if on_panel else [],
            frozen=self.frozen,
            training_structures=self.plan.inputs.optional(training_structures, "training_structures"),
            scored_purpose=self.plan.purpose,
        )

    @cached_property
    def _models(self) -> dict[str, Folder]:
        return {
            kind: self.step(
                f"train_{kind}",
                catalog=self.sources.catalog,
                index=self.sources.index,
                folds=self.plan.folds,
                tolerance_da=self.method.search.tolerance_da,
                seed=self.config.seed,
            )
            for kind in TRAINED_EVIDENCE
            if kind in evidence_kinds(self.method) and not self.method.is_file
        }

    @cached_property
    def fitted(self) -> Fitted:
        if self.frozen:
            return Fitted.frozen(self.frozen, self.method)
        if self.method.ranker == "untrained" or self._scorer_alone:
            return Fitted()
        panel = self.on_panel
        ranker = self.step(
            "train_ranker",
            pools=panel.pools,
            evidence=panel.evidence(self._models),
            answers=self.answers(panel),
            audit=self._audit(panel),
            catalog=self.sources.catalog,
            seed=self.config.seed,
        )
        return Fitted(self._models, ranker)

    @cached_property
    def policy(self) -> Folder:
        method, config = self.method, self.config
        return self.frozen or self.step(
            "tune",
            panel=self.plan.panel,
            scored=self.on_panel.scored(self.fitted),
            answers=self.answers(self.on_panel),
            audit=self._audit(self.on_panel),
            pool=method.pool,
            mix=config.panel.mix,
            threshold=method.threshold,
            routing=method.routing and not self._scorer_alone,
            outside=bool(method.scorer or method.fuse),
            tune=not self._scorer_alone,
            k=config.k,
            seed=config.seed,
        )

    @cached_property
    def ranking(self) -> Step:
        """The submission's step. Nothing before it reads the solution."""
        method, common = (
            self.method,
            {"queries": self.on_queries.queries, "purpose": self.plan.purpose, "k": self.config.k},
        )
        if method.is_file:
            files = {key: self.plan.inputs.optional(getattr(method, key), key) for key in ("submission", "scores")}
            return self.step("rank_outside", **common, **files)
        return self.step(
            "rank", **common, scored=self.on_queries.scored(self.fitted), policy=self.policy, peaks=method.peaks
        )

    def _assess(self, prediction: Prediction) -> Step:
        method, config, on_queries = self.method, self.config, prediction.queries is self.plan.queries
        common = {
            "queries": prediction.queries,
            "purpose": "queries" if on_queries else "report",
            "answers": self.answers(prediction),
            "hits": prediction.hits(),
            "pool": method.pool,
            "peaks": method.peaks,
            "k": config.k,
            "catalog": self.sources.catalog,
            "index": self.sources.index,
        }
        if method.is_file:
            return self.step("assess_outside", **common, ranking=self.ranking, identity=config.identity)
        return self.step(
            "assess",
            **common,
            scored=prediction.scored(self.fitted),
            policy=self.policy,
            database=self.sources.database,
            controlled=bool(prediction.controls),
            references=prediction.evidence(self.fitted.models).get("library", []),
            fixed_lists=on_queries and bool(config.candidates),
        )

    @cached_property
    def model(self) -> Folder | None:
        """An outside model cannot be frozen."""
        if self.method.is_file or self.method.scores or self.method.scorer:
            return None
        return self.frozen or self.step(
            "freeze",
            settings={key: getattr(self.method, key) for key in Shared.model_fields if key != "model"},
            policy=self.policy,
            ranker=self.fitted.ranker,
            models=self.fitted.models,
            estimate=self._assess(self.on_panel),
            panel=self.plan.panel,
            catalog=self.sources.catalog,
            simulated=self.plan.simulated,
        )

    @cached_property
    def result(self) -> Step:
        plan, method, config = self.plan, self.method, self.config
        has_answers = bool(plan.solution or not plan.queries)
        has_panel = not self.frozen and not (plan.queries and (method.is_file or method.scores))
        shown = self.on_queries if has_answers else self.on_panel if has_panel else None
        outside = {
            key: [getattr(method, key)]
            for key in ("submission", "scores", "training_structures", "model")
            if getattr(method, key)
        }
        steps = {
            "queries": self.on_queries.queries,
            "ranking": self.ranking,
            "policy": None if method.is_file else self.policy,
            "assessment": self._assess(self.on_queries) if has_answers else None,
            "estimate": self.frozen / "estimate" if self.frozen else self._assess(self.on_panel) if has_panel else None,
            "panel": self.frozen or (plan.panel if has_panel else None),
            "audit": self._audit(shown, method.training_structures) if shown else None,
        }
        skipping = [
            *filter(None, [plan.queries]),
            *plan.cleaned(method),
            *self.sources.database,
            *self.on_queries.pools,
        ]
        seen: set[Path] = set()
        code = {
            step.rule: step.code for last in steps.values() if isinstance(last, Step) for step in last.lineage(seen)
        }
        if method.scorer:
            outside["scorer"] = [str(Path(str(self.on_queries.outside.scorer_file)).absolute())]
        return self.step(
            "report",
            **steps,
            skipping=skipping,
            name=self.name,
            purpose=plan.purpose,
            simulated=plan.simulated,
            config=config.model_dump(
                mode="json", exclude={"methods", "outdir", "work_dir", "shards", "compared_searches"}
            )
            | method.model_dump(mode="json"),
            hashes=[
                plan.hashes({role: getattr(config, role) for role in _INPUT_ROLES}),
                plan.hashes({"solution": [config.solution] if config.solution else []} | outside),
            ],
            code=dict(sorted(code.items())),
        )
