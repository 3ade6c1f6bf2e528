"""Library structures with a spectrum like the query's at its precursor, whatever the query's adduct says."""

from collections.abc import Iterator

import numpy as np

from casmi_eval.candidates.source import Offers, Source
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import FIXED_SEARCH, MaskedView

_LEAST_SIMILARITY = 0.7
_PRECURSOR_REACH_DA = 0.02
_PER_SPECTRUM = 10


class LibraryHits(Source):
    def offer(self, query: QuerySpectra, view: MaskedView) -> Iterator[Offers]:
        hits = view.library.search(query.spectra, FIXED_SEARCH, _PER_SPECTRUM, shifted=False, floor=_LEAST_SIMILARITY)
        at_precursor = np.abs(hits.shift_da) <= _PRECURSOR_REACH_DA
        yield Offers("library", view.library.listing(hits.structure[at_precursor]))
