"""How the ranker reads a column of evidence."""

from collections.abc import Mapping
from typing import Literal

# More of a score is better: the ranker never lowers a candidate for it, and also sees it relative to the pool.
# Context describes a match or a molecule, and may count either way.
Reading = Literal["score", "context"]
Readings = Mapping[str, Reading]

OF_THE_POOL: Readings = {"mass_error_ppm": "context", "mass_support": "score"}
