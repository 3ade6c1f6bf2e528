"""The report's plots."""

from operator import itemgetter
from typing import Any

from casmi_eval.assessment.findings import RouterJudgement
from casmi_eval.assessment.summary import Reliability
from casmi_eval.ranking.policy import PoolPoint
from casmi_eval.ranking.threshold import ThresholdCurve
from casmi_eval.report.plots import Line, line_plot

Plots = list[dict[str, Any]]
_MAX_LINES = 6  # The palette's length. Further curves go to a further plot.
_POOL_MEASURES = {
    "MRR": itemgetter("mrr"),
    "Recall": itemgetter("recall"),
    "Conditional MRR": itemgetter("conditional_mrr"),
}
_DIAGONAL = ([0.0, 1.0], [0.0, 1.0])


def threshold_plots(curves: list[ThresholdCurve], threshold: float | None) -> Plots:
    """MRR against threshold: each set as a whole, then each kind of slice."""
    groups: dict[str, list[tuple[str, ThresholdCurve]]] = {}
    for curve in curves:
        kind, _, level = curve["slice"].partition(": ")
        title = f"By {'class mix' if kind == 'mix' else kind}, {curve['set']}" if level else "Each set of molecules"
        groups.setdefault(title, []).append((f"{level or curve['set']} (n = {curve['n']})", curve))
    plots = []
    for title, members in groups.items():
        for start in range(0, len(members), _MAX_LINES):
            lines = [
                Line(label, curve["thresholds"], curve["mrr"], colour)
                for colour, (label, curve) in enumerate(members[start : start + _MAX_LINES], 1)
            ]
            plots.append(line_plot(title, lines, x_label="Threshold", y_label="MRR", mark=("used", threshold)))
    plots[1:1] = [_routing_plot(curve, threshold) for curve in curves if curve["slice"] == "all"][:1]
    return list(filter(None, plots))


def _routing_plot(curve: ThresholdCurve, threshold: float | None) -> dict[str, Any] | None:
    ends = [min(curve["thresholds"], default=0), max(curve["thresholds"], default=1)]
    others = [
        ("always library matching", curve.get("always_class1"), 2),
        ("always candidate ranking", curve.get("always_class2"), 3),
        ("oracle", curve.get("oracle"), 0),
    ]
    lines = [Line(label, ends, [mrr, mrr], colour, dashed=True) for label, mrr, colour in others]
    return line_plot(
        f"What routing can gain, {curve['set']}",
        [Line("routed", curve["thresholds"], curve["mrr"], 1), *lines],
        x_label="Threshold",
        y_label="MRR",
        mark=("used", threshold),
    )


def tolerance_label(tolerance_ppm: float | None) -> str:
    return "fixed lists" if tolerance_ppm is None else f"{tolerance_ppm:g} ppm"


def pool_plots(points: list[PoolPoint], pool_size: int | None) -> Plots:
    """For each set, MRR and its two factors against the limit on pool size, a line for each tolerance."""
    plots = []
    for name in dict.fromkeys(point["set"] for point in points):
        by_tolerance: dict[str, list[PoolPoint]] = {}
        for point in sorted((point for point in points if point["set"] == name), key=lambda point: point["pool_size"]):
            by_tolerance.setdefault(tolerance_label(point["tolerance_ppm"]), []).append(point)
        for measure, value_of in _POOL_MEASURES.items():
            lines = [
                Line(
                    label, [row["pool_size"] for row in rows], list(map(value_of, rows)), n % _MAX_LINES + 1, dots=True
                )
                for n, (label, rows) in enumerate(by_tolerance.items())
            ]
            title, mark = f"{measure}, {name}", ("used", pool_size)
            plots.append(
                line_plot(title, lines, x_label="Largest pool allowed", y_label=measure, log_x=True, mark=mark)
            )
    return list(filter(None, plots))


def _square_plot(title: str, lines: list[Line], x_label: str, y_label: str) -> Plots:
    plot = line_plot(title, lines, x_label=x_label, y_label=y_label, unit_square=True)
    return [plot] if plot else []


def reliability_plots(reliability: Reliability | None) -> Plots:
    if not reliability:
        return []
    bins = reliability["bins"]
    observed = Line("observed", [row["confidence"] for row in bins], [row["share_right"] for row in bins], 1, dots=True)
    lines = [observed, Line("perfectly calibrated", *_DIAGONAL, dashed=True)]
    return _square_plot("Reliability", lines, "Confidence in the first guess", "Share that is right")


def router_plots(router: RouterJudgement | None) -> Plots:
    if not router:
        return []
    pr = [Line("library similarity", router["pr"]["recall"], router["pr"]["precision"], 1)]
    roc = [Line("library similarity", router["roc"]["fpr"], router["roc"]["tpr"], 1)]
    return [
        *_square_plot("Precision and recall", pr, "Recall of class 1", "Precision"),
        *_square_plot(
            "ROC", [*roc, Line("chance", *_DIAGONAL, dashed=True)], "False positive rate", "Recall of class 1"
        ),
    ]
