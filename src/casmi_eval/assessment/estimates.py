"""What panels predict, beside what the queries scored."""

from typing import Literal

import pandas as pd

from casmi_eval.assessment.findings import Estimate
from casmi_eval.measures.significance import bootstrap_interval, difference_interval


def _by_class(molecules: pd.DataFrame) -> dict[int | Literal["all"], pd.Series]:
    classes: dict[int | Literal["all"], pd.Series] = {
        int(str(number)): rows for number, rows in molecules.groupby("novelty_class")["reciprocal_rank"]
    }
    return {**classes, "all": molecules["reciprocal_rank"]}


def compare_estimates(sets: dict[str, pd.DataFrame], seed: int) -> list[Estimate]:
    """A row for each class of each set. A panel's row has its difference from the set named "queries"."""
    actual = _by_class(sets["queries"]) if "queries" in sets else {}
    rows = []
    for name, molecules in sets.items():
        for novelty_class, values in _by_class(molecules).items():
            low, high = bootstrap_interval(values.to_numpy(), seed=seed)
            row: Estimate = {
                "panel": name,
                "novelty_class": novelty_class,
                "n": len(values),
                "mrr": float(values.mean()),
                "low": low,
                "high": high,
            }
            if name != "queries" and novelty_class in actual:
                low, high = difference_interval(values.to_numpy(), actual[novelty_class].to_numpy(), seed=seed)
                difference = float(values.mean() - actual[novelty_class].mean())
                row |= {"difference": difference, "difference_low": low, "difference_high": high}
            rows.append(row)
    return rows
