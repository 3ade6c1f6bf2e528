"""The table of one kind of evidence for a set of pools."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.queries.failures import Failure, read_failures, write_failures
from casmi_eval.queries.query_set import BLIND, Query
from casmi_eval.support.arrays import Array

_TABLE_FILE, _ROLES_FILE = "evidence.parquet", "columns.json"


def pool_rows(molecules: Array, is_generated: Array, query: Query) -> Array:
    """A control has its molecule's pool, less what was generated: that was made to fit the molecule's own spectra."""
    number = query.molecule % BLIND
    rows = np.arange(*molecules.searchsorted([number, number + 1]))
    return rows[~is_generated[rows]] if query.molecule >= BLIND else rows


def row_keys(rows: Array, query: Query) -> dict[str, Array]:
    return {"pool_row": rows, "blind": np.full(len(rows), query.molecule >= BLIND)}


@dataclass(frozen=True)
class Evidence:
    """`columns` has `row_keys` and each of `roles`. A molecule without this evidence has no rows."""

    columns: dict[str, Array]
    roles: ColumnRoles
    failures: list[Failure]

    @classmethod
    def of(cls, parts: Collection[dict[str, Array]], roles: ColumnRoles, failures: list[Failure]) -> "Evidence":
        empty: dict[str, Array] = {"pool_row": np.zeros(0, np.int64), "blind": np.zeros(0, bool)}
        empty |= {name: np.zeros(0, np.float32) for name in roles}
        columns = {name: np.concatenate([part[name] for part in (empty, *parts) if part]) for name in empty}
        return cls(columns, roles, failures)

    @classmethod
    def load(cls, folder: Path) -> "Evidence":
        roles = json.loads((folder / _ROLES_FILE).read_bytes())
        table = pq.read_table(folder / _TABLE_FILE)
        columns = {name: table[name].to_numpy() for name in ("pool_row", "blind", *roles)}
        return cls(columns, roles, read_failures(folder))

    def save(self, folder: Path) -> None:
        pq.write_table(pa.table(self.columns), folder / _TABLE_FILE)
        (folder / _ROLES_FILE).write_text(json.dumps(dict(self.roles)), encoding="utf-8")
        write_failures(folder, self.failures)
