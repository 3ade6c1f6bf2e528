"""Evidence that an analog's mass shift lies on the part where the candidate differs from it."""

from pathlib import Path

import numpy as np

from casmi_eval.ranking.evidence import Candidates, Columns, Hits, Pools, first_of_each
from casmi_eval.ranking.fragmenter import place_shifts
from casmi_eval.ranking.ions import COMMON_MODES, ELEMENT_DA, needs_by_ion_type
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.queries import Query
from casmi_eval.settings import WHOLE, Peaks, Shard

_ANALOGS_PER_SPECTRUM = 8
_SPECTRA = 4


def score_placement(
    out: Path,
    *,
    queries: Path,
    pool: Path,
    hits: Path,
    catalog: Path,
    index: Path,
    peaks: Peaks,
    tolerance_da: float,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    pools, library, all_hits = Pools(queries, pool, peaks, shard), Library(catalog, index), Hits(hits)

    def score(query: Query, candidates: Candidates) -> Columns:
        found = all_hits.of(query)
        agreements, similarities = [], []
        for spectrum in found["spectrum"][first_of_each(found["spectrum"])][:_SPECTRA]:
            chosen = np.flatnonzero(found["spectrum"] == spectrum)[:_ANALOGS_PER_SPECTRUM]
            row = query.rows[spectrum]
            mz = pools.spectra.peaks_of(row)[0].astype(float)
            gaps_da = [mz[:, None] - library.index.spectra.peaks_of(hit)[0] for hit in found["hit"][chosen]]
            in_place, shifted = (
                np.array(
                    [(np.abs(gap - shift) <= tolerance_da).any(1) for gap, shift in zip(gaps_da, shifts, strict=True)]
                )
                for shifts in (np.zeros(len(chosen)), found["shift_da"][chosen])
            )
            (needs,) = needs_by_ion_type(pools.spectra, np.array([row]), pools.adducts, tolerance_da, COMMON_MODES)
            agreement = np.zeros((len(candidates), len(chosen)))
            analogs = library.descriptor_of[found["structure"][chosen]]
            place_shifts(
                pools.descriptors.graphs,
                candidates.descriptor,
                ELEMENT_DA,
                needs,
                library.descriptors.graphs,
                analogs,
                in_place,
                shifted,
                agreement,
            )
            agreements.append(agreement)
            similarities.append(found["similarity"][chosen].astype(float))
        if not agreements:
            return {}
        agreement, similarity = np.hstack(agreements), np.concatenate(similarities)
        return {
            "placement_score": (agreement * similarity**3).sum(1) / max(1e-9, (similarity**3).sum()),
            "placement_best": (agreement * similarity).max(1),
        }

    pools.write(out, score, threads, "Placing mass shifts")
