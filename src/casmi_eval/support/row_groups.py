"""Group and sort a table's rows with NumPy. For the few rows of one molecule, pandas takes several times as long."""

from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.support.arrays import Array


def group_numbers(*columns: Any) -> Array:
    """From 0, in order of appearance. Rows share a number if they agree in all columns, as missing values do."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for values in columns:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(distinct) + codes)[0]
    return numbers


def any_in_group(holds: Array, numbers: Array) -> Array:
    """For each row, whether it holds of any row of its group."""
    return np.bincount(numbers, holds)[numbers] > 0


def in_order(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Sorted by these columns of numbers, with a new index. Ties keep their order."""
    order = np.lexsort([table[name].to_numpy() for name in reversed(names)])
    return table.take(order).reset_index(drop=True)
