"""Open a frozen model. `docs/reference/stored-formats.md` describes its folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from casmi_eval.engine.manifest import read_record
from casmi_eval.outside.program import OUTSIDE_FOLDER, FrozenOutside
from casmi_eval.plan.config import Config, Method, Shared
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.predict import Fitted, Generation, evidence_kinds, given_weights
from casmi_eval.settings import Generate, Panel, Section
from casmi_eval.stored.formats import EARLIER_KINDS, ModelFormat, format_of_model
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import EDITS_FOLDER, FORMULAS_FOLDER, MODEL_FILE, MODEL_FORMAT_VERSION


@dataclass(frozen=True)
class FrozenModel:
    """`method` has the settings that the model was fitted with, but for `changed_keys`."""

    folder: Path
    method: Method
    fitted: Fitted
    simulated: bool
    format: ModelFormat
    outside: FrozenOutside | None = None  # the outside model that it holds
    changed_keys: tuple[str, ...] = ()

    @property
    def programs(self) -> list[dict[str, Any]] | None:
        return self.outside.fields(self.folder) if self.outside else None

    @property
    def adds_outside(self) -> bool:
        return self.method.is_outside and not self.outside

    @property
    def is_adapted(self) -> bool:
        return bool(self.changed_keys) or self.adds_outside

    @property
    def code_warnings(self) -> list[str]:
        if not self.outside:
            return []
        return [f"The model {self.folder} holds a user's own code in {OUTSIDE_FOLDER}/, and using it runs that code."]

    @property
    def warnings(self) -> list[str]:
        return [*self.format.warnings, *self.code_warnings]

    @property
    def formula_model(self) -> Path | None:
        return self.folder / FORMULAS_FOLDER if (self.folder / FORMULAS_FOLDER).exists() else None

    @property
    def generation(self) -> Generation | None:
        settings = self.method.generate
        return Generation(settings, self.folder / EDITS_FOLDER) if isinstance(settings, Generate) else None


def _own_settings(settings: object, unstated: dict[str, Any], folder: Path) -> Shared:
    try:
        own = Shared.model_validate(settings)
        # A model that states no filters was fitted without any, and one that states no sizes with the usual ones.
        return own.model_copy(update={"filters": own.filters, "networks": own.networks, **unstated})
    except ValidationError as error:
        raise InputError(
            f"{folder / MODEL_FILE} holds settings that cannot be read. Upgrade casmi-eval, or fit the model again."
        ) from error


def _differences(method: Method, own: Shared) -> dict[str, Any]:
    """By its dotted key, each setting that the method states, and that is not the model's."""
    differences: dict[str, Any] = {}
    for key in sorted(method.model_fields_set & own.model_fields_set):
        stated, fitted = getattr(method, key), getattr(own, key)
        if isinstance(stated, Section) and isinstance(fitted, Section):
            names = [name for name in sorted(stated.model_fields_set) if getattr(stated, name) != getattr(fitted, name)]
            differences |= {f"{key}.{name}": getattr(stated, name) for name in names}
        elif key == "wide" and isinstance(stated, bool):  # Any model can do without one.
            continue
        elif stated != fitted and not (key == "generate" and (stated is None or (stated is True and fitted))):
            differences[key] = stated
    return differences


def _check_change(key: str, value: Any, own: Shared, folder: Path) -> None:
    if key == "pool.tolerances_ppm" and max(value) > max(own.pool.tolerances_ppm):
        raise InputError(
            f"config: `{key}` reaches {max(value):g} ppm, but the model {folder} has met no candidate beyond "
            f"{max(own.pool.tolerances_ppm):g}. Give a narrower tolerance, or fit the model again."
        )
    is_usable_threshold = key == "threshold" and value is not None and own.routing
    if not (is_usable_threshold or key in ("pool.adducts", "pool.tolerances_ppm")):
        raise InputError(
            f"config: `{key}` differs from that of the model {folder}. Remove one. A frozen model lets only these be "
            "changed: `pool.adducts`, `pool.tolerances_ppm` to a narrower one, and `threshold` if it routes."
        )


def _with_its_settings(method: Method, own: Shared, folder: Path) -> tuple[Method, tuple[str, ...]]:
    """The method as it is used, and the keys in which that differs from the model."""
    changes, settings = _differences(method, own), {key: getattr(own, key) for key in own.model_fields_set}
    if method.wide is False:
        settings["wide"] = False
    for key, value in changes.items():
        _check_change(key, value, own, folder)
        section, _, name = key.partition(".")
        settings[section] = settings[section].model_copy(update={name: value}) if name else value
    return method.model_copy(update=settings), tuple(changes)


def _with_its_outside_model(method: Method, outside: FrozenOutside, folder: Path) -> Method:
    if method.is_outside:
        raise InputError(f"config: the model {folder} holds an outside model already. Remove the method's own.")
    scorers = [program["scorer"] for program in outside.programs if "scorer" in program]
    fuse = None if outside.weights is None else "auto"
    called = {"scorer": scorers or None, "score_command": outside.programs[0].get("command"), "fuse": fuse}
    return method.model_copy(update=called)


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
    own = _own_settings(record.get("settings"), model_format.settings or {}, folder)
    method, changed_keys = _with_its_settings(method, own, folder)
    outside = FrozenOutside(**record["outside"]) if record.get("outside") else None
    if outside:
        method = _with_its_outside_model(method, outside, folder)
    names = evidence_kinds(method)
    versions = record.get("feature_versions") or dict.fromkeys(names, model_format.feature_version)
    classes = {name: _class_of_kind(name, versions.get(name), folder) for name in names}
    fitted = Fitted(classes=classes, outside_weights=outside.weights if outside else given_weights(method))
    if method.ranker == "learned" and not method.is_scorer_alone:
        fitted = replace(
            fitted, models={name: folder / name for name in names if (folder / name).exists()}, ranker=folder
        )
    return FrozenModel(folder, method, fitted, record.get("simulated", False), model_format, outside, changed_keys)


def idle_settings(config: Config, model: FrozenModel | None) -> list[str]:
    """A warning of the settings that only a fit reads, if nothing is fitted."""
    keys = [key for key in Panel.model_fields if key != "mix" or (model and not model.format.follows_the_mix)]
    panel = [f"`panel.{key}`" for key in keys if getattr(config.panel, key) != getattr(Panel(), key)]
    idle = ["`tune_like`", *panel] if config.tune_like else panel
    if not idle or not all(method.model for method in config.methods.values()):
        return []
    return [f"A frozen model is used as it is, so these settings have no effect: {', '.join(idle)}."]
