"""The database and the pools, as bundles and models of format 1 had them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.chem.descriptors import SKETCH_WORDS
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.database.database import Database
from casmi_eval.library.masses import window_da
from casmi_eval.library.structure_table import find_twins
from casmi_eval.library.structures import Structures
from casmi_eval.support.arrays import Array


class UnparentedDatabase(Database):
    """Its runs have their priors within, and neither parents nor the sketches that generation needs."""

    def structures_at(self, run: pa.Table, places: Array) -> Structures:
        found = run.select(["smiles", "name", "database_id", "row", "prior"]).take(places)
        return Structures.of(**{name: found[name].to_numpy() for name in found.column_names})

    def sketches_of(self, run: pa.Table) -> Array:
        return np.zeros((0, SKETCH_WORDS), np.uint64)


def twins_by_key(offers: pd.DataFrame, identity: Identity, threads: int) -> pd.DataFrame:
    """Compare all keys within whole pools, before they are scored."""
    return find_twins(offers, ["molecule"], identity, "keys", threads)


def drift_of_pools(model: Path, database: Database, most_ratio: float) -> str | None:
    """Say how `database` differs much from the model's, of which only its panel's masses and pools are on record."""
    if not (model / "estimate" / "molecules.parquet").exists():
        return None
    panel = pd.read_parquet(model / "estimate" / "molecules.parquet").dropna(subset="neutral_mass_da")
    policy = json.loads((model / "policy.json").read_bytes())["policy"]
    counts = database.count(*window_da(panel["neutral_mass_da"].to_numpy(), policy["tolerance_ppm"]))
    now, then = counts.clip(1, policy["pool_size"]).mean(), panel["pool_size"].mean()
    if not 1 / most_ratio <= now / then <= most_ratio:
        return f"it gives the model's own panel {now:,.0f} candidates a molecule, against {then:,.0f}"
    return None
