"""`findings.json`: all that a run found besides its scores. `docs/reference/stored-formats.md` describes it."""

from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict, cast

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import count_answers, groups_of, with_answer_groups
from casmi_eval.assessment.fit_spread import FitSpread
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.filters.counts import FilterCount
from casmi_eval.measures.precision_recall import Curve
from casmi_eval.measures.significance import bootstrap_interval, difference_interval
from casmi_eval.panels.tables import Leak, Mismatch
from casmi_eval.ranking.confidence.forecast import Forecast
from casmi_eval.ranking.fallbacks import MoleculeError
from casmi_eval.ranking.policy import FitSummary, FusionSummary, PoolPoint, WideEffect
from casmi_eval.ranking.threshold import ThresholdCurve


class RouterJudgement(TypedDict):
    confusion: dict[str, int]
    precision: float | None
    recall: float
    auc: float
    average_precision: float
    pr: dict[str, list[float]]
    roc: dict[str, list[float]]


def judge_router(molecules: pd.DataFrame) -> RouterJudgement | None:
    """The router as a classifier: does a molecule have reference spectra in the library (class 1)?

    The confusion matrix of the routes taken, and curves over every threshold. Precision is None if nothing went
    to the library. Without routed molecules both of class 1 and of another known class, there is nothing to judge.
    """
    if not {"library_similarity", "route", "novelty_class"} <= set(molecules.columns):
        return None
    known = molecules[molecules["novelty_class"].notna() & molecules["route"].isin(["class1", "class2"])]
    is_class1 = (known["novelty_class"] == 1).to_numpy(dtype=bool)
    if is_class1.all() or not is_class1.any():
        return None
    sent = (known["route"] == "class1").to_numpy(dtype=bool)
    cells = {"tp": sent & is_class1, "fp": sent & ~is_class1, "fn": ~sent & is_class1, "tn": ~sent & ~is_class1}
    # A molecule without any library hit is the last that a threshold lets through.
    similarities = known["library_similarity"].astype("Float64").to_numpy(dtype=float, na_value=-np.inf)
    curve = Curve.from_scores(is_class1, similarities)
    fpr, tpr = curve.roc
    return {
        "confusion": {name: int(cell.sum()) for name, cell in cells.items()},
        "precision": float(is_class1[sent].mean()) if sent.any() else None,
        "recall": float(sent[is_class1].mean()),
        "auc": curve.auc,
        "average_precision": curve.average_precision,
        "pr": {"recall": curve.recall.tolist(), "precision": curve.precision.tolist()},
        "roc": {"fpr": fpr.tolist(), "tpr": tpr.tolist()},
    }


class SkippedCount(TypedDict):
    role: str
    cause: str
    count: int


class Estimate(TypedDict):
    """A class of one set of molecules. A panel's has its difference from the queries', if those have answers."""

    panel: str
    novelty_class: int | Literal["all"]
    n: int
    n_answers: int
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
    panel_warnings: list[str]  # those of the warnings that are about the panels, not about the queries
    doubts: list[str]  # why the submission's score cannot be trusted; they are among the warnings too
    fallbacks: dict[str, int]  # by cause
    errors: list[MoleculeError]
    skipped: list[SkippedCount]
    filters: list[FilterCount]
    mismatch: list[Mismatch]
    mismatch_target: Literal["queries", "tune_like", "frozen model"]  # whose spectra the panels were to resemble
    fit: FitSummary
    fusion: FusionSummary
    pool_curves: list[PoolPoint]
    threshold_curves: list[ThresholdCurve]
    wide: list[WideEffect]
    unsupported_categories: list[str]
    views: dict[str, object]  # by view, its table of measures
    router: RouterJudgement | None
    leaks: list[Leak]
    leak_checks: dict[str, str]  # by kind of leak: "checked", or why not
    forecast: Forecast
    fits: FitSpread
    has_pools_like_panels: bool  # present only if false
    threshold: float  # only in the ranking's part; a result has it under `fit`
    n_derived_classes: int  # of the answers, those whose class the solution does not give
    estimates: list[Estimate]


def joined(*parts: Mapping[str, object]) -> Findings:
    """Lists are joined; of any other value the last counts."""
    whole: dict[str, object] = {}
    for part in parts:
        for key, value in part.items():
            before = whole.get(key)
            whole[key] = before + value if isinstance(before, list) and isinstance(value, list) else value
    return cast(Findings, whole)


def _by_class(molecules: pd.DataFrame) -> dict[int | Literal["all"], pd.DataFrame]:
    classes: dict[int | Literal["all"], pd.DataFrame] = {
        int(str(number)): rows for number, rows in molecules.groupby("novelty_class")
    }
    return {**classes, "all": molecules}


def compare_estimates(sets: dict[str, pd.DataFrame], seed: int, identity: Identity = "contest") -> list[Estimate]:
    """A row for each class of each set. A panel's row has its difference from the set named "queries"."""
    classes = {name: _by_class(with_answer_groups(molecules, identity)) for name, molecules in sets.items()}
    actual = classes.get("queries", {})
    rows = []
    for name, by_class in classes.items():
        for novelty_class, molecules in by_class.items():
            values, groups = molecules["reciprocal_rank"].to_numpy(), groups_of(molecules)
            low, high = bootstrap_interval(values, seed=seed, groups=groups)
            row: Estimate = {
                "panel": name,
                "novelty_class": novelty_class,
                "n": len(values),
                "n_answers": count_answers(molecules),
                "mrr": float(values.mean()),
                "low": low,
                "high": high,
            }
            if name != "queries" and novelty_class in actual:
                real = actual[novelty_class]["reciprocal_rank"].to_numpy()
                low, high = difference_interval(
                    values, real, seed=seed, groups=(groups, groups_of(actual[novelty_class]))
                )
                row |= {
                    "difference": float(values.mean() - real.mean()),
                    "difference_low": low,
                    "difference_high": high,
                }
            rows.append(row)
    return rows
