"""Fixed lists, which are their molecules' whole pools."""

from collections.abc import Iterator
from dataclasses import replace

from casmi_eval.candidates.lists import Lists
from casmi_eval.candidates.source import Offers, Request, Source
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import MaskedView


class Listed(Source):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._lists = Lists(request.lists, request.prior_column, request)

    @property
    def applies(self) -> bool:
        return bool(self.request.lists)

    def offer(self, query: QuerySpectra, view: MaskedView) -> Iterator[Offers]:
        for structures, priors, places in self._lists.of(query.number):
            yield Offers("listed", replace(structures, prior=priors), places=places)
