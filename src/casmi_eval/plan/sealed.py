"""The steps of a look at the sealed keys. They are planned only on request, and only for the methods that it names."""

from dataclasses import replace
from typing import NamedTuple

from casmi_eval.engine.store import Step
from casmi_eval.plan.config import Config, Method
from casmi_eval.plan.evaluate import Evaluation
from casmi_eval.plan.method import MethodSteps
from casmi_eval.plan.predict import Prediction
from casmi_eval.support.errors import InputError

CONFIRM_KEY = "confirm"  # Beside the config's keys, it tells the workflow which methods to score.


class SealedSteps(NamedTuple):
    """Of one method, with a step for each of its fits."""

    fits: list[Step]
    audits: list[Step]


def _why_not(method: Method) -> str | None:
    if method.model:
        return (
            "it uses a frozen model, whose networks were trained on its whole library, sealed keys included. "
            "Confirm the method that it was frozen from"
        )
    if method.submission or method.scores:
        return "its file has no guesses for the sealed molecules. Give its model as a `scorer` or a `score_command`"
    if method.is_called and not method.is_checked_on_panels:
        return (
            "its outside model may have been trained on the sealed keys. Give it a `train_command`, or list all that "
            "it saw in `training_structures`"
        )
    return None


def methods_to_confirm(config: Config, given: object) -> list[str]:
    """Check the names, each of which is given back once."""
    names = list(dict.fromkeys(map(str, given if isinstance(given, list) else [given])))
    for name in names:
        if name not in config.methods:
            raise InputError(f"the config has no method {name!r}. Its methods are {', '.join(config.methods)}.")
        if reason := _why_not(config.methods[name]):
            raise InputError(f"{name} cannot be confirmed: {reason}.")
    return names


def _on_the_sealed_panel(fit: MethodSteps) -> tuple[Step, Step]:
    """What is trained by fold, the ranker and the policy are the fit's own.

    What one model learned from all that the usual panels leave it is made again without the sealed molecules: the
    edits, and an outside model with a `train_command`.
    """
    sealed = MethodSteps(fit.prepared.with_sealed_panel(), fit.method)
    prediction: Prediction = replace(sealed.sets.panel, controls=None)
    seen = sealed.outside_model.seen_structures(for_panels=True)
    audit = sealed.judge.audit(prediction, fit.fit.fitted.models, training_structures=seen, stops_outside_leaks=False)
    sealed.fit = fit.fit
    return sealed.assessed_fit(prediction), audit


def sealed_steps(method: Evaluation) -> SealedSteps:
    fits, audits = zip(*map(_on_the_sealed_panel, [method.steps, *method.further_fits]), strict=True)
    return SealedSteps(list(fits), list(audits))
