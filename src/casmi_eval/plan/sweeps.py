"""A `sweep` stands for a method for each value of a setting, or for each combination of several settings' values."""

import json
import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from casmi_eval.support.errors import InputError

_MOST_METHODS = 200
_LONGEST_WORD = 24
Points = dict[str, dict[str, Any]]  # by the name of each method that a sweep makes, its values by setting


def _check(sweep: object, place: str) -> Mapping[str, list[Any]]:
    example = "such as `search.tolerance_da: [0.005, 0.01]`"
    if not isinstance(sweep, Mapping) or not all(isinstance(setting, str) for setting in sweep):
        raise InputError(f"`{place}` is {sweep!r}. Give it settings, each with a list of values, {example}.")
    for setting, values in sweep.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"`{place}` needs a list of values for `{setting}`, {example}.")
        if setting.split(".")[0] == "sweep":
            raise InputError(f"`{place}` cannot sweep `sweep` itself. List all its settings side by side.")
        if len({json.dumps(value, sort_keys=True, default=str) for value in values}) < len(values):
            raise InputError(f"`{place}` has a value twice for `{setting}`. Remove one.")
    if (n_methods := math.prod(map(len, sweep.values()))) > _MOST_METHODS:
        raise InputError(
            f"`{place}` would make {n_methods:,} methods; the limit is {_MOST_METHODS}. Give fewer values."
        )
    return sweep


def _words(values: list[Any]) -> list[str]:
    """Each value as a part of a folder's name. Where those would not tell them apart, their places in the list do."""
    texts = [value if isinstance(value, str) else json.dumps(value, default=str) for value in values]
    words = [re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip("_.") for text in texts]
    are_distinct = len({word.lower() for word in words}) == len(words)
    if are_distinct and all(0 < len(word) <= _LONGEST_WORD for word in words):
        return words
    return [f"no{number}" for number in range(1, len(values) + 1)]


def points_of(name: str, sweep: object) -> Points:
    sweep = _check(sweep, f"methods.{name}.sweep")
    short_names = _words([setting.rpartition(".")[2] for setting in sweep])
    choices = [
        [(f"{short}_{word}", value) for word, value in zip(_words(values), values, strict=True)]
        for short, values in zip(short_names, sweep.values(), strict=True)
    ]
    points = {}
    for chosen in product(*choices):
        words, values = zip(*chosen, strict=True)
        points["-".join([name, *words])] = dict(zip(sweep, values, strict=True))
    return points


def with_values(block: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """`block` with each dotted setting at its value."""
    changed = dict(block)
    for setting, value in values.items():
        key, _, within = setting.partition(".")
        section = changed.get(key)
        changed[key] = (
            with_values(section if isinstance(section, Mapping) else {}, {within: value}) if within else value
        )
    return changed
