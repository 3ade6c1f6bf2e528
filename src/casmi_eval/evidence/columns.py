"""How the ranker reads a column of evidence."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Literal

from casmi_eval.candidates.tables import PROPOSAL_FEATURES

# More of a score is better: the ranker never lowers a candidate for it, and also sees it relative to the pool.
# Context describes a match or a molecule, and may count either way.
ColumnRole = Literal["score", "context"]
ColumnRoles = Mapping[str, ColumnRole]

OF_A_PROPOSAL: ColumnRoles = {
    f"proposal_{name}": "score" if is_score else "context" for name, is_score in PROPOSAL_FEATURES.items()
}
OF_THE_POOL: ColumnRoles = {"mass_error_ppm": "context", "mass_support": "score", "formula_fit": "score"}


class Comparability(IntEnum):
    """How like the query a candidate's best reference was measured. A poor match says little if none was alike."""

    NO_REFERENCE = 0
    OTHER_POLARITY = 1
    OTHER_ADDUCT = 2
    SAME_ADDUCT = 3  # but one of the two at unit resolution
    SAME_ADDUCT_AND_PRECISE = 4


def outside_column(number: int) -> str:
    """Name the column of one of a method's scorers, which are counted from 0."""
    return f"outside_score_{number + 1}" if number else "outside_score"
