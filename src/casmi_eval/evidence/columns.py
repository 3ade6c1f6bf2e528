"""How the ranker reads a column of evidence."""

from collections.abc import Mapping
from typing import Literal

from casmi_eval.candidates.tables import PROPOSAL_FEATURES

# More of a score is better: the ranker never lowers a candidate for it, and also sees it relative to the pool.
# Context describes a match or a molecule, and may count either way.
ColumnRole = Literal["score", "context"]
ColumnRoles = Mapping[str, ColumnRole]

OF_A_PROPOSAL: ColumnRoles = {
    f"proposal_{name}": "score" if is_score else "context" for name, is_score in PROPOSAL_FEATURES.items()
}
OF_THE_POOL: ColumnRoles = {"mass_error_ppm": "context", "mass_support": "score"}


def outside_column(number: int) -> str:
    """Of a method's scorers, counted from 0."""
    return f"outside_score_{number + 1}" if number else "outside_score"
