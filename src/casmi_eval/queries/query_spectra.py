"""All that a source of candidates or a kind of evidence is told of a query: no id, no label and no mask."""

from dataclasses import dataclass

import numpy as np

from casmi_eval.library.conditions import Conditions
from casmi_eval.library.masses import masses_of_spectrum
from casmi_eval.library.peaks import Spectra
from casmi_eval.queries.query_set import BLIND, Query, QuerySet
from casmi_eval.settings import Peaks
from casmi_eval.support.arrays import Array


@dataclass(frozen=True)
class QuerySpectra:
    """One molecule's cleaned spectra. Cleaning may have left some without peaks."""

    number: int  # within its set
    spectra: Spectra
    conditions: Conditions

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
    def __init__(self, queries: QuerySet, peaks: Peaks) -> None:
        self._spectra = queries.cleaned(peaks)
        self._conditions = Conditions(*(queries.conditions[name].to_numpy() for name in Conditions._fields))

    def of(self, query: Query) -> QuerySpectra:
        return QuerySpectra(query.molecule % BLIND, self._spectra.take(query.rows), self._conditions.take(query.rows))
