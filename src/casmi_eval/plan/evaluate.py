"""One method's steps after its submission: judge it, freeze it and report on it."""

import os
from functools import cached_property
from pathlib import Path

from casmi_eval.engine.store import Fields, Step
from casmi_eval.plan.config import Shared
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.fit import AdaptedFit
from casmi_eval.plan.frozen_model import idle_settings
from casmi_eval.plan.inputs import Source
from casmi_eval.plan.method import MethodSteps
from casmi_eval.plan.predict import Folder, Prediction, evidence_kinds
from casmi_eval.results import layout
from casmi_eval.support.errors import InputError

_WITHOUT_EFFECT_ON_A_RESULT = {"methods", "outdir", "work_dir", "shards", "compared_searches"}


class Evaluation:
    def __init__(self, name: str, steps: MethodSteps) -> None:
        self.name, self.steps = name, steps
        self.prepared, self.method, self.config = steps.prepared, steps.method, steps.prepared.config

    @property
    def ranking(self) -> Step:
        return self.steps.ranking

    @cached_property
    def further_fits(self) -> list[MethodSteps]:
        """Those that `repeats` adds to `steps`, which alone is submitted and frozen."""
        stated = self.config.methods[self.name]
        numbers = range(2, self.config.repeats + 1) if self.method.is_repeated else ()
        return [MethodSteps(self.prepared.for_fit(self.name, number), stated) for number in numbers]

    def _assessed_fits(self, *, has_panel: bool) -> list[Step]:
        """On the molecules that the report is of."""
        if self.prepared.has_answers:
            return [fit.assessed_fit(fit.sets.submitted) for fit in self.further_fits]
        return [fit.assessed_fit(fit.sets.panel) for fit in self.further_fits] if has_panel else []

    def _assess(self, prediction: Prediction) -> Step:
        method, config, steps = self.method, self.config, self.steps
        on_queries, generation = prediction.queries is self.prepared.queries, prediction.generation
        common = {
            "queries": prediction.filtered,
            "purpose": "queries" if on_queries else "report",
            "answers": steps.judge.answers(prediction),
        }
        if method.is_file:
            return self.prepared.step(
                "assess_outside",
                **common,
                ranking=steps.ranking,
                pool=method.pool,
                identity=config.identity,
                k=config.k,
            )
        return self.prepared.step(
            "assess" if on_queries else "assess_panel",
            **common,
            sources=steps.sources.of_both,
            method=Fields(
                scored=prediction.scored(steps.fit.fitted),
                submitted=steps.ranking if prediction is steps.sets.submitted else None,
                policy=steps.fit.policy,
                references=prediction.evidence(steps.fit.fitted).get("library", []),
                edits=generation and generation.edits,
            ),
            settings=Fields(
                pool=method.pool,
                peaks=method.peaks,
                search=method.search,
                mix=config.panel.given_mix,
                generate=generation and generation.settings,
                wide=prediction.wide and prediction.wide.settings,
                controlled=bool(prediction.controls),
                fixed_lists=on_queries and bool(config.candidates),
                k=config.k,
            ),
        )

    @cached_property
    def model(self) -> Folder | None:
        """A file of guesses or scores cannot be frozen."""
        method, steps = self.method, self.steps
        if method.submission or method.scores:
            return None
        if isinstance(steps.fit, AdaptedFit):
            return steps.fit.model
        calls = [step for own in steps.sets.panel.calls().values() for step in own]
        # Where it is not known what an outside model saw, its score on the panel must not outlive the warning.
        has_estimate = method.is_checked_on_panels or not method.is_called
        generation = steps.sets.generation
        settings = {key: getattr(method, key) for key in Shared.model_fields if key != "model"}
        if not method.filters:
            del settings["filters"]
        if wide := self.prepared.wide(method):
            settings["wide"] = wide
        else:
            del settings["wide"]
        settings["generate"] = generation.settings if generation else False
        return self.prepared.step(
            "freeze",
            description=Fields(
                settings=settings,
                feature_versions={name: declarations().kinds[name].feature_version for name in evidence_kinds(method)},
                k=self.config.k,
                simulated=self.prepared.simulated,
            ),
            fitted=Fields(
                policy=steps.fit.policy,
                ranker=steps.fit.fitted.ranker,
                models=steps.fit.fitted.models,
                edits=generation and generation.edits,
                formulas=steps.sets.formula_model,
                training_structures=steps.outside_model.seen_structures(for_panels=False),
            ),
            outside=steps.outside_model.to_freeze(calls, steps.fit.fitted.outside_weights),
            estimate=self._assess(steps.sets.panel) if has_estimate else None,
            panel=self.prepared.panel,
            catalog=steps.sources.catalog,
            database=steps.sources.database,
            wide_database=self.prepared.wide_database(method),
        )

    def _own_hashes(self) -> Step:
        inputs, method = self.prepared.inputs, self.method
        texts = {key: getattr(method, key) for key in ("submission", "scores", "model")}
        files: dict[str, list[tuple[str, Source]]] = {
            key: [(text, inputs.one(text, key))]
            for key, text in {"solution": self.config.solution, **texts}.items()
            if text
        }
        if lists := method.training_lists:
            files["training_structures"] = [(text, inputs.one(text, "training_structures")) for text in lists]
        outside = self.steps.outside_model
        if not (self.steps.frozen and self.steps.frozen.outside):
            files["scorer"] = [(scorer, inputs.scorer_code(scorer)[0]) for scorer in method.scorers]
        files[layout.SCORER_FILES] = [(os.path.relpath(path), path) for path in outside.own_files]
        return self.prepared.hashes(files)

    def _audit(self, prediction: Prediction) -> Step:
        steps = self.steps
        return steps.judge.audit(
            prediction,
            steps.fit.fitted.models,
            frozen=steps.frozen.folder if steps.frozen else None,
            training_structures=steps.outside_model.seen_structures(
                for_panels=prediction.queries is not self.prepared.queries
            ),
        )

    def _details(self, assessment: Folder | None) -> Step:
        method, steps, prediction = self.method, self.steps, self.steps.sets.submitted
        is_built_in = not (method.is_file or method.is_scorer_alone)
        return self.prepared.step(
            "annotate",
            queries=prediction.filtered,
            purpose=self.prepared.purpose,
            ranking=steps.ranking,
            assessment=assessment,
            behind=Fields(
                scored=prediction.scored(steps.fit.fitted) if is_built_in else None,
                ranker=steps.fit.fitted.ranker if is_built_in else None,
                evidence={} if method.is_file else prediction.evidence(steps.fit.fitted),
                hits=prediction.hits(),
                database=steps.sources.database if is_built_in else [],
            ),
            sources=steps.sources.of_library,
            settings=Fields(peaks=method.peaks, tolerance_da=method.search.tolerance_da),
        )

    def _reported(self) -> dict[str, Folder | None]:
        """What the report is made from."""
        prepared, method, steps = self.prepared, self.method, self.steps
        parts: dict[str, Folder | None] = dict.fromkeys(("assessment", "estimate", "panel", "audit", "panel_audit"))
        parts["queries"] = steps.sets.submitted.queries
        parts["ranking"] = steps.ranking
        parts["policy"] = None if method.is_file else steps.fit.policy
        is_a_table_for_the_queries = prepared.queries and (method.is_file or method.scores)
        if steps.frozen:
            estimate = steps.frozen.folder / "estimate"
            parts["estimate"] = estimate if estimate.exists() and not steps.frozen.is_adapted else None
            parts["panel"] = steps.frozen.folder
        elif not is_a_table_for_the_queries:
            parts["estimate"], parts["panel"] = self._assess(steps.sets.panel), prepared.panel
            is_beside_scored_queries = prepared.queries and prepared.has_answers
            parts["panel_audit" if is_beside_scored_queries else "audit"] = self._audit(steps.sets.panel)
        if prepared.has_answers:
            parts["assessment"] = self._assess(steps.sets.submitted)
            parts["audit"] = self._audit(steps.sets.submitted)
        parts["details"] = self._details(parts["assessment"])
        return parts

    def _filtering(self, *, has_panel: bool) -> list[Folder]:
        """The steps that count what the filters did."""
        if not self.method.filters:
            return []
        sets = self.steps.sets
        judged = [sets.submitted.filtered, sets.panel.filtered] if has_panel else [sets.submitted.filtered]
        return [*self.prepared.filtered_library(self.method), *dict.fromkeys(judged)]

    def _stated_config(self) -> dict[str, object]:
        settings = self.config.model_dump(mode="json", exclude=_WITHOUT_EFFECT_ON_A_RESULT)
        settings |= self.method.model_dump(mode="json")
        if not self.method.filters:
            del settings["filters"]
        if not self.config.wide_structures:
            del settings["wide"], settings["wide_structures"]
        if not self.further_fits:
            del settings["repeats"]
        return settings

    @cached_property
    def result(self) -> Step:
        prepared, parts = self.prepared, self._reported()
        skipping = [
            self.steps.sets.submitted.filtered,
            *filter(None, [prepared.solution, prepared.priors(self.method)]),
            *prepared.filtered_library(self.method),
            *prepared.cleaned(self.method),
            *self.steps.sources.database,
            *self.steps.sets.submitted.pools,
        ]
        if wide := self.steps.sets.submitted.wide:
            skipping += [*wide.database, *wide.pools, *filter(None, [wide.priors])]
        frozen = self.steps.frozen
        has_panel = parts["panel"] is not None and not frozen
        seen: set[Path] = set()
        lasts = [part for part in parts.values() if isinstance(part, Step)]
        code = {step.rule: step.code for last in lasts for step in last.lineage(seen)}
        return prepared.step(
            "report",
            parts=Fields(
                parts,
                hashes=[prepared.input_hashes, self._own_hashes()],
                skipping=skipping,
                filtering=self._filtering(has_panel=has_panel),
                further_fits=self._assessed_fits(has_panel=has_panel),
                scorer_files=self.steps.outside_model.own_files,
            ),
            run_facts=Fields(
                warnings=[*idle_settings(self.config, frozen), *(frozen.code_warnings if frozen else [])],
                name=self.name,
                outside_fit=self.steps.outside_model.fit_key,
                n_outside_trainings=self.steps.outside_model.n_trainings,
                purpose=prepared.purpose,
                simulated=prepared.simulated,
                config=self._stated_config(),
                code=dict(sorted(code.items())),
            ),
        )


def frozen_model_of(method: Evaluation) -> Folder:
    if method.model is None:
        raise InputError(
            f"config: the method {method.name!r} reads a file of guesses or scores, which cannot serve new queries. "
            "Give its model as a `scorer` or a `score_command`."
        )
    if method.config.candidates:
        raise InputError(
            "config: `candidates` lists those of known queries, so it cannot serve new ones. Remove it, and give "
            "`structures`."
        )
    return method.model
