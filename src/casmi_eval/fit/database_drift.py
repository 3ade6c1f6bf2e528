"""Whether a frozen model meets a database much unlike the one that it was fitted with."""

import json
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from casmi_eval.database.database import Database
from casmi_eval.library.masses import window_da
from casmi_eval.ranking.policy import Tuning
from casmi_eval.support.formats import MODEL_FILE

_SAMPLED = 200
_MOST_RATIO, _LEAST_SHARED = 3.0, 0.5
_CONSEQUENCE = (
    "Its estimate, confidence and pool size hold for the database that it was fitted with. Fit it again with this one."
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


def _from_panel(model: Path, database: Database) -> str | None:
    """A model of format 1 has no record of its database, but has its panel's masses and pools."""
    if not (model / "estimate" / "molecules.parquet").exists():
        return None
    panel = pd.read_parquet(model / "estimate" / "molecules.parquet").dropna(subset="neutral_mass_da")
    policy = Tuning.load(model).policy
    counts = database.count(*window_da(panel["neutral_mass_da"].to_numpy(), policy.tolerance_ppm))
    now, then = counts.clip(1, policy.pool_size).mean(), panel["pool_size"].mean()
    if not 1 / _MOST_RATIO <= now / then <= _MOST_RATIO:
        return f"it gives the model's own panel {now:,.0f} candidates a molecule, against {then:,.0f}"
    return None


def database_warnings(model: Path, database: Database) -> list[str]:
    fitted = json.loads((model / MODEL_FILE).read_bytes()).get("database")
    difference = _from_record(fitted, database) if fitted else _from_panel(model, database)
    return [f"The structure database is much unlike the model's: {difference}. {_CONSEQUENCE}"] if difference else []
