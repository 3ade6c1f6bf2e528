"""Open a frozen model. `docs/formats.md` describes its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from casmi_eval.engine.manifest import read_record
from casmi_eval.plan.config import Config, Method, Shared
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.predict import Fitted, Generation, evidence_kinds
from casmi_eval.settings import Generate, Panel
from casmi_eval.stored.formats import EARLIER_KINDS, ModelFormat, format_of_model
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import EDITS_FOLDER, MODEL_FILE, MODEL_FORMAT_VERSION


@dataclass(frozen=True)
class FrozenModel:
    """A model is used as it is: `method` has the settings that it was fitted with."""

    folder: Path
    method: Method
    fitted: Fitted
    simulated: bool
    format: ModelFormat

    @property
    def generation(self) -> Generation | None:
        settings = self.method.generate
        return Generation(settings, self.folder / EDITS_FOLDER) if isinstance(settings, Generate) else None

    @property
    def policy(self) -> Path:
        return self.folder


def _with_its_settings(method: Method, settings: object, unstated: dict[str, Any], folder: Path) -> Method:
    try:
        own = Shared.model_validate(settings)
    except ValidationError as error:
        raise InputError(
            f"{folder / MODEL_FILE} holds settings that cannot be read. Upgrade casmi-eval, or fit the model again."
        ) from error
    own = own.model_copy(update=unstated)
    if method.generate is None or (method.generate is True and own.generate):
        method = method.model_copy(update={"generate": own.generate})
    for key in sorted(method.model_fields_set & own.model_fields_set):
        if getattr(method, key) != getattr(own, key):
            raise InputError(
                f"config: `{key}` differs from that of the model {folder}, which is used as it is. Remove one."
            )
    return method.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})


def _class_of_kind(name: str, version: int | None, folder: Path) -> str:
    """Name the class that gives a kind's features as the model in `folder` was trained on them."""
    if version is None:
        raise InputError(f"{folder / MODEL_FILE} lacks the feature version of `{name}`. Fit the model again.")
    newest = declarations().kinds[name]
    if version == newest.feature_version:
        return newest.path
    if (name, version) not in EARLIER_KINDS:
        fix = "Upgrade casmi-eval." if version > newest.feature_version else "Fit the model again."
        raise InputError(
            f"{folder} needs version {version} of the `{name}` evidence, but this casmi-eval's is "
            f"{newest.feature_version}. {fix}"
        )
    return EARLIER_KINDS[name, version]


def open_model(folder: Path, method: Method) -> FrozenModel:
    record = read_record(folder / MODEL_FILE, MODEL_FORMAT_VERSION, "a model, such as results/default/model")
    model_format = format_of_model(record["format_version"])
    method = _with_its_settings(method, record.get("settings"), model_format.settings or {}, folder)
    names = evidence_kinds(method)
    versions = record.get("feature_versions") or dict.fromkeys(names, model_format.feature_version)
    classes = {name: _class_of_kind(name, versions.get(name), folder) for name in names}
    if method.ranker == "untrained":
        fitted = Fitted(classes=classes)
    else:
        fitted = Fitted({name: folder / name for name in names if (folder / name).exists()}, folder, classes)
    return FrozenModel(folder, method, fitted, record.get("simulated", False), model_format)


def idle_settings(config: Config, model: FrozenModel | None) -> list[str]:
    """A warning of the settings that only a fit reads, if nothing is fitted."""
    keys = [key for key in Panel.model_fields if key != "mix" or (model and not model.format.follows_the_mix)]
    panel = [f"`panel.{key}`" for key in keys if getattr(config.panel, key) != getattr(Panel(), key)]
    idle = ["`tune_like`", *panel] if config.tune_like else panel
    if not idle or not all(method.model for method in config.methods.values()):
        return []
    return [f"A frozen model is used as it is, so these settings have no effect: {', '.join(idle)}."]
