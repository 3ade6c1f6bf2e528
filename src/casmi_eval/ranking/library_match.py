"""Evidence from a candidate's own reference spectra. They are found by their label, never by their precursor."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.arrays import Array
from casmi_eval.ranking.evidence import Candidates, Columns, Pools, first_of_each
from casmi_eval.retrieval.instruments import FAMILIES
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.matches import write_matches
from casmi_eval.retrieval.queries import Query
from casmi_eval.retrieval.rescore import Rescorer
from casmi_eval.retrieval.search import pair_similarities
from casmi_eval.settings import WHOLE, Peaks, Search, Shard

_UNIT_RESOLUTION = Search(similarity="entropy", tolerance_da=0.4)
_RESCORED_PER_CANDIDATE = 5
_KEPT_REFERENCES = 1000
_OF_BEST_MATCH = ("library_matched_peaks", "library_same_adduct", "library_same_instrument", "library_energy_gap_ev")


def _largest(values: Array, places: Array | tuple[Array, Array], shape: int | tuple[int, int]) -> Array:
    largest = np.zeros(shape)
    np.maximum.at(largest, places, values)
    return largest


def match_library(
    out: Path,
    *,
    queries: Path,
    pool: Path,
    catalog: Path,
    index: Path,
    peaks: Peaks,
    search: Search,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    """Besides the evidence, write `references.parquet`: each molecule's best reference spectra, in order."""
    pools, library = Pools(queries, pool, peaks, shard), Library(catalog, index)
    spectra, known = pools.spectra, library.index.spectra
    rescore = Rescorer(search) if search.rescore else None
    own = {name: pools.queries.conditions[name].to_numpy() for name in ("instrument", "energy_ev")}
    theirs = {name: library.spectra[name].to_numpy() for name in own}
    own["adduct"] = library.spectra["adduct"].cat.categories.get_indexer(pools.adducts)
    theirs["adduct"] = library.spectra["adduct"].cat.codes.to_numpy()
    references: dict[int, tuple[Array, ...]] = {}

    def score(query: Query, candidates: Candidates) -> Columns:
        size, usable = len(candidates), pools.usable_rows(query)
        labelled = np.flatnonzero(candidates.structure >= 0)
        labelled = labelled[np.argsort(candidates.structure[labelled])]
        visible = library.visible_spectra_of(candidates.structure[labelled], query.mask(library))
        owners = labelled[candidates.structure[labelled].searchsorted(library.structure_of[visible])]
        spectrum, place = np.nonzero(spectra.polarity[usable, None] == known.polarity[visible])
        rows, hits, owner = usable[spectrum], visible[place], owners[place]
        similarity, matched = pair_similarities(spectra, rows, known, hits, search)
        if rescore:
            best = pd.Series(similarity).groupby([spectrum, owner]).rank(method="first", ascending=False)
            chosen = (best <= _RESCORED_PER_CANDIDATE).to_numpy()
            similarity[~chosen], similarity[chosen] = 0, rescore(spectra, rows[chosen], known, hits[chosen])
        order = np.argsort(-similarity, kind="stable")
        kept = order[first_of_each(hits[order])][:_KEPT_REFERENCES]
        references[query.molecule] = (
            np.full(len(kept), query.molecule),
            rows[kept] - query.rows[0],
            hits[kept],
            library.structure_of[hits[kept]],
            similarity[kept],
        )

        same_adduct = own["adduct"][rows] == theirs["adduct"][hits]
        coarse = FAMILIES.index("unit resolution")
        precise = (theirs["instrument"][hits] != coarse) & (own["instrument"][rows] != coarse)
        energy_gap_ev = np.abs(own["energy_ev"][rows] - theirs["energy_ev"][hits])
        by_spectrum = _largest(similarity, (owner, spectrum), (size, len(usable)))
        comparable = _largest(np.ones(len(rows)), (owner, spectrum), (size, len(usable))).sum(1)
        columns = {
            "library_similarity": by_spectrum.max(1),
            "library_mean_similarity": by_spectrum.sum(1) / np.maximum(1, comparable),
            "library_coarse_similarity": _largest(
                pair_similarities(spectra, rows, known, hits, _UNIT_RESOLUTION)[0], owner, size
            ),
            "library_shifted_similarity": _largest(
                pair_similarities(spectra, rows, known, hits, search, shifted=True)[0], owner, size
            ),
            # How good a match could have been: a poor one counts against a candidate only if it had the chance.
            "library_comparability": _largest(2.0 + same_adduct + (same_adduct & precise), owner, size).clip(
                _largest(np.ones(len(owners)), owners, size)
            ),
        }
        best = order[first_of_each(owner[order])]
        details = (matched, same_adduct, own["instrument"][rows] == theirs["instrument"][hits], energy_gap_ev)
        for name, values in zip(_OF_BEST_MATCH, details, strict=True):
            columns[name] = np.full(size, np.nan)
            columns[name][owner[best]] = values[best]
        return columns

    pools.write(out, score, 1 if rescore else threads, "Matching the library")
    write_matches(out / "references.parquet", [references[molecule] for molecule in sorted(references)])
