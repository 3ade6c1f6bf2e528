"""Filter a set of queries: the user's, or a panel. A molecule that loses all its spectra stays in the set."""

import csv
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from casmi_eval.filters.counts import FilterCount, Role, counts_of, write_counts
from casmi_eval.filters.pipeline import empty_tally, filter_tables
from casmi_eval.io.schema import Skipped
from casmi_eval.library.folds import Folds
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.library.skipped import SKIPPED_FILE, skip_log
from casmi_eval.queries.query_files import Origin, read_origins
from casmi_eval.queries.query_set import NO_MODEL, Query, QuerySet
from casmi_eval.search.copies import find_repeats
from casmi_eval.settings import Filter, Peaks
from casmi_eval.support.arrays import Array
from casmi_eval.support.formats import MANIFEST
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.steps import Resources, step


class FilteredQueries(NamedTuple):
    queries: QuerySet
    skipped: list[Skipped]
    counts: list[FilterCount]


def filter_set(
    queries: QuerySet, origins: Sequence[Origin], filters: Sequence[Filter], role: Role, threads: int
) -> FilteredQueries:
    """`origins` has one for each of the set's spectra."""
    kept, skipped, tally, start = [queries.spectra[:0]], [], empty_tally(filters), 0
    for piece in filter_tables([queries.spectra], filters, threads, is_library=False):
        kept.append(piece.table.filter(pa.array([name is None for name in piece.dropped_by])))
        ids = piece.table["molecule_id"].to_pylist()
        skipped += [Skipped(*origins[start + row], *note, ids[row]) for row, note in piece.notes]
        tally += piece.tally
        start += len(piece.table)
    filtered = QuerySet(queries.molecules, pa.concat_tables(kept))
    return FilteredQueries(filtered, skipped, counts_of(filters, role, tally))


def _save(out: Path, source: Path, filtered: FilteredQueries, role: Role) -> None:
    """The other files stay as they are. With its digest unchanged, the set can be diffed with the unfiltered one."""
    shutil.copytree(source, out, ignore=shutil.ignore_patterns(MANIFEST), dirs_exist_ok=True)
    filtered.queries.save(out)
    write_counts(out, filtered.counts)
    with skip_log(out, role) as on_skip:
        if (source / SKIPPED_FILE).exists():
            with (source / SKIPPED_FILE).open(encoding="utf-8", newline="") as file:
                for row in csv.DictReader(file):
                    on_skip(Skipped._make(row[name] for name in Skipped._fields))
        for record in filtered.skipped:
            on_skip(record)


@step("filter_queries", Resources(1500, threads="all"))
def filter_queries(out: Path, *, queries: Path, filters: list[Filter], matchms_version: str, threads: int = 1) -> None:
    """`matchms_version` is taken only so that another release filters again."""
    filtered = filter_set(QuerySet.load(queries), read_origins(queries), filters, "queries", threads)
    _save(out, queries, filtered, "queries")


class FilteredLibrary(LibraryFolders):
    """The library as the method has it, and the cleaning that it has had."""

    folds: Path
    peaks: Peaks


def _hiding_repeats(panel: QuerySet, library: Library, folds: Folds, peaks: Peaks, threads: int) -> QuerySet:
    """Widen the masks by the copies that only filtering shows.

    A library may hold a query's own measurement again as someone has filtered it, too changed for the panel to know.
    """
    spectra = panel.cleaned(peaks)

    def repeats_of(query: Query) -> Array:
        mask = query.mask(library)
        found = [find_repeats(library.index, spectra, row, mask) for row in query.rows]
        return np.concatenate([np.zeros(0, np.int64), *found])

    molecules = panel.molecules.to_pylist()
    for molecule, repeats in zip(molecules, map_threads(repeats_of, panel, threads, "Looking for copies"), strict=True):
        if len(repeats):
            molecule["hidden_spectra"] = sorted({*molecule["hidden_spectra"], *repeats.tolist()})
            if folds.seen_by(molecule["model"], repeats).any():
                molecule["model"] = NO_MODEL
    return QuerySet.of(molecules, panel.spectra)


def _filter_part(part: QuerySet, filters: Sequence[Filter], threads: int) -> FilteredQueries:
    origins = [Origin("panel", f"spectrum {name}") for name in part.spectra["spectrum_id"].to_pylist()]
    return filter_set(part, origins, filters, "panel", threads)


@step("filter_panel", Resources(1500, per_library_mb=0.6, threads="all"))
def filter_panel(
    out: Path, *, panel: Path, sources: FilteredLibrary, filters: list[Filter], matchms_version: str, threads: int = 1
) -> None:
    """All of the panels are filtered, but only the reported one's spectra are counted and listed."""
    whole, library = QuerySet.load(panel), sources.open_library()
    is_reported = np.isin(whole.numbers, whole.for_purpose("report").numbers)
    reported, others = (_filter_part(whole.where(chosen), filters, threads) for chosen in (is_reported, ~is_reported))
    filtered = QuerySet(whole.molecules, pa.concat_tables([reported.queries.spectra, others.queries.spectra]))
    masked = _hiding_repeats(filtered, library, Folds(sources.folds, library), sources.peaks, threads)
    _save(out, panel, reported._replace(queries=masked), "panel")
