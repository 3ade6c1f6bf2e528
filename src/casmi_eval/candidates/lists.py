"""Candidates from files that give them by molecule: fixed lists, and the scores of an outside model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.candidates.source import Offers, Request, Source
from casmi_eval.io.rankings.candidates import read_candidates
from casmi_eval.io.schema import Skipped
from casmi_eval.library.skipped import place_name
from casmi_eval.library.structures import Structures
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import MaskedView
from casmi_eval.support import limits
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError


class CandidateList(NamedTuple):
    structures: Structures
    values: Array  # of the numeric column; NaN without one
    places: list[tuple[str, str]]


class Lists:
    def __init__(self, files: Sequence[Path], column: str | None, request: Request) -> None:
        self._column = column
        self._parts: defaultdict[int, list[tuple[Path, pd.DataFrame]]] = defaultdict(list)
        for path in files:
            columns = [column] if column else []
            tables = read_candidates(path, on_skip=request.on_skip, numeric_columns=columns, known_ids=request.numbers)
            for table in tables:
                for molecule_id, rows in table.to_pandas().groupby("molecule_id", sort=False, dropna=False):
                    self._add(path, molecule_id, rows, request)

    def _add(self, path: Path, molecule_id: str, rows: pd.DataFrame, request: Request) -> None:
        if molecule_id not in request.numbers:
            for place in rows["place"]:
                request.on_skip(Skipped(str(path), place_name(path, place), "molecule_id of no query", molecule_id))
            return
        parts = self._parts[request.numbers[molecule_id]]
        parts.append((path, rows))
        size = sum(len(part) for _, part in parts)
        if size > limits.MAX_CANDIDATES_PER_MOLECULE:
            raise InputError(
                f"molecule {molecule_id!r} has {size:,} candidates; "
                f"the limit is {limits.MAX_CANDIDATES_PER_MOLECULE:,}. Shorten its list in `candidates`."
            )

    def of(self, number: int) -> Iterator[CandidateList]:
        for path, rows in self._parts.get(number, ()):
            texts = {name: rows[name].to_numpy(object, na_value=None) for name in ("smiles", "name", "database_id")}
            values = rows[self._column].to_numpy(float) if self._column else np.full(len(rows), np.nan)
            places = [(str(path), place_name(path, place)) for place in rows["place"].tolist()]
            yield CandidateList(Structures.of(**texts), values, places)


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
