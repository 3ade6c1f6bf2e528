"""Open a frozen model. `docs/formats.md` describes its folder."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from casmi_eval.engine.manifest import read_record
from casmi_eval.plan.config import Config, Method, Shared
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.predict import Fitted, Generation, evidence_kinds
from casmi_eval.settings import Generate, Panel
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import EDITS_FOLDER, MODEL_FILE, MODEL_FORMAT_VERSION


@dataclass(frozen=True)
class FrozenModel:
    """A model is used as it is: `method` has the settings that it was fitted with."""

    folder: Path
    method: Method
    fitted: Fitted
    simulated: bool
    format_version: int

    @property
    def compares_all_keys(self) -> bool:
        """Within whole pools, before they are scored."""
        return self.format_version == 1

    @property
    def generation(self) -> Generation | None:
        settings = self.method.generate
        return Generation(settings, self.folder / EDITS_FOLDER) if isinstance(settings, Generate) else None

    @property
    def policy(self) -> Path:
        return self.folder


def _with_its_settings(method: Method, settings: object, folder: Path) -> Method:
    try:
        own = Shared.model_validate(settings)
    except ValidationError as error:
        raise InputError(
            f"{folder / MODEL_FILE} holds settings that cannot be read. Upgrade casmi-eval, or fit the model again."
        ) from error
    own = own.model_copy(update={"generate": own.generate or False})  # A model of format 1 does not state it.
    if method.generate is None or (method.generate is True and own.generate):
        method = method.model_copy(update={"generate": own.generate})
    for key in sorted(method.model_fields_set & own.model_fields_set):
        if getattr(method, key) != getattr(own, key):
            raise InputError(
                f"config: `{key}` differs from that of the model {folder}, which is used as it is. Remove one."
            )
    return method.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})


def _check_versions(versions: dict[str, int], names: list[str], folder: Path) -> None:
    for name in names:
        if name not in versions:
            raise InputError(f"{folder / MODEL_FILE} lacks the feature version of `{name}`. Fit the model again.")
        newest = declarations().kinds[name].feature_version
        if versions[name] > newest:
            raise InputError(
                f"{folder} needs version {versions[name]} of the `{name}` evidence, but this casmi-eval has up to "
                f"{newest}. Upgrade casmi-eval."
            )


def open_model(folder: Path, method: Method) -> FrozenModel:
    record = read_record(folder / MODEL_FILE, MODEL_FORMAT_VERSION, "a model, such as results/default/model")
    method = _with_its_settings(method, record.get("settings"), folder)
    names = evidence_kinds(method)
    versions = dict.fromkeys(names, 1) if record["format_version"] == 1 else record.get("feature_versions", {})
    _check_versions(versions, names, folder)
    if method.ranker == "untrained":
        fitted = Fitted(feature_versions=versions)
    else:
        fitted = Fitted({name: folder / name for name in names if (folder / name).exists()}, folder, versions)
    return FrozenModel(folder, method, fitted, record.get("simulated", False), record["format_version"])


def idle_settings(config: Config, model: FrozenModel | None) -> list[str]:
    """A warning of the settings that only a fit reads, if nothing is fitted."""
    keys = [key for key in Panel.model_fields if key != "mix" or (model and model.format_version == 1)]
    panel = [f"`panel.{key}`" for key in keys if getattr(config.panel, key) != getattr(Panel(), key)]
    idle = ["`tune_like`", *panel] if config.tune_like else panel
    if not idle or not all(method.model for method in config.methods.values()):
        return []
    return [f"A frozen model is used as it is, so these settings have no effect: {', '.join(idle)}."]
