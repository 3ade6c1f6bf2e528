"""The candidates that an outside model scored. They join a pool, but never a fixed list."""

from collections.abc import Iterator

from casmi_eval.candidates.lists import Lists
from casmi_eval.candidates.source import Offers, Request, Source
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import MaskedView


class OutsideScores(Source):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._lists = Lists([request.scores] if request.scores else [], "score", request)

    @property
    def applies(self) -> bool:
        return self.request.scores is not None

    def offer(self, query: QuerySpectra, view: MaskedView) -> Iterator[Offers]:
        for structures, scores, places in self._lists.of(query.number):
            yield Offers("outside", structures, joins=not self.request.lists, outside_score=scores, places=places)
