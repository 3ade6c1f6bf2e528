"""Evidence that an analog's mass shift lies on the part where the candidate differs from it."""

from typing import ClassVar

import numpy as np

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns, Kind, first_of_each
from casmi_eval.evidence.kinds.shift_placement import place_shifts
from casmi_eval.fragments.ions import COMMON_MODES, ELEMENT_DA, needs_by_ion_type
from casmi_eval.search.masked import Hits
from casmi_eval.support.arrays import Array

_ANALOGS_PER_SPECTRUM = 8
_SPECTRA = 4


class Placement(Kind):
    """Place the analogs' mass shifts on each candidate."""

    columns: ClassVar[ColumnRoles] = {"placement_score": "score", "placement_best": "score"}
    uses_analogs = True

    def score(self, case: Case) -> Columns | None:
        hits = case.analogs
        if not len(hits.hit):
            return None
        agreements, similarities = [], []
        for row in hits.spectrum[first_of_each(hits.spectrum)][:_SPECTRA]:
            chosen = hits.take(np.flatnonzero(hits.spectrum == row)[:_ANALOGS_PER_SPECTRUM])
            agreements.append(self._agreement(case, row, chosen))
            similarities.append(chosen.similarity.astype(float))
        agreement, similarity = np.hstack(agreements), np.concatenate(similarities)
        return {
            "placement_score": (agreement * similarity**3).sum(1) / max(1e-9, (similarity**3).sum()),
            "placement_best": (agreement * similarity).max(1),
        }

    def _agreement(self, case: Case, row: int, hits: Hits) -> Array:
        """By candidate and hit, for one of the query's spectra."""
        query, tolerance_da = case.query, self.search.tolerance_da
        mz = query.spectra.peaks_of(row)[0].astype(float)
        analogs = case.library.peaks(hits.hit)
        in_place, shifted = [], []
        for number, shift_da in enumerate(hits.shift_da):
            gaps_da = mz[:, None] - analogs.peaks_of(number)[0]
            in_place.append((np.abs(gaps_da) <= tolerance_da).any(1))
            shifted.append((np.abs(gaps_da - shift_da) <= tolerance_da).any(1))
        (needs,) = needs_by_ion_type(
            query.spectra, np.array([row]), query.conditions.adduct, tolerance_da, COMMON_MODES
        )
        agreement = np.zeros((len(case.candidates), len(hits.hit)))
        place_shifts(
            case.candidates.descriptors.graphs,
            np.arange(len(case.candidates)),
            ELEMENT_DA,
            needs,
            case.library.descriptors(hits.structure).graphs,
            np.arange(len(hits.hit)),
            np.array(in_place),
            np.array(shifted),
            agreement,
        )
        return agreement
