"""What a kind of evidence is. `docs/reference/using/extending.md` shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import ClassVar, NamedTuple

import numpy as np

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import Hits, MaskedLibrary
from casmi_eval.settings import Search
from casmi_eval.support.arrays import Array
from casmi_eval.support.steps import Record, Resources

Columns = Mapping[str, Array]
Model = Mapping[str, Array]


class Candidates:
    """One molecule's pool, without the names, ids and origins that could tell how a panel was made."""

    def __init__(self, smiles: Array, structure: Array, descriptors: Descriptors, rows: Array) -> None:
        self.smiles = smiles
        self.structure = structure  # each one's number in the library, or `NOT_IN_LIBRARY`
        self._descriptors, self._rows = descriptors, rows

    @cached_property
    def descriptors(self) -> Descriptors:
        return self._descriptors.take(self._rows)

    def __len__(self) -> int:
        return len(self.smiles)


@dataclass(frozen=True)
class Case:
    """All that a kind sees of one molecule. It has at least one candidate, and one spectrum with peaks."""

    query: QuerySpectra
    candidates: Candidates
    library: MaskedLibrary
    analogs: Hits  # best first; none unless the kind `uses_analogs`
    model: Model  # of a trained kind: one that never saw what the molecule hides


class WithReferences(NamedTuple):
    """Columns, and the matches with the candidates' own spectra that the report shows."""

    columns: Columns
    references: Hits


class Kind(ABC):
    columns: ClassVar[ColumnRoles]
    # Raise it when a column's meaning changes, and keep a class in `stored/` that gives the old features.
    feature_version: ClassVar[int] = 1
    search_keys: ClassVar[tuple[str, ...]] = ("tolerance_da",)  # Its `self.search` has the defaults for all others.
    uses_analogs: ClassVar[bool] = False
    resources: ClassVar[Resources] = Resources(per_library_mb=0.3, threads="quarter")

    def __init__(self, search: Search) -> None:
        self.search = search

    @property
    def is_thread_safe(self) -> bool:
        return True

    @abstractmethod
    def score(self, case: Case) -> Columns | WithReferences | None:
        """A value for each candidate in each column; None where there is nothing to go by."""


def kind_at(path: str) -> type[Kind]:
    kind: type[Kind] = resolve_name(path)
    return kind


class KindChoice(Record):
    """A kind of evidence, as one method uses it."""

    name: str
    path: str  # module:class
    search: Search


def open_kind(choice: KindChoice) -> Kind:
    return kind_at(choice.path)(choice.search)


def first_of_each(values: Array) -> Array:
    """Where each distinct value first occurs, in order."""
    return np.sort(np.unique(values, return_index=True)[1])
