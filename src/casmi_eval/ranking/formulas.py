"""Formula evidence: how much of the spectra a candidate's formula explains, and how exactly."""

from pathlib import Path

import numpy as np

from casmi_eval.ranking.annotation import N_ELEMENTS, annotate
from casmi_eval.ranking.evidence import Candidates, Columns, Pools
from casmi_eval.ranking.ions import metal_shift_da
from casmi_eval.retrieval.queries import Query
from casmi_eval.settings import WHOLE, Peaks, Shard


def score_formulas(
    out: Path, *, queries: Path, pool: Path, peaks: Peaks, tolerance_da: float, shard: Shard = WHOLE, threads: int = 1
) -> None:
    pools = Pools(queries, pool, peaks, shard)

    def score(query: Query, candidates: Candidates) -> Columns:
        rows = pools.usable_rows(query)
        formulas, kind = np.unique(pools.descriptors.formulas[candidates.descriptor], axis=0, return_inverse=True)
        metals_da = np.array([metal_shift_da(adduct) for adduct in pools.adducts[rows]])
        _, errors_da = annotate(
            pools.spectra,
            np.tile(rows, len(formulas)),
            formulas.repeat(len(rows), 0),
            np.tile(metals_da, len(formulas)),
            tolerance_da,
        )
        errors_da, weight = errors_da.reshape(len(formulas), -1), pools.spectra.take(rows).weight / len(rows)
        exactness = np.nan_to_num(np.exp(-((3 * errors_da / tolerance_da) ** 2) / 2))
        return {
            "formula_score": (np.isfinite(errors_da) * weight).sum(1)[kind],
            "formula_exactness": (exactness * weight).sum(1)[kind],
            # A formula of many elements explains more by chance.
            "formula_freedom": np.log1p(formulas[:, 2:N_ELEMENTS]).sum(1)[kind],
        }

    pools.write(out, score, threads, "Annotating formulas")
