"""What every kind of evidence shares: it scores each molecule's pool, and writes a table of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.arrays import Array
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.parallel import map_threads
from casmi_eval.retrieval.queries import BLIND, Query, QuerySet
from casmi_eval.settings import Peaks, Shard

Columns = Mapping[str, Array]


@dataclass(frozen=True)
class Candidates:
    """One molecule's pool: each candidate's row of `Descriptors`, and its structure in the library or -1."""

    descriptor: Array
    structure: Array

    def __len__(self) -> int:
        return len(self.descriptor)


def pool_rows(molecules: Array, query: Query) -> Array:
    return np.arange(*molecules.searchsorted(query.molecule % BLIND + np.arange(2)))


def row_keys(rows: Array, query: Query) -> dict[str, Array]:
    return {"pool_row": rows, "blind": np.full(len(rows), query.molecule >= BLIND)}


def write_evidence(out: Path, parts: list[Columns]) -> None:
    parts = parts or [{"pool_row": np.zeros(0, np.int64), "blind": np.zeros(0, bool)}]
    table = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    table.to_parquet(out / "evidence.parquet")


class Pools:
    """A query set with its cleaned spectra and its candidates."""

    def __init__(self, queries: Path, pool: Path, peaks: Peaks, shard: Shard) -> None:
        self.queries = QuerySet.load(queries, shard)
        self.spectra = self.queries.cleaned(peaks)
        self.adducts = self.queries.conditions["adduct"].to_numpy()
        self.descriptors = Descriptors(pool / "descriptors")
        table = pd.read_parquet(pool / "pool.parquet", columns=["molecule", "descriptor", "structure"])
        self._molecule, self._descriptor, self._structure = (np.array(table[name], np.int64) for name in table)

    def usable_rows(self, query: Query) -> Array:
        """The molecule's spectra that have peaks."""
        return query.rows[self.spectra.offsets[query.rows + 1] > self.spectra.offsets[query.rows]]

    def write(self, out: Path, score: Callable[[Query, Candidates], Columns], threads: int, label: str) -> None:
        """A molecule that `score` gives no columns for has no rows."""

        def one(query: Query) -> Columns:
            rows = pool_rows(self._molecule, query)
            if not len(rows) or not len(self.usable_rows(query)):
                return {}
            columns = score(query, Candidates(self._descriptor[rows], self._structure[rows]))
            return (
                row_keys(rows, query) | {name: columns[name].astype(np.float32) for name in columns} if columns else {}
            )

        write_evidence(out, [part for part in map_threads(one, list(self.queries), threads, label) if part])


class Hits:
    """The analog hits of a query set."""

    def __init__(self, folder: Path) -> None:
        table = pd.read_parquet(folder / "hits.parquet")
        self._columns = {name: table[name].to_numpy() for name in table}

    def of(self, query: Query) -> Columns:
        """The molecule's hits, best first."""
        start, stop = self._columns["molecule"].searchsorted([query.molecule, query.molecule + 1])
        own = {name: values[start:stop] for name, values in self._columns.items()}
        order = np.lexsort((own["structure"], -own["similarity"]))
        return {name: values[order] for name, values in own.items()}


def first_of_each(values: Array) -> Array:
    """Where each distinct value first occurs, in order."""
    return np.sort(np.unique(values, return_index=True)[1])
