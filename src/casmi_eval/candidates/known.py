"""Known structures: those near the masses that a molecule's spectra point to, and those with a matching spectrum.

A library spectrum matches at the query's precursor, whatever the query's adduct says.
"""

from collections.abc import Iterator

import numpy as np

from casmi_eval.candidates.source import Offers, Source
from casmi_eval.library.masses import MassWindows
from casmi_eval.queries.hypotheses import masses_to_search
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import FIXED_SEARCH, MaskedView


class ByMass(Source):
    def offer(self, query: QuerySpectra, view: MaskedView) -> Iterator[Offers]:
        stated_da, others_da = masses_to_search(query, self.request.pool)
        n_found = 0
        for offers in self._near(stated_da, view):
            n_found += len(offers.structures)
            yield offers
        when = self.request.pool.try_other_adducts
        if when == "always" or (when == "if_empty" and n_found == 0):
            yield from self._near(others_da, view)

    def _near(self, neutral_da: list[float], view: MaskedView) -> Iterator[Offers]:
        windows = MassWindows.around(neutral_da, max(self.request.pool.tolerances_ppm))
        # The library's come first, so that a molecule keeps them if the database has too many.
        yield Offers("library", view.library.listing(view.library.structures_within(windows)), by_mass=True)
        yield Offers("database", view.database.structures_within(windows), by_mass=True)


_LEAST_SIMILARITY = 0.7
_PRECURSOR_REACH_DA = 0.02
_PER_SPECTRUM = 10


class LibraryHits(Source):
    def offer(self, query: QuerySpectra, view: MaskedView) -> Iterator[Offers]:
        hits = view.library.search(query.spectra, FIXED_SEARCH, _PER_SPECTRUM, shifted=False, floor=_LEAST_SIMILARITY)
        at_precursor = np.abs(hits.shift_da) <= _PRECURSOR_REACH_DA
        yield Offers("library", view.library.listing(hits.structure[at_precursor]))
