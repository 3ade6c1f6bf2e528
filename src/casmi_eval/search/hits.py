"""Analog search: for each query spectrum, the best spectrum of the most similar library structures."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.library.library import Library
from casmi_eval.queries.failures import Failure, attempt, write_failures
from casmi_eval.queries.query_set import Query, QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.masked import Hits, MaskedLibrary
from casmi_eval.search.matches import HITS_FILE, match_table
from casmi_eval.search.rescore import Rescorer
from casmi_eval.settings import WHOLE, Peaks, Search, Shard
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.steps import Resources, step


def find_analogs(
    queries: QuerySet, cleaned: CleanedQueries, library: Library, search: Search, threads: int
) -> tuple[pd.DataFrame, list[Failure]]:
    rescore = Rescorer(search) if search.rescore else None
    found: dict[int, Hits] = {}

    def find(query: Query) -> None:
        view, spectra = MaskedLibrary.of(library, query), cleaned.of(query).spectra
        hits = view.search(spectra, search, search.top_analogs, shifted=True)
        if rescore:
            similarity = rescore(spectra, hits.spectrum, view.peaks(hits.hit), np.arange(len(hits.hit)))
            hits = hits._replace(similarity=similarity)
        found[query.molecule] = hits

    def attempted(query: Query) -> Failure | None:
        return attempt("analog search", query, lambda: find(query))

    outcomes = map_threads(attempted, list(queries), 1 if rescore else threads, "Searching")
    failures = [failure for failure in outcomes if failure]
    return match_table(found), failures


@step(
    "search",
    "Find the analogs of a shard of molecules.",
    "predict",
    Resources(per_library_mb=0.6, threads="quarter"),
    group="evidence",
)
def search_analogs(
    out: Path,
    *,
    queries: Path,
    catalog: Path,
    index: Path,
    peaks: Peaks,
    search: Search,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    molecules = QuerySet.load(queries, shard)
    cleaned = CleanedQueries(molecules, peaks)
    hits, failures = find_analogs(molecules, cleaned, Library(catalog, index), search, threads)
    hits.to_parquet(out / HITS_FILE)
    write_failures(out, failures)
