"""One side of a comparison."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Result:
    """A result folder or a scored submission. Without answers, `molecules` holds only first guesses and routes."""

    name: str
    molecules: pd.DataFrame
    run: dict[str, Any]
    metrics: dict[str, Any] | None = None
    reference_ranks: dict[str, dict[str, Any]] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def has_answers(self) -> bool:
        return "reciprocal_rank" in self.molecules
