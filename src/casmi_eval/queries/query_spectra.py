"""All that a source of candidates or a kind of evidence is told of a query: no id, no label and no mask."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.library.conditions import Conditions
from casmi_eval.library.masses import masses_of_spectrum
from casmi_eval.library.peaks import Spectra
from casmi_eval.queries.found_formulas import FormulaTable, FoundFormulas
from casmi_eval.queries.query_set import BLIND, Query, QuerySet
from casmi_eval.settings import Peaks
from casmi_eval.support.arrays import Array


class Hints(NamedTuple):
    """What a run tells of a spectrum beside its peaks. A query set has it in optional columns of its spectra."""

    odds: Mapping[str, float]  # by adduct, how much likelier it is than usual: `hinted_adducts` and `hinted_odds`
    is_borrowed: bool = False  # Whether it is another feature's, of the same ion group. It then has only those adducts.
    isotope_ratios: tuple[float, ...] = ()  # the MS1 intensities of M+1, M+2 and so on, over the precursor's own


def hints_of(spectra: pa.Table) -> list[Hints]:
    def values(name: str) -> list[Any]:
        return spectra[name].to_pylist() if name in spectra.column_names else [None] * len(spectra)

    columns = map(values, ("hinted_adducts", "hinted_odds", "is_borrowed", "isotope_ratios"))
    return [
        Hints(dict(zip(adducts or (), odds or (), strict=True)), bool(is_borrowed), tuple(ratios or ()))
        for adducts, odds, is_borrowed, ratios in zip(*columns, strict=True)
    ]


@dataclass(frozen=True)
class QuerySpectra:
    """One molecule's cleaned spectra. Cleaning may have left some without peaks."""

    number: int  # within its set
    spectra: Spectra
    conditions: Conditions
    hints: list[Hints]  # for each spectrum
    # None for a method that looks for no formula. Such a one weighs no adducts either: all its candidates compete.
    formulas: FoundFormulas | None = None

    def take(self, rows: Array) -> "QuerySpectra":
        hints = [self.hints[row] for row in rows]
        return replace(self, spectra=self.spectra.take(rows), conditions=self.conditions.take(rows), hints=hints)

    def labelled(self, adducts: Array) -> "QuerySpectra":
        """The spectra as if their file had stated these adducts. One whose adduct is "" is left out."""
        return replace(self, conditions=self.conditions._replace(adduct=adducts)).take(np.flatnonzero(adducts != ""))

    @property
    def usable(self) -> Array:
        """The rows of `spectra` that have peaks."""
        return np.flatnonzero(np.diff(self.spectra.offsets))

    def masses_da(self, adducts: list[str]) -> tuple[list[float], list[float]]:
        """Its neutral masses under the stated adducts, and under the others."""
        stated_da: list[float] = []
        others_da: list[float] = []
        spectra = zip(self.spectra.precursor_mz, self.spectra.polarity, self.conditions.adduct, strict=True)
        for precursor_mz, polarity, adduct in spectra:
            for neutral_da, is_stated, _ in masses_of_spectrum(precursor_mz, polarity, adduct, adducts):
                (stated_da if is_stated else others_da).append(neutral_da)
        return stated_da, others_da


class CleanedQueries:
    def __init__(self, queries: QuerySet, peaks: Peaks, formulas: pd.DataFrame | None = None) -> None:
        conditions = Conditions(*(queries.conditions[name].to_numpy() for name in Conditions._fields))
        self._all = QuerySpectra(0, queries.cleaned(peaks), conditions, hints_of(queries.spectra))
        self._formulas = None if formulas is None else FormulaTable(formulas)

    @property
    def has_formulas(self) -> bool:
        return self._formulas is not None

    def of(self, query: Query) -> QuerySpectra:
        formulas = self._formulas.of(query.molecule) if self._formulas else None
        return replace(self._all.take(query.rows), number=query.molecule % BLIND, formulas=formulas)
