"""Analog search: for each query spectrum, the best spectrum of the most similar library structures."""

from pathlib import Path

import numpy as np

from casmi_eval.arrays import Array
from casmi_eval.parallel import map_threads
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.matches import MATCHES, write_matches
from casmi_eval.retrieval.queries import Query, QuerySet
from casmi_eval.retrieval.rescore import Rescorer
from casmi_eval.settings import WHOLE, Peaks, Search, Shard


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
    """Write `hits.parquet`."""
    library, molecules = Library(catalog, index), QuerySet.load(queries, shard)
    spectra = molecules.cleaned(peaks)
    rescore = Rescorer(search) if search.rescore else None

    def find(query: Query) -> tuple[Array, ...]:
        hits, scores = library.index.top_hits(
            spectra,
            query.rows,
            search,
            search.top_analogs,
            shifted=True,
            hidden=query.mask(library),
            groups=library.structure_of,
        )
        found = hits >= 0
        spectrum, hits, scores = np.nonzero(found)[0], hits[found], scores[found]
        if rescore:
            scores = rescore(spectra, query.rows[spectrum], library.index.spectra, hits)
        shift_da = spectra.precursor_mz[query.rows[spectrum]] - library.index.spectra.precursor_mz[hits]
        return np.full(len(hits), query.molecule), spectrum, hits, library.structure_of[hits], scores, shift_da

    found = list(map_threads(find, molecules, 1 if rescore else threads, "Searching"))
    write_matches(out / "hits.parquet", found, MATCHES | {"shift_da": "f8"})
