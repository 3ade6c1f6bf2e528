"""One method's steps after its submission: judge it, freeze it and report on it."""

from functools import cached_property
from pathlib import Path

from casmi_eval.pipeline.config import Shared
from casmi_eval.pipeline.inputs import Source
from casmi_eval.pipeline.method_steps import MethodSteps
from casmi_eval.pipeline.prediction import Folder, Prediction
from casmi_eval.pipeline.steps import Step


class MethodPlan(MethodSteps):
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
        if self.method.is_outside:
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
            k=self.config.k,
            simulated=self.plan.simulated,
        )

    def _own_hashes(self) -> Step:
        inputs, method = self.plan.inputs, self.method
        texts = {key: getattr(method, key) for key in ("submission", "scores", "training_structures", "model")}
        files: dict[str, list[tuple[str, Source]]] = {
            key: [(text, inputs.one(text, key))]
            for key, text in {"solution": self.config.solution, **texts}.items()
            if text
        }
        if method.scorer:
            files["scorer"] = [(method.scorer, inputs.scorer_file(method.scorer))]
        return self.plan.hashes(files)

    @cached_property
    def result(self) -> Step:
        plan, method, config = self.plan, self.method, self.config
        has_answers = bool(plan.solution or not plan.queries)
        has_panel = not self.frozen and not (plan.queries and (method.is_file or method.scores))
        shown = self.on_queries if has_answers else self.on_panel if has_panel else None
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
            hashes=[plan.input_hashes, self._own_hashes()],
            code=dict(sorted(code.items())),
        )
