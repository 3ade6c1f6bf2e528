"""Tables of candidates: their columns, reductions over each molecule's rows, and where answers rank."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from casmi_eval.support.arrays import Array

_MOST_HYPOTHESES = 2**20


def column(table: pd.DataFrame, name: str, missing: float = 0.0) -> Array:
    """A column's values; `missing` where there is none, or the method has no such evidence."""
    if name not in table:
        return np.full(len(table), missing)
    values = table[name].to_numpy(float)
    return np.where(np.isnan(values), missing, values)


def with_columns(table: pd.DataFrame, columns: Mapping[str, Array]) -> pd.DataFrame:
    """Append columns, in place of any of their names. Unlike `assign`, it takes no longer for many than for one."""
    if replaced := [name for name in columns if name in table]:
        table = table.drop(columns=replaced)
    return pd.concat([table, pd.DataFrame(columns, table.index)], axis=1)


def hypothesis_keys(table: pd.DataFrame) -> Array:
    """A number for each molecule's hypothesis of its mass. The ranker compares candidates only within one."""
    return table["molecule"].to_numpy(np.int64) * _MOST_HYPOTHESES + column(table, "hypothesis").astype(np.int64)


class Groups:
    """Reductions over each molecule's rows, given back a value a row. The rows are sorted by molecule."""

    def __init__(self, molecule: Array) -> None:
        self.molecules, self.starts, self.owner, self.sizes = np.unique(
            molecule, return_index=True, return_inverse=True, return_counts=True
        )

    def max(self, values: Array) -> Array:
        return np.fmax.reduceat(values, self.starts)[self.owner]

    def sum(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)[self.owner]

    def z_scores(self, values: Array, least_spread: float = 1e-9) -> Array:
        """A NaN counts as its molecule's lowest value."""
        values = np.nan_to_num(np.where(np.isnan(values), -self.max(-values), values))
        centred = values - self.sum(values) / self.sizes[self.owner]
        return centred / np.sqrt(self.sum(centred**2) / self.sizes[self.owner] + least_spread**2)

    def order(self, *keys: Array) -> Array:
        """Each molecule's rows by the keys, highest first. Ties keep the rows' order, which is that of their hashes."""
        return np.lexsort((*(-key for key in reversed(keys)), self.owner))

    def ranks(self, order: Array, kept: Array) -> Array:
        """Each row's rank in `order` among the kept rows of its molecule; 0 for the others."""
        so_far = np.concatenate([[0], np.cumsum(kept[order])])
        ranks = np.zeros(len(order), np.int64)
        ranks[order] = so_far[1:] - so_far[self.starts][self.owner]
        return ranks * kept


def reciprocal(ranks: Array | pd.Series, k: int) -> Array:
    """0 for a rank that is past k, missing or 0."""
    values = pd.Series(ranks).to_numpy(float, na_value=0.0)
    return np.where((values >= 1) & (values <= k), 1 / values.clip(1), 0.0)


def answer_ranks(molecule: Array, ranks: Array, right: Array, molecules: pd.Index) -> pd.Series:
    """The rank of each molecule's first right candidate, NA if none is in its pool."""
    found = right & (ranks > 0)
    return pd.Series(ranks[found]).groupby(molecule[found]).min().reindex(molecules).astype("Int64")
