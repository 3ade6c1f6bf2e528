"""Evidence from another model, given as a Python function."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import POOL_FILE
from casmi_eval.evidence.columns import outside_column
from casmi_eval.evidence.tables import Evidence, pool_rows, row_keys
from casmi_eval.queries.failures import attempt_each
from casmi_eval.queries.query_set import BLIND, Query, QuerySet
from casmi_eval.settings import WHOLE, Shard
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Resources, step

UNSEEN_FILE = "unseen.npy"
_SPECTRUM_COLUMNS = ["precursor_mz", "adduct", "polarity", "instrument", "collision_energy_ev", "mzs", "intensities"]
_CANDIDATE_COLUMNS = ["smiles", "formula", "mass_da"]  # A name or an id would tell a panel's class.


def _load(file: Path, function: str) -> Callable[..., Any]:
    sys.path.insert(0, str(file.parent))
    spec = importlib.util.spec_from_file_location(f"outside_{file.stem}", file)
    if spec is None or spec.loader is None:
        raise InputError(f"{file} is not a Python file. Give `scorer` as file.py:function or module:function.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return _attribute(module, function, str(file))


def _attribute(module: object, function: str, where: str) -> Callable[..., Any]:
    if not callable(found := getattr(module, function, None)):
        raise InputError(f"{where} has no function {function!r}. Correct the method's `scorer`.")
    return found


@step("outside_evidence", Resources(4000))
def call_scorer(
    out: Path,
    *,
    queries: Path,
    pool: Path,
    scorer: str,
    number: int,
    file: Path,
    unseen: Path | None,
    shard: Shard = WHOLE,
) -> None:
    """Evidence from `scorer(spectra, candidates)`.

    It is called for the `unseen` molecules, or without those for all that are submitted or reported.
    """
    target, function = scorer.rsplit(":", 1)
    if target.endswith(".py"):
        score = _load(file, function)
    else:
        sys.path.insert(0, str(Path.cwd()))
        score = _attribute(importlib.import_module(target), function, target)
    molecules, name = QuerySet.load(queries, shard), outside_column(number)
    if unseen:
        molecules = molecules.where(np.isin(molecules.numbers % BLIND, np.load(unseen / UNSEEN_FILE)))
    else:
        molecules = molecules.for_purpose("queries", "report", "unmatched")
    table = pd.read_parquet(pool / POOL_FILE, columns=["molecule", "origin", *_CANDIDATE_COLUMNS])
    is_generated = (table["origin"] == "generated").to_numpy(bool)

    def call(query: Query) -> dict[str, Array]:
        rows = pool_rows(table["molecule"].to_numpy(), is_generated, query)
        if not len(rows) or not len(query.rows):
            return {}
        spectra = molecules.spectra.take(query.rows).select(_SPECTRUM_COLUMNS).to_pandas()
        given = score(spectra, table.iloc[rows][_CANDIDATE_COLUMNS].reset_index(drop=True))
        values = pd.to_numeric(np.ravel(given), errors="coerce").astype(float)
        if len(values) != len(rows) or not np.isfinite(values).all():
            raise InputError(
                f"{scorer} gave {np.isfinite(values).sum()} finite numbers for {len(rows)} candidates. "
                "Return one finite score for each, in order."
            )
        return row_keys(rows, query) | {name: values}

    parts, failures = attempt_each("outside scorer", molecules, call, 1, f"Calling {scorer}")
    Evidence.of(parts.values(), {name: "score"}, failures).save(out)
