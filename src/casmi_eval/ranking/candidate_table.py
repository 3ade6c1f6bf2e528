"""The table of all candidates of a query set, with their evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from casmi_eval.candidates.tables import DATABASE_ROWS_FILE, POOL_COLUMNS, POOL_FILE
from casmi_eval.database.database import Priors
from casmi_eval.evidence.columns import OF_THE_POOL, ColumnRoles
from casmi_eval.evidence.tables import Evidence
from casmi_eval.queries.failures import Failure, read_failures
from casmi_eval.queries.query_set import BLIND, QuerySet
from casmi_eval.ranking.routing import is_generated
from casmi_eval.ranking.table import with_columns
from casmi_eval.support.row_groups import in_order

_NO_ROW = -1


@dataclass(frozen=True)
class Joined:
    """`table` is in order of molecule, hypothesis and structure hash. Evidence that a molecule lacks is NaN."""

    table: pd.DataFrame
    roles: ColumnRoles  # of its columns of evidence
    failures: list[Failure]


def _with_evidence(pool: pd.DataFrame, evidence: Mapping[str, Evidence], controlled: Sequence[int]) -> pd.DataFrame:
    """The pool's rows, and then those of its blind twins."""
    molecule = pool["molecule"].to_numpy()
    twins = np.flatnonzero(np.isin(molecule, controlled) & ~is_generated(pool))
    table = pool.take(np.concatenate([np.arange(len(pool)), twins])).reset_index(drop=True)
    table["molecule"] = np.concatenate([molecule, molecule[twins] + BLIND])
    if "formula_fit" in table:  # It comes from the molecule's own spectra.
        table.loc[len(pool) :, "formula_fit"] = np.nan
    twins_row = np.full(len(pool), _NO_ROW)
    twins_row[twins] = len(pool) + np.arange(len(twins))
    columns = {}
    for name in sorted(evidence):
        own = evidence[name].columns
        rows = np.where(own["blind"], twins_row[own["pool_row"]], own["pool_row"])
        is_used = rows != _NO_ROW
        for column in evidence[name].roles:
            columns[column] = np.full(len(table), np.nan, own[column].dtype)
            columns[column][rows[is_used]] = own[column][is_used]
    return with_columns(table, columns)


def join_shards(
    pools: Sequence[pd.DataFrame], evidence: Sequence[Mapping[str, Evidence]], controlled: Sequence[int] = ()
) -> Joined:
    """The pools of `controlled` molecules come once more, as those of their blind twins."""
    shards = [_with_evidence(pool, own, controlled) for pool, own in zip(pools, evidence, strict=True)]
    table = pd.concat([shard for shard in shards if len(shard)] or shards[:1])
    names = [*POOL_COLUMNS, *sorted(set(table.columns) - set(POOL_COLUMNS))]
    roles = dict(OF_THE_POOL)
    for kind in evidence[0].values():
        if repeated := sorted(set(roles) & set(kind.roles)):
            raise ValueError(f"two kinds of evidence declare the column {repeated[0]}")
        roles |= kind.roles
    failures = sorted({failure for own in evidence for kind in own.values() for failure in kind.failures})
    return Joined(in_order(table[names], "molecule", "hypothesis", "tiebreak"), roles, failures)


def _read_pool(folder: Path, priors: Path | None) -> pd.DataFrame:
    pool = pd.read_parquet(folder / POOL_FILE)
    return Priors(priors).of_pools(pool, pd.read_parquet(folder / DATABASE_ROWS_FILE)) if priors else pool


def join_evidence(
    pools: list[Path], evidence: dict[str, list[Path]], controlled: Sequence[int] = (), priors: Path | None = None
) -> Joined:
    by_shard = [
        {name: Evidence.load(folders[number]) for name, folders in evidence.items()} for number in range(len(pools))
    ]
    joined = join_shards([_read_pool(pool, priors) for pool in pools], by_shard, controlled)
    return Joined(joined.table, joined.roles, sorted([*read_failures(*pools), *joined.failures]))


SCORES = ("class1_score", "class2_score", "first_stage_score")
SCORED_FILE, RANKER_NOTE_FILE = "scored.parquet", "ranker.json"


def load_scored(folder: Path, queries: QuerySet, *, blind: bool = False) -> pd.DataFrame:
    """The molecules' candidates; if `blind`, as their controls scored them."""
    table = pq.read_table(folder / SCORED_FILE)
    wanted = queries.numbers + (BLIND if blind else 0)
    rows = table.filter(np.isin(table["molecule"].to_numpy(), wanted)).to_pandas()
    return rows.assign(molecule=rows["molecule"] % BLIND)
