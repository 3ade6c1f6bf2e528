"""One method's steps up to its submission: predict on the panels, fit, and predict on the queries."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from casmi_eval.errors import InputError
from casmi_eval.pipeline.config import Method
from casmi_eval.pipeline.frozen import frozen_method
from casmi_eval.pipeline.prediction import TRAINED_EVIDENCE, Fitted, Folder, Outside, Prediction, evidence_kinds
from casmi_eval.pipeline.shared_steps import SharedSteps
from casmi_eval.pipeline.steps import Step


@dataclass
class MethodSteps:
    plan: SharedSteps
    name: str
    method: Method

    def __post_init__(self) -> None:
        model = self.plan.inputs.optional(self.method.model, "model")
        if model is not None and not isinstance(model, Path):
            raise InputError("config: `model` must be a folder on this machine, such as results/default/model.")
        self.frozen = model
        if model:
            self.method = frozen_method(self.method, model)
            if self.method.prior and not (self.plan.structures or self.plan.candidates):
                raise InputError(
                    f"config: the model {model} uses the prior `{self.method.prior.column}`. "
                    "Give `structures` with that column."
                )
        self.config, self.step, self.sources = self.plan.config, self.plan.step, self.plan.sources(self.method)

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
        # What counts as a copy depends on the cleaning, and a panel masks those of the top level's.
        settings = self.config if on_panel else self.method
        return self.step(
            "audit",
            queries=prediction.queries,
            answers=self.answers(prediction),
            pools=prediction.pools,
            library_names=self.config.library,
            catalog=self.sources.catalog,
            index=self.plan.sources(settings).index,
            peaks=settings.peaks,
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
        if not self.method.trains:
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
            routing=method.routing and not self.method.is_scorer_alone,
            outside=bool(method.scorer or method.fuse),
            tune=not self.method.is_scorer_alone,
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
