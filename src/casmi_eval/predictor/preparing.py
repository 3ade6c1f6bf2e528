"""Prepare a library and a database, and fit a model unless one is given, within a Python session."""

from collections import Counter
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.database.database import Database
from casmi_eval.database.wide import WideDatabase
from casmi_eval.engine.local import finished
from casmi_eval.engine.store import path_of
from casmi_eval.io.schema import Skipped
from casmi_eval.library.library import Library
from casmi_eval.library.skipped import SKIPPED_FILE
from casmi_eval.plan.config import Config, Method, Shared, load_config
from casmi_eval.plan.evaluate import Evaluation, frozen_model_of
from casmi_eval.plan.frozen_model import idle_settings, open_model
from casmi_eval.plan.plan import Plan
from casmi_eval.plan.preflight import check_inputs
from casmi_eval.predictor.bundle_folder import SIMULATED, Opened
from casmi_eval.predictor.given_spectra import GivenSpectra
from casmi_eval.predictor.loaded_method import Databases, LoadedMethod
from casmi_eval.support.errors import InputError

_ARGUMENTS = ("queries", "library", "structures", "model", "group_by")
_UNUSED_KEYS = ("methods", "solution", "outdir")


def check_keys(config: Mapping[str, Any]) -> None:
    for key in config:
        if key in _ARGUMENTS + _UNUSED_KEYS:
            fix = "Give it as an argument" if key in _ARGUMENTS else "Remove it, or use `casmi-eval run`"
            raise InputError(f"config: `predict` does not take `{key}` there. {fix}.")


def _losses(method: Evaluation, skipped: list[Skipped]) -> list[str]:
    """What a run would list in skipped.csv."""
    causes = Counter(f"library: {record.cause}" for record in skipped)
    library = (*method.prepared.filtered_library(method.method), *method.prepared.cleaned(method.method))
    for step in (*library, *method.steps.sources.database, *method.prepared.wide_database(method.method)):
        if (path := path_of(step) / SKIPPED_FILE).exists():
            rows = pd.read_csv(path, usecols=["role", "cause"], dtype=str)
            causes.update(rows["role"] + ": " + rows["cause"])
    counts = "; ".join(f"{count:,} of the {cause}" for cause, count in causes.most_common())
    return [f"Records skipped: {counts}"] if causes else []


def _paths(files: Any) -> list[str]:
    if files is None:
        return []
    return [fspath(files)] if isinstance(files, str | PathLike) else list(map(fspath, files))


def session_config(
    library: GivenSpectra,
    structures: Any,
    model: str | Path | None,
    config: Mapping[str, Any],
    like: GivenSpectra | None,
    work_dir: Path,
) -> Config:
    """A fit resembles `like`, unless the config has a `tune_like`."""
    raw = {key: fspath(value) if isinstance(value, PathLike) else value for key, value in config.items()}
    raw |= {
        "library": library.as_files(work_dir / "spectra"),
        "structures": _paths(structures),
        "wide_structures": _paths(config.get("wide_structures")),
        "model": model and fspath(model),
        "work_dir": str(work_dir),
    }
    if model:
        raw["queries"] = raw["library"]  # A config with a model must name some. No step reads these.
    elif like:
        raw |= {"queries": like.as_files(work_dir / "spectra"), "group_by": like.group_by if like.files else None}
    own = {key: raw.pop(key) for key in list(raw) if key in Method.model_fields.keys() - Shared.model_fields.keys()}
    return load_config(raw | {"methods": {"default": own}})


def open_prepared(config: Config, library: GivenSpectra, threads: int) -> Opened:
    plan = Plan(config)
    method = plan.methods["default"]
    sources, model = method.steps.sources, frozen_model_of(method)
    if not config.model:  # The fit resembles the queries, so it reads them as strictly as a run does.
        check_inputs(plan)
    frozen = open_model(finished(model, threads), Method())
    indexed = Library(finished(sources.catalog, threads), finished(sources.index, threads))
    database = Database([finished(shard, threads) for shard in sources.database])
    prepared, used = plan.prepared, method.method
    priors, wide_priors = (
        finished(step, threads) if step else None for step in (prepared.priors(used), prepared.wide_priors(used))
    )
    wide_shards = [finished(shard, threads) for shard in prepared.wide_database(used)]
    databases = Databases(database, priors, WideDatabase(wide_shards) if wide_shards else None, wide_priors)
    plan.store.input_hashes.save()
    loaded = LoadedMethod(frozen, indexed, databases, config.identity, config.k)
    warnings = [SIMULATED] if plan.prepared.simulated or frozen.simulated else []
    warnings += [*_losses(method, library.skipped), *loaded.tuning.findings["warnings"]]
    warnings += [*idle_settings(config, method.steps.frozen), *frozen.warnings, *loaded.database_warnings]
    inputs = tuple(path.absolute() for path in (*plan.input_paths(), frozen.folder))
    return Opened(loaded, None, warnings, config.panel.given_mix, inputs, config.link_features)
