"""Whether a frozen model meets a database much unlike the one that it was fitted with."""

import json
from pathlib import Path
from typing import TypedDict

import numpy as np

from casmi_eval.database.database import Database
from casmi_eval.database.wide import WideDatabase
from casmi_eval.stored.version1.database import drift_of_pools
from casmi_eval.support.formats import MODEL_FILE

_SAMPLED = 200
_MOST_RATIO, _LEAST_SHARED = 3.0, 0.5
_CONSEQUENCE = (
    "Its calibration holds only for the database that it was fitted with, so there is no forecast, confidence or "
    "q-value. Fit it again with this one."
)
_NOT_FITTED = (
    "The model was fitted without `wide_structures`. It can search them and rank them among each other, and lists them "
    "after the preferred structures. It cannot tell when one is likelier than those, so they get no probability, and "
    "the forecast counts none as right. Fit it again with them."
)


class DatabaseRecord(TypedDict):
    n_structures: int
    skeletons: list[int]  # the least of their hashes, which is a random sample


def describe_database(database: Database) -> DatabaseRecord:
    least = [np.unique(run["skeleton"].to_numpy())[:_SAMPLED] for run in database.runs]
    skeletons = np.unique(np.concatenate([np.zeros(0, np.int64), *least]))[:_SAMPLED]
    return {"n_structures": database.n_structures, "skeletons": skeletons.tolist()}


def _from_record(fitted: DatabaseRecord, database: Database) -> str | None:
    ratio = max(1, database.n_structures) / max(1, fitted["n_structures"])
    if not 1 / _MOST_RATIO <= ratio <= _MOST_RATIO:
        return f"it has {database.n_structures:,} structures, against {fitted['n_structures']:,}"
    sample = np.array(fitted["skeletons"], np.int64)
    n_shared = database.with_skeletons(sample, ())["skeleton"].nunique()
    if n_shared < _LEAST_SHARED * len(sample):
        return f"it has only about {n_shared / len(sample):.0%} of that one's structures"
    return None


def database_warnings(model: Path, database: Database) -> list[str]:
    fitted = json.loads((model / MODEL_FILE).read_bytes()).get("database")
    difference = _from_record(fitted, database) if fitted else drift_of_pools(model, database, _MOST_RATIO)
    return [f"The structure database is much unlike the model's: {difference}. {_CONSEQUENCE}"] if difference else []


def wide_differences(model: Path, wide: WideDatabase | None) -> list[str]:
    """As `database_warnings`, for a wide database of much another size than the model's own."""
    fitted = json.loads((model / MODEL_FILE).read_bytes()).get("n_wide_structures")
    if not (wide and fitted) or 1 / _MOST_RATIO <= wide.n_structures / fitted <= _MOST_RATIO:
        return []
    difference = f"it has {wide.n_structures:,} structures, against {fitted:,}"
    return [f"The wide database is much unlike the model's: {difference}. {_CONSEQUENCE}"]


def wide_warnings(model: Path, wide: WideDatabase | None) -> list[str]:
    """Say what a model that never met a wide database does with one."""
    return [_NOT_FITTED] if wide and "n_wide_structures" not in json.loads((model / MODEL_FILE).read_bytes()) else []
