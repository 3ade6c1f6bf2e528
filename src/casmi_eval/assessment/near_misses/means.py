"""From the near-miss columns to their means, and to the change between two runs."""

from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import count_answers, groups_of
from casmi_eval.assessment.near_misses.mces import INVALID
from casmi_eval.measures.significance import PairedTest

N_BEST = 10
POSITIONAL, DIFFERENT_SKELETON = "positional", "different_skeleton"


class Measure(NamedTuple):
    label: str
    layout: str  # for `format`
    largest: float = 1.0


# By column.
MEASURES = {
    "top_same_formula": Measure("Right formula", ".3f"),
    "top_same_scaffold": Measure("Right scaffold", ".3f"),
    "top_tanimoto": Measure("Tanimoto@1", ".3f"),
    "best_of_ten_tanimoto": Measure("Tanimoto@10", ".3f"),
    "top_mces": Measure("MCES@1", ".2f", INVALID.value),
    "best_of_ten_mces": Measure("MCES@10", ".2f", INVALID.value),
}


class IsomerLoss(TypedDict):
    kind: str
    n: int
    mrr_lost: float


class NearMisses(TypedDict):
    n: int
    means: dict[str, float]  # by column
    n_wrong: int
    means_where_wrong: dict[str, float]
    mces_statuses: dict[str, dict[str, int]]  # by column, then status
    isomer_failures: list[IsomerLoss]


class NearMissChange(TypedDict):
    measure: str
    n: int
    n_answers: int
    old: float
    new: float
    delta: float
    delta_interval: list[float]


def _values(molecules: pd.DataFrame, column: str) -> np.ndarray:
    return molecules[column].to_numpy(float, na_value=np.nan)


def _means(molecules: pd.DataFrame) -> dict[str, float]:
    known = [column for column in MEASURES if column in molecules and molecules[column].notna().any()]
    return {column: float(np.nanmean(_values(molecules, column))) for column in known}


def _isomer_failures(molecules: pd.DataFrame) -> list[IsomerLoss]:
    failures = molecules[molecules["category"] == "outranked_by_isomer"]
    is_positional = failures["isomer_kind"].isin([POSITIONAL])
    return [
        {"kind": kind, "n": len(rows), "mrr_lost": float((1 - rows["reciprocal_rank"]).sum()) / len(molecules)}
        for kind, rows in ((POSITIONAL, failures[is_positional]), (DIFFERENT_SKELETON, failures[~is_positional]))
        if len(rows)
    ]


def summarise_near_misses(molecules: pd.DataFrame) -> NearMisses | None:
    """None for a table without the columns."""
    if "top_tanimoto" not in molecules:
        return None
    measured = molecules[molecules["top_tanimoto"].notna()]
    wrong = measured[measured["reciprocal_rank"] != 1]
    statuses = {
        column: {str(status): int(n) for status, n in sorted(measured[f"{column}_status"].value_counts().items())}
        for column in MEASURES
        if f"{column}_status" in measured
    }
    return {
        "n": len(measured),
        "means": _means(measured),
        "n_wrong": len(wrong),
        "means_where_wrong": _means(wrong),
        "mces_statuses": statuses,
        "isomer_failures": _isomer_failures(molecules),
    }


def near_miss_changes(old: pd.DataFrame, new: pd.DataFrame, seed: int) -> list[NearMissChange]:
    """For each measure that both have, over the molecules whose first guess is wrong in both.

    The tables have the same molecules in the same order, and their answer groups.
    """
    both_miss = (_values(old, "reciprocal_rank") != 1) & (_values(new, "reciprocal_rank") != 1)
    rows: list[NearMissChange] = []
    for column in MEASURES:
        if column not in old or column not in new:
            continue
        before, after = _values(old, column), _values(new, column)
        known = both_miss & ~np.isnan(before) & ~np.isnan(after)
        if known.any():
            test = PairedTest(after - before, seed, groups_of(new), MEASURES[column].largest).among(known)
            rows.append(
                {
                    "measure": column,
                    "n": int(known.sum()),
                    "n_answers": count_answers(new[known]),
                    "old": float(before[known].mean()),
                    "new": float(after[known].mean()),
                    "delta": test.delta,
                    "delta_interval": test.interval,
                }
            )
    return rows


def bounds_in_words(near_misses: NearMisses) -> str:
    """How many distances are not exact; empty if all are."""
    parts = []
    for column, counts in near_misses["mces_statuses"].items():
        inexact = [f"{n} {status.replace('_', ' ')}" for status, n in counts.items() if status != "exact"]
        if inexact:
            parts.append(f"{MEASURES[column].label}: {', '.join(inexact)}")
    return "; ".join(parts)


def _in_words(means: dict[str, float]) -> str:
    return ", ".join(f"{MEASURES[name].label} {mean:{MEASURES[name].layout}}" for name, mean in means.items())


def format_near_misses(near_misses: NearMisses | None) -> list[str]:
    """Lines for the terminal: the misses alone, then all molecules."""
    if near_misses is None or not near_misses["means"]:
        return []
    lines, bounds = [], bounds_in_words(near_misses)
    if near_misses["n_wrong"]:
        lines.append(f"near misses: {_in_words(near_misses['means_where_wrong'])} (n = {near_misses['n_wrong']})")
    lines.append(f"hits and misses together: {_in_words(near_misses['means'])}" + (f" ({bounds})" if bounds else ""))
    return lines
