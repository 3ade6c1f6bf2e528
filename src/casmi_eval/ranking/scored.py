"""Read what `scoring.score_candidates` wrote."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from casmi_eval.queries.query_set import BLIND, QuerySet

SCORED_FILE, RANKER_NOTE_FILE = "scored.parquet", "ranker.json"


def load_scored(folder: Path, queries: QuerySet, *, blind: bool = False) -> pd.DataFrame:
    """The molecules' candidates; if `blind`, as their controls scored them."""
    table = pq.read_table(folder / SCORED_FILE)
    wanted = queries.numbers + (BLIND if blind else 0)
    rows = table.filter(np.isin(table["molecule"].to_numpy(), wanted)).to_pandas()
    return rows.assign(molecule=rows["molecule"] % BLIND)
