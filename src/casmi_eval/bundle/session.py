"""Predict within a Python session, from files or matchms `Spectrum` objects."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from joblib import cpu_count

from casmi_eval.atomic import replacing
from casmi_eval.bundle.folder import read_bundle
from casmi_eval.bundle.predictor import Predictions, Predictor
from casmi_eval.bundle.write import frozen_model_of
from casmi_eval.engine.local import finished
from casmi_eval.engine.store import path_of
from casmi_eval.errors import InputError
from casmi_eval.io.matchms_spectra import spectra_table
from casmi_eval.io.modes import MODE_NAMES
from casmi_eval.io.schema import Role, Skipped, describe
from casmi_eval.plan.config import load_config
from casmi_eval.plan.evaluate import Evaluation
from casmi_eval.plan.plan import Plan
from casmi_eval.plan.preflight import check_inputs
from casmi_eval.ranking.policy import Tuning
from casmi_eval.retrieval.query_files import prepare_queries, save_queries
from casmi_eval.retrieval.skipped import SKIPPED_FILE
from casmi_eval.stored_formats import MODEL_FILE

_ARGUMENTS = ("queries", "library", "structures", "model", "group_by")
_UNUSED_KEYS = ("methods", "solution", "outdir")


class _Input:
    """An argument that gives files, or else spectra."""

    def __init__(self, given: Any, role: Role, group_by: str | None = None) -> None:
        items = [given] if isinstance(given, str | PathLike) or hasattr(given, "peaks") else list(given)
        if not items:
            raise InputError(f"`{role}` is empty. Give files or matchms Spectrum objects.")
        self.role, self.group_by = role, group_by
        self.files = [fspath(item) for item in items] if all(isinstance(i, str | PathLike) for i in items) else []
        self.skipped: list[Skipped] = []
        if not self.files:
            self.table = spectra_table(items, role=role, on_skip=self.skipped.append, group_by=group_by)
            if not len(self.table):
                raise InputError(f"`{role}` has no usable spectrum. First cause: {describe(self.skipped[0])}.")

    def as_files(self, folder: Path) -> list[str]:
        """Spectra go into a file that is named by its content, so that the same ones share their steps."""
        if self.files:
            return self.files
        modes = pa.array([MODE_NAMES[sign] for sign in self.table["polarity"].to_pylist()])
        table = self.table.drop_columns(["place", "polarity", "source"]).append_column("ionization_mode", modes)
        content = pa.BufferOutputStream()
        pq.write_table(table.append_column("ingest_lib", self.table["source"]), content)
        data = content.getvalue()
        path = folder.absolute() / f"{self.role}-{sha256(data).hexdigest()[:16]}.parquet"
        if not path.exists():
            with replacing(path) as draft:
                draft.write_bytes(data)
        return [str(path)]

    def predicted_by(self, predictor: Predictor, files: list[Path]) -> Predictions:
        with TemporaryDirectory() as queries:
            if self.files:
                prepare_queries(Path(queries), files=files, group_by=self.group_by, strict=False)
            else:
                save_queries(Path(queries), [self.table], self.skipped)
            return predictor.predict(Path(queries), cpu_count())


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def _warn_if_simulated(simulated: bool) -> None:
    if simulated:
        _warn("The library or the model is the simulated example's. It cannot identify real spectra.")


def _warn_of_losses(method: Evaluation, skipped: list[Skipped]) -> None:
    """What a run would list in skipped.csv."""
    causes = Counter(f"library: {record.cause}" for record in skipped)
    for step in (*method.prepared.cleaned(method.method), *method.steps.sources.database):
        if (path := path_of(step) / SKIPPED_FILE).exists():
            rows = pd.read_csv(path, usecols=["role", "cause"], dtype=str)
            causes.update(rows["role"] + ": " + rows["cause"])
    if causes:
        _warn("Records skipped: " + "; ".join(f"{count:,} of the {cause}" for cause, count in causes.most_common()))


def predict_with_bundle(queries: Any, folder: Path, group_by: str | None) -> Predictions:
    bundle = read_bundle(folder.expanduser())
    given = _Input(queries, "queries", group_by or bundle.group_by)
    _warn_if_simulated(bundle.simulated)
    return given.predicted_by(bundle.predictor, [Path(name).expanduser() for name in given.files])


def predict_with_library(
    queries: Any,
    library: Any,
    structures: Any,
    model: str | Path | None,
    group_by: str | None,
    config: Mapping[str, Any],
) -> Predictions:
    for key in config:
        if key in _ARGUMENTS + _UNUSED_KEYS:
            fix = "Give it as an argument" if key in _ARGUMENTS else "Remove it, or use `casmi-eval run`"
            raise InputError(f"config: `predict` does not take `{key}` there. {fix}.")
    unknown, known = _Input(queries, "queries", group_by), _Input(library, "library")
    databases = [] if structures is None else [structures] if isinstance(structures, str | PathLike) else structures
    with TemporaryDirectory(prefix="casmi-eval-") as scratch:
        work_dir = Path(config.get("work_dir") or scratch).expanduser()
        raw = {key: fspath(value) if isinstance(value, PathLike) else value for key, value in config.items()} | {
            "queries": unknown.as_files(work_dir / "spectra"),
            "library": known.as_files(work_dir / "spectra"),
            "structures": [*map(fspath, databases)],
            "model": model and fspath(model),
            "group_by": group_by if unknown.files else None,
            "work_dir": str(work_dir),
        }
        plan = Plan(load_config(raw))
        method, threads = plan.methods["default"], cpu_count()
        frozen = frozen_model_of(method)
        if not model:  # The fit resembles the queries, so it reads them as strictly as a run does.
            check_inputs(plan)
        folder = finished(frozen, threads)
        sources = replace(
            method.steps.sources,
            catalog=finished(method.steps.sources.catalog, threads),
            index=finished(method.steps.sources.index, threads),
            database=[finished(shard, threads) for shard in method.steps.sources.database],
        )
        _warn_if_simulated(plan.prepared.simulated or json.loads((folder / MODEL_FILE).read_bytes())["simulated"])
        _warn_of_losses(method, known.skipped)
        for message in Tuning.load(folder).findings["warnings"]:
            _warn(message)
        files = [finished(source, threads) for source in plan.prepared.inputs.several("queries")]
        return unknown.predicted_by(Predictor(sources, folder, plan.config.identity, plan.config.k), files)
