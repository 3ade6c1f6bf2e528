"""The columns of the table of molecules. `casmi-eval score` reads them, so this must not import the pipeline."""

import numpy as np
import pandas as pd

from casmi_eval.contest.judged_guesses import CONTEST_COLUMNS
from casmi_eval.contest.ties import BEST_RANK, WORST_RANK
from casmi_eval.support.arrays import Array

ANSWER_PROBABILITY = "answer_probability"
HAS_ADDED_PEAKS = "has_added_peaks"  # Only a panel has it, for the check of memorising. No result publishes it.
COLUMNS = (
    *CONTEST_COLUMNS,
    "confidence",
    "library_similarity",
    "class1_rank",
    "class2_rank",
    "tied",
    "fallback",
    "chance_reciprocal_rank",
    "control_reciprocal_rank",
    "prior_reciprocal_rank",
    "instrument",
    "adduct",
    "polarity",
    "neutral_mass_da",
    "n_spectra",
    "q_value",
    "top_origin",
    "known_rank",
    "has_known_neighbour",
    BEST_RANK,
    WORST_RANK,
    ANSWER_PROBABILITY,
    "is_only_wide",
    "rank_without_wide",
)
# Only some methods have these.
_OPTIONAL = {
    "library_similarity",
    "class1_rank",
    "class2_rank",
    "known_rank",
    "control_reciprocal_rank",
    "prior_reciprocal_rank",
    "has_known_neighbour",
    BEST_RANK,
    WORST_RANK,
    ANSWER_PROBABILITY,
    "is_only_wide",
    "rank_without_wide",
}


def public_columns(molecules: pd.DataFrame) -> pd.DataFrame:
    """Those of `COLUMNS` that a run's method has. To lack one that every method has is an error."""
    return molecules[[name for name in COLUMNS if name in molecules or name not in _OPTIONAL]]


def column_or_empty(molecules: pd.DataFrame, name: str) -> pd.Series:
    """One of `COLUMNS`, all NaN if this table lacks it, as a bare submission's lacks most. Another name is an error."""
    if name not in COLUMNS:
        raise KeyError(f"{name!r} is no column of a table of molecules")
    return molecules[name] if name in molecules else pd.Series(np.nan, molecules.index, name=name)


def numbers(molecules: pd.DataFrame, name: str) -> Array:
    """A column as floats: NaN where it is unknown or absent."""
    return pd.to_numeric(column_or_empty(molecules, name)).to_numpy(dtype=float, na_value=np.nan)
