"""Write a bundle: wheels, the prepared library and database, the frozen model and a notebook."""

import json
import shutil
import sys
from collections.abc import Sequence
from importlib.metadata import version
from itertools import count
from pathlib import Path

from casmi_eval.bundle.wheels import OwnPackages, packages_of, write_wheels
from casmi_eval.contest.submission import some_of
from casmi_eval.engine.local import finished
from casmi_eval.engine.manifest import write_manifest
from casmi_eval.engine.store import path_of
from casmi_eval.library.skipped import SKIPPED_FILE
from casmi_eval.outside.program import FILES_FOLDER
from casmi_eval.plan.config import Config, Method
from casmi_eval.plan.evaluate import Evaluation, frozen_model_of
from casmi_eval.plan.frozen_model import open_model
from casmi_eval.plan.inputs import EXAMPLE
from casmi_eval.plan.plan import Plan
from casmi_eval.plan.preflight import check_inputs
from casmi_eval.predictor import bundle_folder as layout
from casmi_eval.results.overwriting import check_folder, read_object, sha256_of
from casmi_eval.support.atomic import copy_keeping_executable, delivering
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import MANIFEST, MODEL_FILE

NOTEBOOK_FILE = "submission.ipynb"
_OWN_NAMES = (
    layout.CATALOG,
    layout.INDEX,
    layout.DATABASE,
    layout.PRIORS,
    layout.WIDE_DATABASE,
    layout.WIDE_PRIORS,
    layout.MODEL,
    layout.WHEELS,
)
_YOURS = "yours"
_INTRODUCTION = (
    "# Write `submission.csv`\n\n"
    "Attach the casmi-eval bundle and the contest's data, then run all cells. No network is needed."
)
_USER_CODE = "\n\n**This bundle holds a user's own code, in `model/outside/`, and this notebook runs it.**"


def write_notebook(path: Path, *, holds_user_code: bool) -> None:
    _, *sources = Path(__file__).with_name("notebook_cells.py").read_text(encoding="utf-8").split("# %%\n")
    code: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
    cells: list[dict[str, object]] = [
        {"cell_type": "markdown", "source": _INTRODUCTION + (_USER_CODE if holds_user_code else "")}
    ]
    cells += [code | {"source": text.strip()} for text in sources]
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
        },
        "cells": [{**cell, "metadata": {}} for cell in cells],
    }
    path.write_text(json.dumps(notebook, indent=1), encoding="utf-8")


_CONTEST_QUERIES = "test.parquet"


def choose_method(plan: Plan, name: str | None) -> Evaluation:
    """Without a name, the only method or else the one called `default`."""
    name = name or (next(iter(plan.methods)) if len(plan.methods) == 1 else "default")
    if name not in plan.methods:
        raise InputError(f"config: there is no method {name!r}. Choose with --method: {', '.join(plan.methods)}.")
    return plan.methods[name]


def _check_target(out: Path, parts: list[Path], inputs: list[Path], *, force: bool) -> None:
    is_bundle = {"format_version", "casmi_eval"} <= read_object(out / layout.BUNDLE_FILE).keys()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} exists and is not a bundle. Give --out a folder.")
    if out.exists() and any(out.iterdir()) and not (is_bundle or force):
        raise InputError(f"{out} exists and is not a bundle. Give --out a new or empty folder, or add --force.")
    if inside := next((part for part in parts if out.is_relative_to(part.resolve())), None):
        raise InputError(f"{out} lies within {inside}, which the bundle copies. Give --out another folder.")
    check_folder(out, _OWN_NAMES, inputs)


def _keep_users_files(old: Path, new: Path) -> None:
    """Such as Kaggle's dataset-metadata.json. One that the bundle would replace or install goes to `yours/`."""
    own_sizes = read_object(old / MANIFEST).get("bytes", {})
    for path in sorted(old.rglob("*")):
        name = path.relative_to(old)
        kept = new / name
        if path.is_dir() and not path.is_symlink():
            if name.parts[0] not in _OWN_NAMES:
                kept.mkdir(parents=True, exist_ok=True)
            continue
        if path.is_file():
            is_own = name == Path(MANIFEST) or own_sizes.get(name.as_posix()) == path.stat().st_size
            if is_own or (kept.is_file() and sha256_of(kept) == sha256_of(path)):
                continue
        if kept.exists() or (name.parts[0] == layout.WHEELS and name.suffix == ".whl"):
            kept = next(aside for number in count(1) if not (old / (aside := Path(_YOURS, str(number), name))).exists())
            print(f"{path} is not as casmi-eval wrote it. Your version is kept as {old / kept}.", file=sys.stderr)
            kept = new / kept
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, kept, follow_symlinks=False)


def _own_packages(model: Path) -> OwnPackages:
    outside = open_model(model, Method()).outside
    assert outside
    if outside.missing_files:
        raise InputError(
            f"config: the outside model reads {some_of(outside.missing_files)}, which a bundle would lack. "
            "Add all that it needs to `scorer_files`."
        )
    return packages_of(outside, model)


def user_code_of(bundle: Path) -> list[str]:
    """The files of an outside model that came from the user, any of which may be code."""
    files = (bundle / layout.MODEL / FILES_FOLDER).rglob("*")
    return sorted(path.relative_to(bundle).as_posix() for path in files if path.is_file())


def write_bundle(
    config: Config,
    *,
    method: str | None,
    python: str | Sequence[str],
    out: Path | None,
    threads: int = 1,
    force: bool = False,
) -> Path:
    pythons = [python] if isinstance(python, str) else python
    plan = Plan(config)
    chosen = choose_method(plan, method)
    sources = chosen.steps.sources
    parts = {
        layout.CATALOG: sources.catalog,
        layout.INDEX: sources.index,
        **{f"{layout.DATABASE}/{number}": shard for number, shard in enumerate(sources.database)},
        layout.MODEL: frozen_model_of(chosen),
    }
    if priors := plan.prepared.priors(chosen.method):
        parts[layout.PRIORS] = priors
    wide_shards = plan.prepared.wide_database(chosen.method)
    parts |= {f"{layout.WIDE_DATABASE}/{number}": shard for number, shard in enumerate(wide_shards)}
    if wide_priors := plan.prepared.wide_priors(chosen.method):
        parts[layout.WIDE_PRIORS] = wide_priors
    out = out or plan.outdir / chosen.name / "bundle"
    inputs = [*plan.input_paths(), *(part for part in parts.values() if isinstance(part, Path))]
    _check_target(out.resolve(), [path_of(part) for part in parts.values()], inputs, force=force)
    check_inputs(plan)
    own_packages = _own_packages(finished(parts[layout.MODEL], threads)) if chosen.method.is_called else OwnPackages()
    with delivering(out.resolve()) as draft:
        # The wheels come first: that they are not to be had should not take a long fit to learn.
        print(f"Fetching wheels for Python {' and '.join(pythons)}", file=sys.stderr)
        wheels = write_wheels(draft / layout.WHEELS, pythons, chosen.method, own_packages)
        print(f"Preparing the method {chosen.name!r}; finished steps are reused", file=sys.stderr)
        for name, part in parts.items():
            # The lists of skipped records name the user's files, and prediction does not read them.
            left_out = None if name == layout.MODEL else shutil.ignore_patterns(MANIFEST, SKIPPED_FILE)
            shutil.copytree(
                finished(part, threads), draft / name, ignore=left_out, copy_function=copy_keeping_executable
            )
        model = json.loads((draft / layout.MODEL / MODEL_FILE).read_bytes())
        record = {
            "format_version": layout.BUNDLE_FORMAT_VERSION,
            "casmi_eval": version("casmi-eval"),
            "code": layout.storing_code(),
            "method": chosen.name,
            "python": pythons[0],
            "wheels": wheels,
            "query_files": [Path(text.removeprefix(EXAMPLE)).name for text in config.queries] or [_CONTEST_QUERIES],
            "group_by": config.group_by,
            "link_features": config.link_features,
            "identity": config.identity,
            "k": config.k,
            "mix": config.panel.mix,
            "database_shards": len(sources.database),
            "wide_database_shards": len(wide_shards),
            "user_code": user_code_of(draft),
            "simulated": plan.prepared.simulated or model["simulated"],
        }
        (draft / layout.BUNDLE_FILE).write_text(json.dumps(record, indent=1), encoding="utf-8")
        write_manifest(draft)
        # After the manifest, so that it may be edited or left out.
        write_notebook(draft / NOTEBOOK_FILE, holds_user_code=chosen.method.is_called)
        _keep_users_files(out, draft)
    return out
