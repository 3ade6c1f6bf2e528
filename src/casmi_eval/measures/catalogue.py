"""Measures by name: NAME[@K][:OPTION=VALUE,...], such as `ndcg@10:gain=exponential`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from casmi_eval.measures import classic, recall_level
from casmi_eval.measures.preferences import PREFERENCES
from casmi_eval.measures.rankings import Floats, Rankings
from casmi_eval.measures.recall_level import RecallLevelMetric
from casmi_eval.support.errors import InputError

PerQuery = Callable[[Rankings], Floats]


@dataclass(frozen=True)
class Measure:
    formula: PerQuery
    lower_is_better: bool = False
    min_grade: float = 0.0
    worst: str | None = None  # "user" or "provider": report their utility under a recall-level formula

    def __call__(self, rankings: Rankings) -> Floats:
        """A value per query."""
        formula = getattr(self.formula, f"worst_{self.worst}") if self.worst else self.formula
        values = formula(self.relevant_part(rankings))
        # TSE and AUC credit unretrieved items a little, which a query without results has not earned.
        return values if self.lower_is_better else np.where(rankings.n_retrieved > 0, values, 0.0)

    def relevant_part(self, rankings: Rankings) -> Rankings:
        return rankings.only(rankings.grades >= self.min_grade) if self.min_grade else rankings


@dataclass(frozen=True)
class _Kind:
    build: Callable[..., PerQuery]  # from the cut-off and the options
    options: tuple[str, ...] = ()
    takes_cutoff: bool = True
    lower_is_better: bool = False


def _plain(function: Callable[..., Floats]) -> Callable[..., PerQuery]:
    return lambda k, **options: lambda rankings: function(rankings, k, **options)


def _blend(function: Callable[..., Floats]) -> Callable[..., PerQuery]:
    return _plain(lambda run, k, **weight: function(classic.precision(run, k), classic.recall(run, k), **weight))


def _tse(k: float, exposure: str = "reciprocal", patience: float = 0.8) -> PerQuery:
    geometric = recall_level.geometric(patience)
    exposures = {"reciprocal": recall_level.reciprocal, "logarithmic": recall_level.logarithmic, "geometric": geometric}
    return recall_level.total_search_efficiency(exposures[exposure]).cut_at(k)


_KINDS = {
    "precision": _Kind(_plain(classic.precision)),
    "recall": _Kind(_plain(classic.recall)),
    "fallout": _Kind(_plain(classic.fallout), lower_is_better=True),
    "hit": _Kind(_plain(classic.hit)),
    "r-precision": _Kind(lambda k: classic.r_precision, takes_cutoff=False),
    "f": _Kind(_blend(classic.f_beta), ("beta",)),
    "e": _Kind(_blend(classic.effectiveness), ("alpha",), lower_is_better=True),
    "mrr": _Kind(recall_level.RECIPROCAL_RANK.cut_at, ("worst",)),
    "map": _Kind(recall_level.AVERAGE_PRECISION.cut_at, ("worst",)),
    "dcg": _Kind(_plain(classic.dcg), ("gain",)),
    "ndcg": _Kind(_plain(classic.ndcg), ("gain", "worst")),
    "rbp": _Kind(lambda k, patience=0.8: recall_level.rank_biased_precision(patience).cut_at(k), ("patience", "worst")),
    "tse": _Kind(_tse, ("exposure", "patience", "worst")),
    "iprec": _Kind(
        lambda k, recall=0.0: lambda rankings: classic.interpolated_precision(rankings, recall), ("recall",), False
    ),
    "auc": _Kind(lambda k: classic.area_under_roc, takes_cutoff=False),
}
NAMES = tuple(_KINDS)
_ALIASES = {"ap": "map", "rr": "mrr", "p": "precision", "hit_rate": "hit", "rprec": "r-precision"}
_CHOICES = {
    "gain": ("linear", "exponential"),
    "exposure": ("reciprocal", "logarithmic", "geometric"),
    "worst": ("user", "provider"),
}
_RANGES: dict[str, tuple[str, Callable[[float], bool]]] = {
    "beta": ("from 0 to 1000", lambda value: 0 <= value <= 1000),
    "alpha": ("from 0 to 1", lambda value: 0 <= value <= 1),
    "recall": ("from 0 to 1", lambda value: 0 <= value <= 1),
    "patience": ("between 0 and 1", lambda value: 0 < value < 1),
    "min_grade": ("above 0", lambda value: value > 0),
}


def measure_named(text: str) -> Measure:
    head, _, option_text = text.strip().lower().partition(":")
    name, has_cutoff, cutoff_text = head.partition("@")
    if beta := re.fullmatch(r"f(\d+(?:\.\d+)?)", name):
        name, option_text = "f", f"beta={beta[1]},{option_text}"
    name = _ALIASES.get(name, name)
    if name in PREFERENCES:
        raise InputError(
            f"{text!r} is a preference between runs, with no value of its own; give two runs and --compare"
        )
    if name not in _KINDS:
        guess = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, NAMES, n=1))
        raise InputError(f"unknown measure {text!r}.{guess} The measures are {', '.join(NAMES)}; cut one off with @K")
    kind = _KINDS[name]
    if has_cutoff and not kind.takes_cutoff:
        raise InputError(f"measure {text!r}: {name} takes no cut-off")
    if has_cutoff and not re.fullmatch(r"0*[1-9][0-9]{0,14}", cutoff_text):
        raise InputError(f"measure {text!r}: the cut-off after @ must be a whole number from 1")
    k = float(cutoff_text) if has_cutoff else np.inf

    options = _options(text, option_text, (*kind.options, "min_grade"))
    if name == "tse" and "patience" in options and options.get("exposure") != "geometric":
        raise InputError(f"measure {text!r}: patience applies only with exposure=geometric")
    min_grade, worst = options.pop("min_grade", 0.0), options.pop("worst", None)
    # A user's subset of items has no grades, so NDCG's worst case is that of its binary form.
    formula = recall_level.binary_ndcg(k) if worst and name == "ndcg" else kind.build(k, **options)
    return Measure(formula, kind.lower_is_better, min_grade, worst)


def as_measure(measure: str | RecallLevelMetric) -> Measure:
    if isinstance(measure, RecallLevelMetric):
        return Measure(measure)
    if isinstance(measure, str):
        return measure_named(measure)
    raise InputError(f"unknown measure {measure!r}: give a name or a RecallLevelMetric")


def _options(measure: str, text: str, allowed: tuple[str, ...]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for assignment in filter(None, text.split(",")):
        option, _, value = (part.strip() for part in assignment.partition("="))
        if option not in allowed:
            raise InputError(f"measure {measure!r} has no option {option!r}; it has {', '.join(allowed)}")
        if option in options:
            raise InputError(f"measure {measure!r} sets {option} twice")
        if option in _CHOICES:
            if value not in _CHOICES[option]:
                raise InputError(f"measure {measure!r}: {option} must be {' or '.join(_CHOICES[option])}")
            options[option] = value
        else:
            wording, is_allowed = _RANGES[option]
            if not (re.fullmatch(r"\d+\.?\d*|\.\d+", value) and is_allowed(float(value))):
                raise InputError(f"measure {measure!r}: {option} must be a number {wording}")
            options[option] = float(value)
    return options
