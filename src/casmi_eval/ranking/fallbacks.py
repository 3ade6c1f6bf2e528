"""Why a molecule could not be ranked as usual."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pandas as pd

from casmi_eval.queries.failures import Failure
from casmi_eval.queries.query_set import QuerySet

PLACEHOLDER_SMILES = "C"  # The contest rejects a whole file for one row without a guess.
NO_SPECTRUM = "no usable spectrum"
NO_CANDIDATE = "no candidate"
POOL_TOO_LARGE = "too many candidates; ranked without the database"
DATABASE_FAILED = "an error; ranked without the database"
PART_FAILED = "an error; ranked by the other evidence"
FAILED = "an error; not ranked"
_DATABASE_PART = "mass source"


class MoleculeError(TypedDict):
    molecule_id: str
    part: str
    error: str


def errors_of(failures: Sequence[Failure], queries: QuerySet) -> list[MoleculeError]:
    own = set(queries.numbers.tolist())
    return [
        {"molecule_id": failure.molecule_id, "part": failure.part, "error": failure.error}
        for failure in failures
        if failure.molecule in own
    ]


def fallback_causes(has_peaks: pd.Series, with_candidates: pd.Series, failures: Sequence[Failure]) -> pd.Series:
    """By molecule, the first cause that applies; NA for one that was ranked as usual."""
    molecules = has_peaks.index
    has_candidates = molecules.isin(with_candidates)
    failed = molecules.isin([failure.molecule for failure in failures])
    applies = {
        NO_SPECTRUM: ~has_peaks.to_numpy(bool),
        POOL_TOO_LARGE: molecules.isin([failure.molecule for failure in failures if failure.is_limit]),
        FAILED: failed & ~has_candidates,
        DATABASE_FAILED: molecules.isin([failure.molecule for failure in failures if failure.part == _DATABASE_PART]),
        PART_FAILED: failed,
        NO_CANDIDATE: ~has_candidates,
    }
    causes = np.select(list(applies.values()), list(applies), "")
    return pd.Series(causes, molecules, "string").replace("", pd.NA)
