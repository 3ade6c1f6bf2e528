"""Tables of matches with library spectra, and the search for each query spectrum's analogs."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.library.library import Library
from casmi_eval.queries.failures import Failure, attempt_each, write_failures
from casmi_eval.queries.query_set import Query, QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.masked import Hits, MaskedLibrary
from casmi_eval.search.rescore import Rescorer
from casmi_eval.settings import WHOLE, Peaks, Search, Shard
from casmi_eval.support.steps import Resources, step

HITS_FILE, REFERENCES_FILE = "hits.parquet", "references.parquet"
# `spectrum` counts within the molecule, so that it holds under any sharding.
_TYPES = {"spectrum": "i4", "hit": "i4", "structure": "i4", "similarity": "f4", "shift_da": "f8"}


def match_table(by_molecule: Mapping[int, Hits]) -> pd.DataFrame:
    molecules = sorted(by_molecule)
    parts = [by_molecule[molecule] for molecule in molecules]
    columns = {
        name: np.concatenate([np.zeros(0), *(getattr(part, name) for part in parts)]).astype(kind)
        for name, kind in _TYPES.items()
    }
    return pd.DataFrame({"molecule": np.array(molecules, "i4").repeat([len(part.hit) for part in parts]), **columns})


class Matches:
    """A `match_table`, by molecule."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._molecule = table["molecule"].to_numpy(np.int64)  # Else each search would convert it all.
        self._hits = Hits(*(table[name].to_numpy() for name in Hits._fields))

    def of(self, molecule: int) -> Hits:
        """Return a molecule's matches, best first."""
        start, stop = self._molecule.searchsorted([molecule, molecule + 1])
        own = self._hits.take(np.arange(start, stop))
        return own.take(np.lexsort((own.structure, -own.similarity)))


def find_analogs(
    queries: QuerySet, cleaned: CleanedQueries, library: Library, search: Search, threads: int
) -> tuple[pd.DataFrame, list[Failure]]:
    rescore = Rescorer(search) if search.rescore else None

    def find(query: Query) -> Hits:
        view, spectra = MaskedLibrary.of(library, query), cleaned.of(query).spectra
        hits = view.search(spectra, search, search.top_analogs, shifted=True)
        if rescore:
            similarity = rescore(spectra, hits.spectrum, view.peaks(hits.hit), np.arange(len(hits.hit)))
            hits = hits._replace(similarity=similarity)
        return hits

    found, failures = attempt_each("analog search", queries, find, 1 if rescore else threads, "Searching")
    return match_table(found), failures


@step("search", Resources(per_library_mb=0.6, threads="quarter"))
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
