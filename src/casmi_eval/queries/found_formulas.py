"""The formulas that were found for a molecule without any database, as later steps look them up."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.support.arrays import Array

FORMULAS_FILE = "formulas.parquet"
LEAST_PROBABILITY = 1e-4  # It is also that of a formula that was not listed, such as one with silicon.
_SAME_MASS_DA = 2e-5


class FoundFormulas(NamedTuple):
    """A value for each formula of one molecule. `probability` is given its hypothesis of the mass."""

    hypothesis: Array
    mass_da: Array
    score: Array
    probability: Array

    def under(self, hypothesis: int) -> "FoundFormulas":
        is_own = self.hypothesis == hypothesis
        return FoundFormulas(*(values[is_own] for values in self))

    @property
    def log_evidence(self) -> float:
        """The log-likelihood ratio of their hypothesis. A score is against that of a formula that is not listed."""
        return float(np.logaddexp.reduce(self.score, initial=0.0))

    def log_probabilities(self, mass_da: Array) -> Array:
        """Of the formulas with these exact masses."""
        is_same = np.abs(mass_da[:, None] - self.mass_da) <= _SAME_MASS_DA
        return np.log((is_same * self.probability).max(1, initial=0) + LEAST_PROBABILITY)


class FormulaTable:
    """The table of `FORMULAS_FILE`, by molecule."""

    def __init__(self, table: pd.DataFrame) -> None:
        table = table.sort_values("molecule", kind="stable")
        self._molecule = table["molecule"].to_numpy(np.int64)
        self._all = FoundFormulas(*(table[name].to_numpy() for name in FoundFormulas._fields))

    def of(self, molecule: int) -> FoundFormulas:
        start, stop = self._molecule.searchsorted([molecule, molecule + 1])
        return FoundFormulas(*(values[start:stop] for values in self._all))


def read_formulas(folder: Path | None) -> pd.DataFrame | None:
    """None for a method that looks for no formulas."""
    return pd.read_parquet(folder / FORMULAS_FILE) if folder and (folder / FORMULAS_FILE).exists() else None
