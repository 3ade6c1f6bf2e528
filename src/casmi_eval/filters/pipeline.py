"""Run matchms filters on tables of spectra, and note what each did to each spectrum."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from casmi_eval.filters import conversion
from casmi_eval.filters.conversion import Metadata, Row
from casmi_eval.filters.counts import TALLIED
from casmi_eval.filters.functions import LIBRARY_ONLY, NEED_THE_STRUCTURE, function_of, quietly
from casmi_eval.io.schema import FILTER_FAILED, Note
from casmi_eval.settings import Filter
from casmi_eval.support.arrays import Array
from casmi_eval.support.parallel import map_processes

_SEEN, _CHANGED, _CHANGED_PEAKS, _DROPPED, _FAILED = range(len(TALLIED))
_SPECTRA_AT_ONCE = 500
_PEAKS = ("mzs", "intensities")
_CHANGEABLE = (*_PEAKS, "precursor_mz", "adduct", "polarity")
_RELABELLED = "it gave the spectrum another structure, and a spectrum cannot change its structure here"


class Filtered(NamedTuple):
    """`table` has all the rows that were given, and a dropped one has no peaks."""

    table: pa.Table
    dropped_by: list[str | None]  # for each row, a filter's name
    notes: list[tuple[int, Note]]  # of the rows that were dropped, or on which a filter failed
    tally: Array


class _State(NamedTuple):
    """A copy of all that a matchms spectrum holds."""

    mz: Array
    intensities: Array
    metadata: Metadata

    @classmethod
    def of(cls, spectrum: Any) -> "_State":
        peaks = spectrum.peaks
        return cls(peaks.mz, peaks.intensities, spectrum.metadata_dict())

    def as_spectrum(self) -> Any:
        from matchms import Spectrum

        return Spectrum(self.mz, self.intensities, self.metadata, metadata_harmonization=False)

    def has_peaks_of(self, other: "_State") -> bool:
        return np.array_equal(self.mz, other.mz) and np.array_equal(self.intensities, other.intensities)

    def has_metadata_of(self, other: "_State") -> bool:
        keys = self.metadata.keys() | other.metadata.keys()
        return all(_is_same(self.metadata.get(key), other.metadata.get(key)) for key in keys)


def _is_same(first: object, second: object) -> bool:
    """A fingerprint is an array, and an empty entry is as good as none."""
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(np.asarray(first), np.asarray(second))
    return first == second or (first in (None, "") and second in (None, ""))


class _Run:
    """The filters at work on one table."""

    def __init__(self, filters: Sequence[Filter], *, is_library: bool) -> None:
        names = {chosen.name for chosen in filters}
        self._is_library = is_library
        self._needs_structure = not names.isdisjoint(NEED_THE_STRUCTURE)
        self._needs_parent_mass = "add_parent_mass" not in names
        self._steps: list[tuple[int, str, Callable[[Any], Any]]] = [
            (number, chosen.name, function_of(chosen))
            for number, chosen in enumerate(filters)
            if is_library or chosen.name not in LIBRARY_ONLY
        ]
        self.tally = empty_tally(filters)
        self.notes: list[tuple[int, Note]] = []

    def _first_state(self, row: Row) -> _State:
        metadata = conversion.measured_metadata(row)
        if self._needs_parent_mass:
            metadata |= conversion.parent_mass(row)
        if self._is_library and row["name"]:
            metadata["compound_name"] = row["name"]
        if self._is_library and self._needs_structure:
            metadata |= conversion.structure_metadata(row["smiles"])
        mz, intensities = (np.array(row[name], float) for name in _PEAKS)
        order = mz.argsort(kind="stable")
        return _State(mz[order], intensities[order], metadata)

    def _drop(self, place: int, row: Row, number: int, note: Note) -> None:
        self.tally[number, _DROPPED] += 1
        self.notes.append((place, note))
        row.update(mzs=[], intensities=[])

    def filter_row(self, place: int, row: Row) -> str | None:
        """Change `row` in place, and name the filter that dropped it, if one did."""
        state = self._first_state(row)
        spectrum = state.as_spectrum()
        for number, name, function in self._steps:
            self.tally[number, _SEEN] += 1
            try:
                spectrum = function(spectrum)
                after = state if spectrum is None else _State.of(spectrum)
                columns = conversion.changed_columns(state.metadata, after.metadata)
            except (OSError, ImportError, MemoryError):  # No spectrum is to blame for these.
                raise
            except Exception as error:
                self.tally[number, _FAILED] += 1
                self.notes.append((place, Note(FILTER_FAILED, f"{name}: {type(error).__name__}: {error}")))
                spectrum = state.as_spectrum()
                continue
            # Masks and folds go by structure, so under a new one the spectrum would escape them.
            if spectrum is None or conversion.is_relabelled(state.metadata, after.metadata):
                detail = "" if spectrum is None else _RELABELLED
                self._drop(place, row, number, Note(f"dropped by the filter {name}", detail))
                return name
            has_new_peaks = not after.has_peaks_of(state)
            if has_new_peaks:
                columns |= {"mzs": after.mz, "intensities": after.intensities}
            self.tally[number, _CHANGED_PEAKS] += has_new_peaks
            self.tally[number, _CHANGED] += has_new_peaks or not after.has_metadata_of(state)
            row.update(columns)
            state = after
        return None


def empty_tally(filters: Sequence[Filter]) -> Array:
    return np.zeros((len(filters), len(TALLIED)), np.int64)


def _filter_table(table: pa.Table, filters: Sequence[Filter], *, is_library: bool) -> Filtered:
    run, rows = _Run(filters, is_library=is_library), table.to_pylist()
    with quietly():
        dropped_by = [run.filter_row(place, row) for place, row in enumerate(rows)]
    for name in _CHANGEABLE:
        field = table.schema.field(name)
        table = table.set_column(
            table.column_names.index(name), field, pa.array([row[name] for row in rows], field.type)
        )
    return Filtered(table, dropped_by, run.notes, run.tally)


def _pieces(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        for start in range(0, len(table), _SPECTRA_AT_ONCE):
            # A mere slice would take its whole table to the worker.
            yield table.take(np.arange(start, min(len(table), start + _SPECTRA_AT_ONCE)))


def filter_tables(
    tables: Iterable[pa.Table], filters: Sequence[Filter], threads: int, *, is_library: bool
) -> Iterator[Filtered]:
    """Stream tables of `schema.SPECTRA` through the filters, in order and in pieces. Further columns are kept."""
    function_of(filters[0])  # Forked workers then need not each import matchms.
    work = partial(_filter_table, filters=filters, is_library=is_library)
    return map_processes(work, _pieces(tables), threads, "Filtering spectra")
