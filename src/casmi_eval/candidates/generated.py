"""Structures that no source has, made by editing known ones. `generation/` makes them."""

from collections.abc import Iterator

import numpy as np

from casmi_eval.candidates.generation.proposing import Proposer
from casmi_eval.candidates.source import Offers, Proposals, Request, Source
from casmi_eval.candidates.tables import PROPOSAL_FEATURES
from casmi_eval.library.structures import Structures
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import MaskedView


class Generated(Source):
    proposes = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        edits, settings = request.edits, request.generate
        self._proposer = Proposer(edits, settings, request.pool) if edits and settings else None

    @property
    def applies(self) -> bool:
        return self._proposer is not None and not self.request.lists

    def offer(self, query: QuerySpectra, view: MaskedView) -> Iterator[Offers]:
        assert self._proposer
        attempt = self._proposer.attempt(query, view)
        if attempt and len(attempt.rows):
            smiles, parents, edits = self._proposer.described(attempt)
            features = np.column_stack([attempt.features[name] for name in PROPOSAL_FEATURES])
            yield Offers(
                "generated", Structures.of(smiles), by_mass=True, proposals=Proposals(parents, edits, features)
            )
