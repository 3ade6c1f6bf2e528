"""Untrained fragment evidence: how much of the spectra one or two broken bonds explain."""

from pathlib import Path

import numpy as np

from casmi_eval.ranking.evidence import Candidates, Columns, Pools
from casmi_eval.ranking.fragmenter import explained_shares
from casmi_eval.ranking.ions import ELEMENT_DA, PLAIN_MODES, needs_by_ion_type
from casmi_eval.retrieval.queries import Query
from casmi_eval.settings import WHOLE, Peaks, Shard


def score_fragments(
    out: Path, *, queries: Path, pool: Path, peaks: Peaks, tolerance_da: float, shard: Shard = WHOLE, threads: int = 1
) -> None:
    pools = Pools(queries, pool, peaks, shard)

    def score(query: Query, candidates: Candidates) -> Columns:
        shares = np.zeros((len(candidates), 2))
        for needs in needs_by_ion_type(
            pools.spectra, pools.usable_rows(query), pools.adducts, tolerance_da, PLAIN_MODES
        ):
            explained_shares(pools.descriptors.graphs, candidates.descriptor, ELEMENT_DA, needs, shares)
        # A peak that one cut explains counts twice.
        return {"fragment_score": shares.mean(1), "fragment_one_cut": shares[:, 0], "fragment_two_cuts": shares[:, 1]}

    pools.write(out, score, threads, "Fragmenting")
