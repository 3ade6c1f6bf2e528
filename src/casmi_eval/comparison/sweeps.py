"""Recall, conditional MRR and MRR along a swept setting, each with its paired change from the setting's first value."""

import json
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import groups_of, with_answer_groups
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.measures.significance import Groups, PairedTest
from casmi_eval.support.arrays import Array

MEASURES = {"recall": "Recall", "conditional_mrr": "Conditional MRR", "mrr": "MRR"}


class Figure(TypedDict):
    """None where no answer was recalled. The interval is of the change, at 95%."""

    value: float | None
    change: float | None
    change_interval: list[float] | None


class Point(TypedDict):
    method: str
    value: Any
    figures: dict[str, Figure]  # by measure


class Series(TypedDict):
    """The methods that differ in `setting` alone."""

    setting: str
    others: dict[str, Any]  # the values of the other swept settings
    points: list[Point]


def _shares(molecules: pd.DataFrame) -> dict[str, Array | None]:
    """By measure, a number for each molecule whose mean is the measure, and whose spread is that measure's."""
    is_recalled = molecules["rank"].notna().to_numpy(float)
    reciprocal_ranks = molecules["reciprocal_rank"].to_numpy(float)
    conditional = None
    if is_recalled.any():  # A ratio of two means, made linear about its value.
        ratio = reciprocal_ranks.sum() / is_recalled.sum()
        conditional = ratio + (reciprocal_ranks - ratio * is_recalled) / is_recalled.mean()
    return {"recall": is_recalled, "conditional_mrr": conditional, "mrr": reciprocal_ranks}


def _figure(own: Array | None, first: Array | None, groups: Groups, seed: int) -> Figure:
    if own is None or first is None:
        return {"value": None if own is None else float(own.mean()), "change": None, "change_interval": None}
    test = PairedTest(own - first, seed, groups)
    interval = [0.0, 0.0] if own is first else np.clip(test.interval, -1, 1).tolist()
    return {"value": float(own.mean()), "change": test.delta, "change_interval": interval}


def series_of(
    points: Mapping[str, Mapping[str, Any]], tables: Mapping[str, pd.DataFrame], identity: Identity, seed: int
) -> list[Series]:
    """`points` has each method's values by setting, and `tables` its molecules, the same in the same order for all."""
    groups = groups_of(with_answer_groups(next(iter(tables.values())), identity))
    shares = {name: _shares(table) for name, table in tables.items()}
    found: dict[str, Series] = {}
    for setting in next(iter(points.values())):
        for name, values in points.items():
            others = {other: value for other, value in values.items() if other != setting}
            series = found.setdefault(json.dumps([setting, others]), Series(setting=setting, others=others, points=[]))
            first = series["points"][0]["method"] if series["points"] else name
            figures = {key: _figure(shares[name][key], shares[first][key], groups, seed) for key in MEASURES}
            series["points"].append({"method": name, "value": values[setting], "figures": figures})
    return [series for series in found.values() if len(series["points"]) > 1]
