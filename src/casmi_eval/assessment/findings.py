"""`findings.json`: all that a run found besides its scores. `docs/formats.md` describes it."""

from typing import Literal, NotRequired, TypedDict, cast

from casmi_eval.assessment.router import RouterJudgement
from casmi_eval.panels.notes import Leak, Mismatch
from casmi_eval.ranking.confidence.forecast import Forecast
from casmi_eval.ranking.fallbacks import MoleculeError
from casmi_eval.ranking.policy import FitSummary, FusionSummary, PoolPoint, ThresholdCurve


class SkippedCount(TypedDict):
    role: str
    cause: str
    count: int


class Estimate(TypedDict):
    """A class of one set of molecules. A panel's has its difference from the queries', if those have answers."""

    panel: str
    novelty_class: int | Literal["all"]
    n: int
    mrr: float
    low: float
    high: float
    difference: NotRequired[float]
    difference_low: NotRequired[float]
    difference_high: NotRequired[float]


class Findings(TypedDict, total=False):
    """Each step writes its own part."""

    format_version: int
    warnings: list[str]
    fallbacks: dict[str, int]  # by cause
    errors: list[MoleculeError]
    skipped: list[SkippedCount]
    mismatch: list[Mismatch]
    fit: FitSummary
    fusion: FusionSummary
    pool_curves: list[PoolPoint]
    threshold_curves: list[ThresholdCurve]
    unsupported_categories: list[str]
    views: dict[str, object]  # by view, its table of measures
    router: RouterJudgement | None
    leaks: list[Leak]
    leak_checks: dict[str, str]  # by kind of leak: "checked", or why not
    forecast: Forecast
    threshold: float
    n_derived_classes: int  # of the answers, those whose class the solution does not give
    estimates: list[Estimate]


def joined(*parts: Findings) -> Findings:
    """Lists are joined; of any other value the last counts."""
    whole: dict[str, object] = {}
    for part in parts:
        for key, value in part.items():
            before = whole.get(key)
            whole[key] = before + value if isinstance(before, list) and isinstance(value, list) else value
    return cast(Findings, whole)
