"""Recall, conditional MRR and MRR along a swept setting, each with its paired change from the setting's first value."""

import json
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from casmi_eval.assessment.answer_groups import groups_of, with_answer_groups
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.comparison.fits import Fits
from casmi_eval.measures.fit_luck import FitValues, paired_test
from casmi_eval.measures.significance import Groups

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


def _shares(fits: Fits) -> dict[str, FitValues | None]:
    """By measure, a number for each fit and molecule whose mean is the measure, and whose spread is that measure's."""
    is_recalled = 1.0 - np.isnan(fits.column("rank"))
    reciprocal_ranks = fits.column("reciprocal_rank")
    conditional = None
    if is_recalled.any():  # A ratio of two means, made linear about its value.
        ratio = reciprocal_ranks.sum() / is_recalled.sum()
        conditional = fits.for_a_test(ratio + (reciprocal_ranks - ratio * is_recalled) / is_recalled.mean())
    return {"recall": fits.for_a_test(is_recalled), "conditional_mrr": conditional, "mrr": fits.reciprocal_ranks}


def _figure(own: FitValues | None, first: FitValues | None, groups: Groups, seed: int) -> Figure:
    if own is None or first is None:
        return {"value": None if own is None else float(own.means.mean()), "change": None, "change_interval": None}
    test = paired_test(own, first, seed, groups)
    interval = [0.0, 0.0] if own is first else np.clip(test.interval, -1, 1).tolist()
    return {"value": float(own.means.mean()), "change": test.delta, "change_interval": interval}


def series_of(
    points: Mapping[str, Mapping[str, Any]], fits: Mapping[str, Fits], identity: Identity, seed: int
) -> list[Series]:
    """`points` has each method's values by setting, and `fits` its molecules, the same in the same order for all."""
    groups = groups_of(with_answer_groups(next(iter(fits.values())).tables[0], identity))
    shares = {name: _shares(own) for name, own in fits.items()}
    found: dict[str, Series] = {}
    for setting in next(iter(points.values())):
        for name, values in points.items():
            others = {other: value for other, value in values.items() if other != setting}
            series = found.setdefault(json.dumps([setting, others]), Series(setting=setting, others=others, points=[]))
            first = series["points"][0]["method"] if series["points"] else name
            figures = {key: _figure(shares[name][key], shares[first][key], groups, seed) for key in MEASURES}
            series["points"].append({"method": name, "value": values[setting], "figures": figures})
    return [series for series in found.values() if len(series["points"]) > 1]
