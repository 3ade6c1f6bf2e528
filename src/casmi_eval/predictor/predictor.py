"""Predict again and again, with the library, the database and the model loaded once."""

from __future__ import annotations

import os
import shutil
import threading
import warnings
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING, Any, TypeAlias

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from casmi_eval.engine.local import finished
from casmi_eval.filters.counts import FilterCount
from casmi_eval.filters.queries import filter_set
from casmi_eval.io.queries import read_queries
from casmi_eval.plan.config import load_config
from casmi_eval.plan.inputs import Inputs
from casmi_eval.plan.prepare import open_store
from casmi_eval.predictor.bundle_folder import Opened, open_bundle
from casmi_eval.predictor.given_spectra import GivenSpectra
from casmi_eval.predictor.predictions import Predictions, account
from casmi_eval.queries.ion_groups.grouped import with_ion_groups
from casmi_eval.queries.query_files import origins_of, query_set, spellings_of
from casmi_eval.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matchms import Spectrum

    Files = str | Path | Iterable[str | Path]
    Spectra: TypeAlias = Files | pd.DataFrame | Spectrum | Iterable[Spectrum]

# BLAS's number of threads and RDKit's tautomer enumerators belong to the process, so calls take turns.
_TURN = threading.RLock()
_MOLECULES_A_THREAD = 16
_controller = cache(ThreadpoolController)

# A fork takes a turn too. In the middle of another thread's call, the child would inherit locks that nobody releases:
# this one, and those of imports, Numba and cached properties.
os.register_at_fork(before=_TURN.acquire, after_in_parent=_TURN.release, after_in_child=_TURN.release)


def _remove_scratch(folder: str, owner_pid: int) -> None:
    """A forked child shares its parent's folder, and must leave it."""
    if os.getpid() == owner_pid:
        shutil.rmtree(folder, ignore_errors=True)


def predict_with(opened: Opened, queries: GivenSpectra, files: list[Path]) -> Predictions:
    """`files` are where `queries.files` lie. A faulty spectrum is only skipped: a hidden test set cannot be mended."""
    tables, skipped = (
        read_queries(files, queries.group_by, strict=False) if files else ([queries.table], queries.skipped)
    )
    molecules = query_set(tables, skipped)
    threads = min(cpu_count(), 1 + len(molecules) // _MOLECULES_A_THREAD) if len(molecules) > 1 else 1
    counts: list[FilterCount] = []
    # A matrix product's rounding depends on BLAS's threads.
    with _controller().limit(limits=1, user_api="blas"):
        if filters := opened.method.filters:
            # Each further process would first spend many seconds on importing matchms.
            molecules, lost, counts = filter_set(
                molecules, origins_of(tables, molecules), filters, "queries", threads=1
            )
            skipped = [*skipped, *lost]
        if opened.method.weighs_hints:
            molecules = with_ion_groups(molecules, links=opened.link_features)
        ranking, failures, forecast = opened.method.rank(molecules, opened.mix, threads)
    errors = {failure.molecule_id: failure.error for failure in reversed(failures)}
    spellings = spellings_of(files, queries.group_by)
    inputs = (*opened.inputs, *(file.absolute() for file in files))
    return Predictions(
        ranking,
        opened.method.k,
        skipped,
        errors,
        forecast,
        spellings,
        molecules.without_borrowed().spectra,
        inputs,
        counts,
    )


def _sets_only_the_mix(config: Mapping[str, Any]) -> bool:
    panel = config.get("panel", {})
    return set(config) <= {"panel"} and isinstance(panel, Mapping) and set(panel) <= {"mix"}


class Predictor:
    """Ranks candidates with a `bundle`, or with a `library` and any of the other arguments.

    Without a `model`, one is fitted as `casmi-eval run` would fit it, for spectra like the config's `tune_like`.
    With `work_dir` in the config, later predictors reuse the index and the fit. Threads and forks may share one.
    """

    def __init__(
        self,
        bundle: str | Path | None = None,
        *,
        library: Spectra | None = None,
        structures: Files | None = None,
        wide_structures: Files | None = None,
        model: str | Path | None = None,
        config: Mapping[str, Any] | None = None,
        _like: GivenSpectra | None = None,
    ) -> None:
        if wide_structures is not None:
            config = {**(config or {}), "wide_structures": wide_structures}
        has_no_parts = all(given is None for given in (library, structures, model))
        if bundle is not None and has_no_parts and _sets_only_the_mix(config or {}):
            with _TURN:
                self._opened = open_bundle(Path(bundle).expanduser())
            if config:
                self._opened = replace(self._opened, mix=load_config({**config, "library": "-"}).panel.given_mix)
        elif bundle is None and library is not None:
            with _TURN:
                self._opened = self._prepare(library, structures, model, config or {}, _like)
        else:
            raise InputError(
                "Give either `bundle`, with at most `panel.mix` in `config`, "
                "or `library` with any of `structures`, `wide_structures`, `model` and `config`."
            )
        self._config = config or {}
        for message in self._opened.warnings:
            warnings.warn(message, stacklevel=2)

    def _prepare(
        self,
        library: Spectra,
        structures: Files | None,
        model: str | Path | None,
        config: Mapping[str, Any],
        like: GivenSpectra | None,
    ) -> Opened:
        from casmi_eval.predictor import preparing  # A bundle needs none of it.

        preparing.check_keys(config)
        work_dir = Path(config.get("work_dir") or self._new_scratch()).expanduser()
        known = GivenSpectra(library, "library")
        whole = preparing.session_config(known, structures, model, config, like, work_dir)
        return preparing.open_prepared(whole, known, cpu_count())

    def _new_scratch(self) -> str:
        """Make a folder that lasts as long as this predictor."""
        folder = mkdtemp(prefix="casmi-eval-")
        weakref.finalize(self, _remove_scratch, folder, os.getpid())
        return folder

    def predict(self, queries: Spectra, *, group_by: str | None = None) -> Predictions:
        """Fallbacks and skipped spectra raise a warning, and the result lists them."""
        if isinstance(queries, GivenSpectra):
            given = queries
        else:
            given = GivenSpectra(queries, "queries", group_by or self._opened.group_by)
        with _TURN:
            predictions = self._from_files(given) if given.files else predict_with(self._opened, given, [])
        is_outside = predictions.forecast and predictions.forecast["is_outside"]
        if is_outside or predictions.skipped or predictions.ranking["fallback"].notna().any():
            warnings.warn("\n".join(account(predictions)), stacklevel=2)
        return predictions

    def _from_files(self, given: GivenSpectra) -> Predictions:
        """As in a config, a file may be named by its address, or from `data_dir`."""
        with TemporaryDirectory(prefix="casmi-eval-") as scratch:
            store = open_store(Path(self._config.get("work_dir") or scratch).expanduser())
            sources = Inputs(os.fspath(self._config.get("data_dir", ".")), store).several(given.files, "queries")
            return predict_with(self._opened, given, [finished(source, 1) for source in sources])
