"""From a row per molecule to the figures of `metrics.json`. `docs/reference/stored-formats.md` describes them."""

from typing import TypedDict

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import (
    count_answers,
    distinct_answers,
    groups_of,
    shared_answers_note,
    with_answer_groups,
)
from casmi_eval.assessment.molecule_columns import column_or_empty, numbers
from casmi_eval.assessment.near_misses.means import NearMisses, format_near_misses, summarise_near_misses
from casmi_eval.assessment.slices import level_in_words, slice_levels
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.contest.ties import Ties, ties_in_words, ties_of
from casmi_eval.measures.significance import bootstrap_interval
from casmi_eval.ranking.table import reciprocal
from casmi_eval.settings import FALSE_DISCOVERY_RATES
from casmi_eval.support.formats import RESULT_FORMAT_VERSION

_CUTOFFS = (1, 3, 5, 10, 20)
_CONFIDENCE_BINS = 10


class TwoStages(TypedDict):
    mrr: float
    recall: float
    conditional_mrr: float | None


class Scores(TwoStages):
    n: int
    n_answers: int  # the distinct ones
    mrr_interval: list[float]
    hit_at: dict[str, float]
    recall_at: dict[str, float]
    chance_mrr: float | None
    control_mrr: float | None
    prior_mrr: float | None
    known_only_mrr: float | None  # with the generated structures left out
    n_tied: int
    ties: Ties | None
    n_fallbacks: int


class Loss(TypedDict):
    category: str
    n: int
    mrr_lost: float


class ConfidenceBin(TypedDict):
    low: float
    high: float
    n: int
    confidence: float
    share_right: float


class Reliability(TypedDict):
    n: int
    brier_score: float
    calibration_error: float
    bins: list[ConfidenceBin]


class Discoveries(TypedDict):
    """The first guesses whose q-value is within a rate."""

    rate: float
    n: int
    share_wrong: float | None


class Metrics(Scores):
    format_version: int
    k: int
    threshold: float | None
    lost_by_category: list[Loss]
    by_route: dict[str, Scores]
    by_class: dict[str, Scores]
    by_slice: dict[str, dict[str, Scores]]
    reliability: Reliability | None
    discoveries: list[Discoveries]
    near_misses: NearMisses | None


def summarise(
    molecules: pd.DataFrame, *, k: int, threshold: float | None, seed: int = 0, identity: Identity = "contest"
) -> Metrics:
    """The scores of all molecules and of each slice, in plain types that JSON can hold."""
    if molecules.empty:
        raise ValueError("there are no molecules to summarise")
    molecules = with_answer_groups(molecules.reset_index(drop=True), identity)
    by_slice = {
        variable: {str(level): scores_of(group, k, seed) for level, group in molecules.groupby(levels, observed=True)}
        for variable, levels in slice_levels(molecules).items()
    }
    return {
        "format_version": RESULT_FORMAT_VERSION,
        "k": int(k),
        "threshold": None if threshold is None else float(threshold),
        **scores_of(molecules, k, seed),
        "lost_by_category": lost_by_category(molecules),
        "by_route": by_slice.pop("route", {}),
        "by_class": by_slice.pop("class", {}),
        "by_slice": by_slice,
        "reliability": _reliability(molecules),
        "discoveries": _discoveries(molecules),
        "near_misses": summarise_near_misses(molecules),
    }


def two_stages(molecules: pd.DataFrame) -> TwoStages:
    """MRR and its two factors."""
    total = float(numbers(molecules, "reciprocal_rank").sum())
    n_recalled = int(molecules["rank"].notna().sum())
    return {
        "mrr": total / len(molecules),
        "recall": n_recalled / len(molecules),
        "conditional_mrr": total / n_recalled if n_recalled else None,
    }


def _known_mean(molecules: pd.DataFrame, column: str) -> float | None:
    values = numbers(molecules, column)
    return None if np.isnan(values).all() else float(np.nanmean(values))


def _known_only_mrr(molecules: pd.DataFrame, k: int) -> float | None:
    if "known_rank" not in molecules:
        return None
    return float(reciprocal(numbers(molecules, "known_rank"), k).mean())


def scores_of(molecules: pd.DataFrame, k: int, seed: int) -> Scores:
    """Of rows of a table from `with_answer_groups`."""
    interval = bootstrap_interval(numbers(molecules, "reciprocal_rank"), seed=seed, groups=groups_of(molecules))
    ranks = numbers(molecules, "rank")
    hits = {str(cutoff): float((ranks <= cutoff).mean()) for cutoff in sorted({*_CUTOFFS, k}) if cutoff <= k}
    return {
        "n": len(molecules),
        "n_answers": count_answers(molecules),
        **two_stages(molecules),
        "mrr_interval": list(interval),
        "hit_at": hits,
        "recall_at": dict(hits),  # A molecule's accepted answers are one relevant item, so the two agree.
        "chance_mrr": _known_mean(molecules, "chance_reciprocal_rank"),
        "control_mrr": _known_mean(molecules, "control_reciprocal_rank"),
        "prior_mrr": _known_mean(molecules, "prior_reciprocal_rank"),
        "known_only_mrr": _known_only_mrr(molecules, k),
        "n_tied": int(np.nansum(numbers(molecules, "tied"))),
        "ties": ties_of(molecules, k),
        "n_fallbacks": int(column_or_empty(molecules, "fallback").notna().sum()),
    }


def lost_by_category(molecules: pd.DataFrame) -> list[Loss]:
    """Empty for published ranks, which have no categories."""
    if "category" not in molecules:
        return []
    lost = pd.Series(1 - numbers(molecules, "reciprocal_rank"))
    rows: list[Loss] = [
        {"category": str(category), "n": len(group), "mrr_lost": float(group.sum()) / len(molecules)}
        for category, group in lost.groupby(molecules["category"], observed=True)
        if category != "correct"
    ]
    return sorted(rows, key=lambda row: (-row["mrr_lost"], row["category"]))


def _reliability(molecules: pd.DataFrame) -> Reliability | None:
    """How often the first guess is right, against how often its confidence says it should be."""
    table = pd.DataFrame({"confidence": numbers(molecules, "confidence"), "right": numbers(molecules, "rank") == 1})
    table = table.dropna()
    if table.empty:
        return None
    groups = table.groupby((table["confidence"] * _CONFIDENCE_BINS).astype(int).clip(0, _CONFIDENCE_BINS - 1))
    bins: list[ConfidenceBin] = [
        {
            "low": int(number) / _CONFIDENCE_BINS,
            "high": (int(number) + 1) / _CONFIDENCE_BINS,
            "n": len(group),
            "confidence": float(group["confidence"].mean()),
            "share_right": float(group["right"].mean()),
        }
        for number, group in groups
    ]
    return {
        "n": len(table),
        "brier_score": float(((table["confidence"] - table["right"]) ** 2).mean()),
        "calibration_error": sum(row["n"] * abs(row["confidence"] - row["share_right"]) for row in bins) / len(table),
        "bins": bins,
    }


def _discoveries(molecules: pd.DataFrame) -> list[Discoveries]:
    q_values, is_wrong = numbers(molecules, "q_value"), numbers(molecules, "rank") != 1
    if np.isnan(q_values).all():
        return []
    passing = {rate: is_wrong[q_values <= rate] for rate in FALSE_DISCOVERY_RATES}
    return [
        {"rate": rate, "n": len(own), "share_wrong": float(own.mean()) if len(own) else None}
        for rate, own in passing.items()
    ]


def _baselines(scores: Scores) -> str:
    mrrs = {
        "chance": scores["chance_mrr"],
        "spectrum-blind": scores["control_mrr"],
        "prior alone": scores["prior_mrr"],
        "without generating": scores.get("known_only_mrr"),
    }
    return ", ".join(f"{name} {mrr:.3f}" for name, mrr in mrrs.items() if mrr is not None)


def sample_size(scores: Scores) -> str:
    return f"n = {scores['n']}{distinct_answers(scores['n'], scores.get('n_answers'))}"


def format_summary(metrics: Metrics) -> str:
    """A few lines for the terminal."""
    low, high = metrics["mrr_interval"]
    headline = f"MRR@{metrics['k']} {metrics['mrr']:.3f} (95% interval {low:.3f} to {high:.3f}, {sample_size(metrics)})"
    if metrics["conditional_mrr"] is None:
        headline += "; no answer is in its pool"
    else:
        headline += f" = recall {metrics['recall']:.3f} x conditional MRR {metrics['conditional_mrr']:.3f}"
    hits = ", ".join(f"Hit@{cutoff} {share:.3f}" for cutoff, share in metrics["hit_at"].items())
    lines = [shared_answers_note(metrics["n"], metrics.get("n_answers")), _baselines(metrics), hits]
    for prefix, groups in (("true class", metrics["by_class"]), ("route", metrics["by_route"])):
        for level, scores in groups.items() if len(groups) > 1 else ():
            beside = "; ".join(filter(None, [sample_size(scores), _baselines(scores)]))
            lines.append(f"{prefix} {level_in_words(prefix, level)}: {scores['mrr']:.3f} ({beside})")
    if costliest := metrics["lost_by_category"][:3]:
        lines.append("most MRR lost: " + ", ".join(f"{row['category']} {row['mrr_lost']:.3f}" for row in costliest))
    lines += format_near_misses(metrics.get("near_misses"))
    ties = ties_in_words(metrics.get("ties"))
    if metrics["n_fallbacks"] or (metrics["n_tied"] and not ties):
        lines.append(f"fallbacks: {metrics['n_fallbacks']}; answers in a tie: {metrics['n_tied']}")
    lines.append(ties)
    return "\n  ".join([headline, *filter(None, lines)])
