"""What ranking knows of a set of molecules apart from their candidates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import read_hypotheses
from casmi_eval.queries.found_formulas import read_formulas
from casmi_eval.queries.likeness import molecule_weights
from casmi_eval.queries.noise import noise_shares
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.settings import Peaks
from casmi_eval.support.arrays import Array


def _of_these(table: pd.DataFrame | None, queries: QuerySet) -> pd.DataFrame | None:
    return None if table is None else table[table["molecule"].isin(queries.numbers)]


@dataclass(frozen=True)
class QueryFacts:
    """`has_peaks` is by molecule, for all of the set. A method that looks for no formulas has neither table."""

    has_peaks: pd.Series
    hypotheses: pd.DataFrame | None = None
    formulas: pd.DataFrame | None = None
    weigh: Callable[[], pd.Series] | None = None  # how much each molecule counts in the mix, which is slow to find
    noise_shares: pd.Series | None = None

    @classmethod
    def of(
        cls, queries: QuerySet, peaks: Peaks, hypotheses: pd.DataFrame | None, formulas: pd.DataFrame | None
    ) -> "QueryFacts":
        tables = _of_these(hypotheses, queries), _of_these(formulas, queries)
        return cls(
            queries.has_peaks(peaks),
            *tables,
            cache(partial(molecule_weights, queries, peaks)),
            noise_shares(queries, peaks),
        )

    @classmethod
    def load(cls, scored: Path, queries: QuerySet, peaks: Peaks) -> "QueryFacts":
        return cls.of(queries, peaks, read_hypotheses([scored]), read_formulas(scored))

    def weights(self) -> Array:
        return self.weigh().to_numpy(float) if self.weigh else np.ones(len(self.has_peaks))
