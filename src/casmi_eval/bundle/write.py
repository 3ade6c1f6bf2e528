"""Write a bundle: wheels, the prepared library and database, the frozen model and a notebook."""

import json
import shutil
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from casmi_eval.bundle.wheels import write_wheels
from casmi_eval.engine.local import finished
from casmi_eval.engine.manifest import write_manifest
from casmi_eval.engine.store import path_of
from casmi_eval.library.skipped import SKIPPED_FILE
from casmi_eval.plan.config import Config
from casmi_eval.plan.evaluate import Evaluation, frozen_model_of
from casmi_eval.plan.inputs import EXAMPLE
from casmi_eval.plan.plan import Plan
from casmi_eval.plan.preflight import check_inputs
from casmi_eval.predictor import bundle_folder as layout
from casmi_eval.support.atomic import replacing
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import MANIFEST, MODEL_FILE

NOTEBOOK_FILE = "submission.ipynb"
_INTRODUCTION = (
    "# Write `submission.csv`\n\n"
    "Attach the casmi-eval bundle and the contest's data, then run all cells. No network is needed."
)


def write_notebook(path: Path) -> None:
    _, *sources = Path(__file__).with_name("notebook_cells.py").read_text(encoding="utf-8").split("# %%\n")
    code: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
    cells: list[dict[str, object]] = [{"cell_type": "markdown", "source": _INTRODUCTION}]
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


def _check_target(out: Path, parts: list[Path]) -> None:
    if out.exists() and not (out / layout.BUNDLE_FILE).is_file() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not a bundle. Give --out a new or empty folder.")
    if inside := next((part for part in parts if out.is_relative_to(part.resolve())), None):
        raise InputError(f"{out} lies within {inside}, which the bundle copies. Give --out another folder.")


def _keep_users_files(old: Path, new: Path) -> None:
    """Such as Kaggle's dataset-metadata.json."""
    for path in sorted(old.glob("*")):
        if not (new / path.name).exists():
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, new / path.name)


def write_bundle(
    config: Config, *, method: str | None, python: str | Sequence[str], out: Path | None, threads: int = 1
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
    out = out or plan.outdir / chosen.name / "bundle"
    _check_target(out.resolve(), [path_of(part) for part in parts.values()])
    check_inputs(plan)
    with replacing(out.resolve()) as draft:
        # The wheels come first: that they are not to be had should not take a long fit to learn.
        print(f"Fetching wheels for Python {' and '.join(pythons)}", file=sys.stderr)
        wheels = write_wheels(draft / layout.WHEELS, pythons, chosen.method)
        print(f"Preparing the method {chosen.name!r}; finished steps are reused", file=sys.stderr)
        for name, part in parts.items():
            # The lists of skipped records name the user's files, and prediction does not read them.
            left_out = None if name == layout.MODEL else shutil.ignore_patterns(MANIFEST, SKIPPED_FILE)
            shutil.copytree(finished(part, threads), draft / name, ignore=left_out, copy_function=shutil.copyfile)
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
            "identity": config.identity,
            "k": config.k,
            "mix": config.panel.mix,
            "database_shards": len(sources.database),
            "simulated": plan.prepared.simulated or model["simulated"],
        }
        (draft / layout.BUNDLE_FILE).write_text(json.dumps(record, indent=1), encoding="utf-8")
        write_manifest(draft)
        write_notebook(draft / NOTEBOOK_FILE)  # After the manifest, so that it may be edited or left out.
        _keep_users_files(out, draft)
    return out
