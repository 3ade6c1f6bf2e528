"""Evidence from a candidate's own reference spectra. They are found by their label, never by their precursor."""

from typing import ClassVar

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import ColumnRoles, Comparability
from casmi_eval.evidence.kind import Case, Kind, WithReferences, first_of_each
from casmi_eval.library.conditions import FAMILIES
from casmi_eval.library.inverted_index import pair_similarities
from casmi_eval.library.structures import NOT_IN_LIBRARY
from casmi_eval.search.masked import Hits
from casmi_eval.search.rescore import Rescorer
from casmi_eval.settings import Search
from casmi_eval.support.arrays import Array

_UNIT_RESOLUTION = Search(similarity="entropy", tolerance_da=0.4)
_COARSE = FAMILIES.index("unit resolution")
_RESCORED_PER_CANDIDATE = 5
_KEPT_REFERENCES = 1000


def _largest(values: Array, places: Array | tuple[Array, Array], shape: int | tuple[int, int]) -> Array:
    largest = np.zeros(shape)
    np.maximum.at(largest, places, values)
    return largest


class _Pairs:
    """Each of the query's spectra with each of the candidates' references of its polarity."""

    def __init__(self, case: Case) -> None:
        structures, self.usable = case.candidates.structure, case.query.usable
        labelled = np.flatnonzero(structures != NOT_IN_LIBRARY)
        labelled = labelled[np.argsort(structures[labelled])]
        self.numbers = case.library.spectra_of(structures[labelled])
        self.structures = case.library.structure_of(self.numbers)
        self.owners = labelled[structures[labelled].searchsorted(self.structures)]
        self.query, self.references = case.query.spectra, case.library.peaks(self.numbers)
        # For each pair: its place among the usable spectra, its row of `query`, of `references`, and its candidate.
        self.spectrum, self.reference = np.nonzero(self.query.polarity[self.usable, None] == self.references.polarity)
        self.row, self.candidate = self.usable[self.spectrum], self.owners[self.reference]
        self.own = case.query.conditions.take(self.row)
        self.theirs = case.library.conditions(self.numbers).take(self.reference)

    def similarities(self, search: Search, *, shifted: bool = False) -> tuple[Array, Array]:
        return pair_similarities(self.query, self.row, self.references, self.reference, search, shifted=shifted)

    def hits(self, chosen: Array, similarity: Array) -> Hits:
        row, reference = self.row[chosen], self.reference[chosen]
        shift_da = self.query.precursor_mz[row] - self.references.precursor_mz[reference]
        return Hits(row, self.numbers[reference], self.structures[reference], similarity[chosen], shift_da)

    def comparability(self, n_candidates: int) -> Array:
        """Each candidate's `Comparability`."""
        same_adduct = self.own.adduct == self.theirs.adduct
        is_precise = (self.own.instrument != _COARSE) & (self.theirs.instrument != _COARSE)
        levels = np.full(len(self.candidate), float(Comparability.OTHER_ADDUCT))
        levels[same_adduct] = Comparability.SAME_ADDUCT
        levels[same_adduct & is_precise] = Comparability.SAME_ADDUCT_AND_PRECISE
        at_least = np.zeros(n_candidates)
        at_least[self.owners] = Comparability.OTHER_POLARITY
        return np.maximum(_largest(levels, self.candidate, n_candidates), at_least)


class LibraryMatch(Kind):
    """Match each candidate's reference spectra."""

    columns: ClassVar[ColumnRoles] = {
        "library_similarity": "score",
        "library_mean_similarity": "score",
        "library_coarse_similarity": "score",
        "library_shifted_similarity": "score",
        "library_comparability": "context",
        "library_matched_peaks": "context",
        "library_same_adduct": "context",
        "library_same_instrument": "context",
        "library_energy_gap_ev": "context",
    }
    feature_version = 2
    search_keys = ("similarity", "tolerance_da", "rescore", "rescore_options")

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self._rescore = Rescorer(search) if search.rescore else None

    @property
    def is_thread_safe(self) -> bool:
        return self._rescore is None

    def _rescored(self, pairs: _Pairs, similarity: Array) -> Array:
        if self._rescore is None:
            return similarity
        rank = pd.Series(similarity).groupby([pairs.spectrum, pairs.candidate]).rank(method="first", ascending=False)
        chosen = (rank <= _RESCORED_PER_CANDIDATE).to_numpy()
        rescored = np.zeros(len(similarity))
        rescored[chosen] = self._rescore(pairs.query, pairs.row[chosen], pairs.references, pairs.reference[chosen])
        return rescored

    def best_first(self, similarity: Array, of_each_pair: dict[str, Array]) -> Array:
        """Order the pairs. Of equally similar ones, as all are that share no peak, the most comparable comes first."""
        more_is_better = ("library_same_instrument", "library_same_adduct", "library_matched_peaks")
        ties = [-of_each_pair[name].astype(float) for name in more_is_better]
        return np.lexsort((of_each_pair["library_energy_gap_ev"], *ties, -similarity))

    def score(self, case: Case) -> WithReferences:
        pairs, size = _Pairs(case), len(case.candidates)
        similarity, matched_peaks = pairs.similarities(self.search)
        similarity = self._rescored(pairs, similarity)
        cells, shape = (pairs.candidate, pairs.spectrum), (size, len(pairs.usable))
        by_spectrum = _largest(similarity, cells, shape)
        n_comparable = _largest(np.ones(len(similarity)), cells, shape).sum(1)
        coarse, _ = pairs.similarities(_UNIT_RESOLUTION)
        shifted, _ = pairs.similarities(self.search, shifted=True)
        columns = {
            "library_similarity": by_spectrum.max(1),
            "library_mean_similarity": by_spectrum.sum(1) / np.maximum(1, n_comparable),
            "library_coarse_similarity": _largest(coarse, pairs.candidate, size),
            "library_shifted_similarity": _largest(shifted, pairs.candidate, size),
            "library_comparability": pairs.comparability(size),
        }
        of_each_pair = {
            "library_matched_peaks": matched_peaks,
            "library_same_adduct": pairs.own.adduct == pairs.theirs.adduct,
            "library_same_instrument": pairs.own.instrument == pairs.theirs.instrument,
            "library_energy_gap_ev": np.abs(pairs.own.energy_ev - pairs.theirs.energy_ev),
        }
        order = self.best_first(similarity, of_each_pair)
        best = order[first_of_each(pairs.candidate[order])]
        for name, values in of_each_pair.items():
            columns[name] = np.full(size, np.nan)
            columns[name][pairs.candidate[best]] = values[best]
        kept = order[first_of_each(pairs.reference[order])][:_KEPT_REFERENCES]
        return WithReferences(columns, pairs.hits(kept, similarity))
