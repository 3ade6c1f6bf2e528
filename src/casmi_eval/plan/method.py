"""One method's steps up to its submission, none of which reads the solution, and the outcome of one fit."""

from functools import cached_property
from pathlib import Path

from casmi_eval.engine.store import Fields, Memo, Step
from casmi_eval.plan.config import Method
from casmi_eval.plan.fit import AdaptedFit, Fit
from casmi_eval.plan.frozen_model import FrozenModel, open_model
from casmi_eval.plan.judge import Judge
from casmi_eval.plan.outside_model import OutsideModel
from casmi_eval.plan.predict import Folder, Prediction
from casmi_eval.plan.prepare import Prepared
from casmi_eval.plan.query_sets import QuerySets
from casmi_eval.support.errors import InputError


def _frozen_model(prepared: Prepared, method: Method) -> FrozenModel | None:
    folder = prepared.inputs.optional(method.model, "model")
    if folder is None:
        return None
    if not isinstance(folder, Path):
        raise InputError("config: `model` must be a folder on this machine, such as results/default/model.")
    frozen = open_model(folder, method)
    prior = frozen.method.prior
    if prior and not (prepared.structures or prepared.wide_structures or prepared.candidates):
        raise InputError(
            f"config: the model {folder} uses the prior `{prior.column}`. Give `structures` with that column."
        )
    return frozen


class MethodSteps:
    def __init__(self, prepared: Prepared, method: Method) -> None:
        self.prepared = prepared
        self.frozen = _frozen_model(prepared, method)
        self.method = self.frozen.method if self.frozen else method
        self.sources = prepared.sources(self.method)
        if self.frozen:
            generation = None if prepared.candidates else self.frozen.generation
            formula_model: Folder | None = self.frozen.formula_model
        else:
            generation = prepared.generation(self.method)
            # An outside model that ranks alone has the last word on adducts too.
            is_outside_alone = self.method.is_scorer_alone or self.method.is_file
            formula_model = None if is_outside_alone else prepared.formula_model(self.method)
        twin_finder = self.frozen.format.twin_finder if self.frozen else None
        self.outside_model = OutsideModel(prepared, self.method, self.frozen.programs if self.frozen else None)
        self.sets = QuerySets(prepared, self.method, generation, self.outside_model, formula_model, twin_finder)
        self.judge = Judge(prepared, self.method)
        self.fit: Fit | AdaptedFit = (
            AdaptedFit(self.frozen, self.sets) if self.frozen else Fit(prepared, self.method, self.sets, self.judge)
        )

    def assessed_fit(self, prediction: Prediction) -> Step:
        """Each molecule's outcome under this fit, and no more."""
        prepared, config = self.prepared, self.prepared.config
        return prepared.step(
            "assess_fit",
            queries=prediction.filtered,
            purpose="queries" if prediction.queries is prepared.queries else "report",
            answers=self.judge.answers(prediction),
            fit=Fields(
                scored=prediction.scored(self.fit.fitted),
                submitted=self.ranking if prediction is self.sets.submitted else None,
                policy=self.fit.policy,
                seed=prepared.training_seed,
            ),
            settings=Fields(peaks=self.method.peaks, mix=config.panel.given_mix, k=config.k),
        )

    @cached_property
    def ranking(self) -> Step:
        prepared, method, submitted = self.prepared, self.method, self.sets.submitted
        config = prepared.config
        common = {"queries": submitted.filtered, "purpose": prepared.purpose}
        if method.is_file:
            files = {key: prepared.inputs.optional(getattr(method, key), key) for key in ("submission", "scores")}
            return prepared.step("rank_outside", **common, **files, k=config.k)
        scored = submitted.scored(self.fit.fitted)
        return prepared.step(
            "rank",
            **common,
            scored=scored,
            policy=self.fit.policy,
            database_of_frozen=self.sources.database if self.frozen else [],
            wide_of_frozen=prepared.wide_database(method) if self.frozen else [],
            settings=Fields(
                peaks=method.peaks,
                mix=config.panel.given_mix,
                identity=config.identity,
                k=config.k,
                fixed_lists=bool(prepared.candidates),
            ),
            memo=Memo(prepared.queries or prepared.panel),
        )
