"""Analog evidence: how like a candidate is to the structures of similar spectra."""

from pathlib import Path

import numpy as np

from casmi_eval.arrays import Array
from casmi_eval.chem.descriptors import tanimoto
from casmi_eval.ranking.evidence import Candidates, Columns, Hits, Pools, first_of_each
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.queries import Query
from casmi_eval.retrieval.search import pair_similarities
from casmi_eval.settings import WHOLE, Peaks, Search, Shard

_NEIGHBOURS = 100
_RIDGE = 1.0


def _regression_weights(library: Library, hits: Array, similarity: Array, search: Search) -> Array:
    """Kernel ridge regression on the hits alone, so that it obeys the query's mask and needs no training.

    Unlike a weighted mean, it does not count a family of near-identical hits many times over.
    """
    first, second = np.triu_indices(len(hits), 1)
    spectra = library.index.spectra.take(hits)
    gram = np.eye(len(hits)) * (1 + _RIDGE)
    shared = pair_similarities(spectra, first, spectra, second, search, shifted=True)[0]
    gram[first, second] = gram[second, first] = shared**2 * (spectra.polarity[first] == spectra.polarity[second])
    return np.linalg.solve(gram, similarity**2)


def score_analogs(
    out: Path,
    *,
    queries: Path,
    pool: Path,
    hits: Path,
    catalog: Path,
    index: Path,
    peaks: Peaks,
    search: Search,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    pools, library, all_hits = Pools(queries, pool, peaks, shard), Library(catalog, index), Hits(hits)

    def score(query: Query, candidates: Candidates) -> Columns:
        found = all_hits.of(query)
        if not len(found["hit"]):
            return {}
        polarity = library.index.spectra.polarity[found["hit"]]
        best = first_of_each(2 * found["structure"].astype(np.int64) + (polarity > 0))[:_NEIGHBOURS]
        structures, similarity = found["structure"][best], found["similarity"][best].astype(float)
        weights = _regression_weights(library, found["hit"][best], similarity, search)
        others = candidates.structure[:, None] != structures
        columns = {"analog_top_similarity": np.full(len(candidates), similarity[0])}
        for name, words in pools.descriptors.fingerprints.items():
            theirs = library.descriptors.fingerprints[name][library.descriptor_of[structures]]
            alike = tanimoto(words[candidates.descriptor], theirs)
            columns |= {
                f"analog_{name}_best": (alike * similarity**2).max(1),
                f"analog_{name}_best_other": (alike * others * similarity**2).max(1),
                f"analog_{name}_close": (alike**2 * others * similarity).max(1),
                f"analog_{name}_mean": (alike * similarity**4).sum(1) / max(1e-9, (similarity**4).sum()),
                f"analog_{name}_regression": (alike * weights).sum(1),
                f"analog_{name}_sharp_regression": (alike**2 * weights).sum(1),
            }
        return columns

    pools.write(out, score, threads, "Scoring analogs")
