"""The files and columns of a set of pools."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

POOL_FILE, DESCRIPTORS_FOLDER = "pool.parquet", "descriptors"
DATABASE_ROWS_FILE, HYPOTHESES_FILE = "database_rows.parquet", "hypotheses.parquet"
# What is known of how a generated structure was made, and whether more of each is better. In a pool, each is a column
# `proposal_<name>`.
PROPOSAL_FEATURES = {
    **dict.fromkeys(("score", "lead", "support", "seeds", "seed_fit", "log_rate", "rarest", "familiarity"), True),
    "way": False,
}
PROPOSAL_COLUMNS = [f"proposal_{name}" for name in PROPOSAL_FEATURES]
_COMPUTED_COLUMNS = ("formula", "mass_da", "charge", "skeleton", "protons", "tiebreak", "descriptor")
STRUCTURE_COLUMNS = ("smiles", "name", "database_id", *_COMPUTED_COLUMNS)
_SOURCE_COLUMNS = ("structure", "in_database", "by_mass", "origin", "adduct", "parent_smiles", "edit")
_ION_COLUMNS = ("hypothesis", "adduct_log_prior")
# Facts of a candidate that no ranker sees, since some tell how a panel was made.
POOL_COLUMNS = ("molecule", *STRUCTURE_COLUMNS, *_SOURCE_COLUMNS, *_ION_COLUMNS, "prior", "outside_score")

# Only a pool from the wide database has these: a candidate's place in the cascade's shortlist, how many structures it
# was chosen from, and the `tiebreak` of the generated candidate that is the same structure.
WIDE_PLACE, WIDE_COUNT, GENERATED_TWIN = WIDE_COLUMNS = ("wide_place", "wide_count", "generated_twin")
WIDE_FORMULAS_FILE = "wide_formulas.parquet"


def read_hypotheses(folders: Sequence[Path]) -> pd.DataFrame | None:
    """Of all shards. None for a method that weighs no adducts."""
    if not (folders[0] / HYPOTHESES_FILE).exists():
        return None
    return pd.concat([pd.read_parquet(folder / HYPOTHESES_FILE) for folder in folders], ignore_index=True)
