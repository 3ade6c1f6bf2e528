"""The library and the database as one query, or one fold's model, may see them.

Sources of candidates and kinds of evidence get nothing else, so none of them has to remember a mask. Every method here
either leaves out what is hidden or refuses to give it, and returns a copy.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.database.database import Database, RowMask, Sketched
from casmi_eval.library.conditions import Conditions
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.library.masses import MassWindows
from casmi_eval.library.peaks import Spectra
from casmi_eval.library.structures import NOT_IN_LIBRARY, Structures
from casmi_eval.queries.failures import TooManyCandidatesError
from casmi_eval.queries.query_set import Query
from casmi_eval.settings import Search
from casmi_eval.support import limits
from casmi_eval.support.arrays import Array

# For what must be the same under every method's settings: pools, panels and copies.
FIXED_SEARCH = Search(similarity="entropy", tolerance_da=0.01)


class SourceFolders(LibraryFolders):
    """The library and the database, before any mask."""

    database: list[Path]

    def open_database(self) -> Database:
        return Database(self.database)


class HiddenError(LookupError):
    """A spectrum or structure was asked for by a number that this view does not have."""


class Hits(NamedTuple):
    """Matches of a molecule's spectra with the library's."""

    spectrum: Array  # the row among the molecule's own spectra
    hit: Array  # the library spectrum's number
    structure: Array
    similarity: Array
    shift_da: Array  # the query's precursor less the hit's

    def take(self, rows: Array) -> "Hits":
        return Hits(*(column[rows] for column in self))


def _flags(size: int, numbers: Array) -> Array:
    flags = np.zeros(size, bool)
    flags[numbers] = True
    return flags


def _checked(numbers: Array, is_hidden: Array) -> Array:
    numbers = np.asarray(numbers, np.int64)
    if (numbers < 0).any() or is_hidden[numbers].any():
        raise HiddenError("this view of the library has no such number; take numbers from its own methods")
    return numbers


class MaskedLibrary:
    """Spectra and structures go by their numbers in the whole library. A hidden structure's spectra are hidden too."""

    def __init__(self, library: Library, hidden_spectra: Array, hidden_structures: Array) -> None:
        self._library = library
        self._hidden = np.concatenate([hidden_spectra, library.spectra_of(hidden_structures)])
        self._spectrum_is_hidden = _flags(library.index.n_spectra, self._hidden)
        self._structure_is_hidden = _flags(len(library.structures), hidden_structures)

    @classmethod
    def of(cls, library: Library, query: Query) -> "MaskedLibrary":
        return cls(library, query.hidden_spectra, query.unseen_structures)

    def structures(self) -> Array:
        return np.flatnonzero(~self._structure_is_hidden)

    def known(self, structures: Array) -> Array:
        """The same numbers, with `NOT_IN_LIBRARY` for those that this view lacks."""
        return np.where(self._structure_is_hidden[structures], NOT_IN_LIBRARY, structures)

    def structures_within(self, windows: MassWindows) -> Array:
        found = self._library.structures_within(windows)
        return found[~self._structure_is_hidden[found]]

    def listing(self, structures: Array) -> Structures:
        return self._library.listing(_checked(structures, self._structure_is_hidden))

    def descriptors(self, structures: Array) -> Descriptors:
        rows = self._library.descriptor_of[_checked(structures, self._structure_is_hidden)]
        return self._library.descriptors.take(rows)

    def fingerprints(self, structures: Array) -> dict[str, Array]:
        """Return the structures' fingerprints, without the cost of the graphs that `descriptors` has."""
        rows = self._library.descriptor_of[_checked(structures, self._structure_is_hidden)]
        return {name: words[rows] for name, words in self._library.descriptors.fingerprints.items()}

    def spectra_of(self, structures: Array) -> Array:
        """Return the structures' visible spectra that have peaks, each structure's together."""
        found = self._library.spectra_of(_checked(structures, self._structure_is_hidden))
        has_peaks = self._library.index.n_peaks[found] > 0
        return found[has_peaks & ~self._spectrum_is_hidden[found]]

    def spectra_near(self, precursor_mz: float, tolerance_da: float) -> Array:
        """Return the visible spectra that have peaks, and a precursor this near."""
        index = self._library.index
        is_near = np.abs(index.spectra.precursor_mz - precursor_mz) <= tolerance_da
        return np.flatnonzero(is_near & (index.n_peaks > 0) & ~self._spectrum_is_hidden)

    def visible(self, spectra: Array) -> Array:
        """Return the same numbers, or raise an error if one is hidden."""
        return _checked(spectra, self._spectrum_is_hidden)

    def structure_of(self, spectra: Array) -> Array:
        return self._library.structure_of[self.visible(spectra)]

    def peaks(self, spectra: Array) -> Spectra:
        return self._library.index.spectra.take(self.visible(spectra))

    def conditions(self, spectra: Array) -> Conditions:
        return self._library.conditions_of(self.visible(spectra))

    def search(self, spectra: Spectra, search: Search, top: int, *, shifted: bool, floor: float = 0.0) -> Hits:
        """For each of `spectra`, the best spectrum of each of its `top` best structures, best first."""
        library = self._library
        rows = np.arange(len(spectra.polarity))
        hits, scores = library.index.top_hits(
            spectra, rows, search, top, shifted=shifted, hidden=self._hidden, groups=library.structure_of, floor=floor
        )
        is_found = hits >= 0
        spectrum, hit = np.nonzero(is_found)[0], hits[is_found]
        shift_da = spectra.precursor_mz[spectrum] - library.index.spectra.precursor_mz[hit]
        return Hits(spectrum, hit, library.structure_of[hit], scores[is_found], shift_da)


class MaskedDatabase:
    def __init__(self, database: Database, mask: RowMask) -> None:
        self._database, self._mask = database, mask

    def structures_within(self, windows: MassWindows) -> Structures:
        largest = self._database.count(windows.low_da, windows.high_da).max(initial=0)
        if largest > limits.MAX_CANDIDATES_PER_MOLECULE:
            raise TooManyCandidatesError(
                f"it has {largest:,} candidates; the limit is {limits.MAX_CANDIDATES_PER_MOLECULE:,}. "
                "Narrow pool.tolerances_ppm, or use a smaller database."
            )
        return self._database.structures_within(windows, self._mask)

    def sketches_within(self, low_da: Array, high_da: Array, most: int, *, by_row: bool = False) -> Sketched:
        return self._database.sketches_within(low_da, high_da, most, self._mask, by_row=by_row)

    def parents_at(self, found: Sketched) -> Array:
        return self._database.parents_at(found, self._mask)


@dataclass(frozen=True)
class MaskedView:
    library: MaskedLibrary
    database: MaskedDatabase

    @classmethod
    def of(cls, library: Library, database: Database, query: Query) -> "MaskedView":
        return cls(
            MaskedLibrary.of(library, query),
            MaskedDatabase(database, RowMask(query.hidden_rows, query.withheld_like, query.withheld_from)),
        )
