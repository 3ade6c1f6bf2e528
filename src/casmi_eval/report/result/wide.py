"""What a wide database bought, for the result's page."""

from typing import Any, NamedTuple

from casmi_eval.ranking.policy import WideEffect, WidePoint
from casmi_eval.report.plots import Line, line_plot

STAGES = {
    "mass": "Within the mass window",
    "formula": "After the cut by formula",
    "analogs": "After the cut by analogs",
    "ranker": "After all evidence",
}
_MEASURES = {"recall": "Recall", "conditional_mrr": "Conditional MRR", "mrr": "MRR"}


class Bought(NamedTuple):
    effect: WideEffect
    without: WidePoint
    used: WidePoint


def bought(effects: list[WideEffect]) -> list[Bought]:
    """For each set of molecules, the scored one first."""
    found = []
    for effect in sorted(effects, key=lambda own: (own["set"] != "queries", own["set"])):
        points = {point["pool_size"]: point for point in effect["curve"]}
        found.append(Bought(effect, points[0], points[effect["pool_size"]]))
    return found


def wide_plots(effects: list[WideEffect]) -> list[dict[str, Any]]:
    """Each measure against the size of the wide pool, with a line for each set."""
    sizes = sorted({point["pool_size"] for effect in effects for point in effect["curve"]})
    plots = []
    for measure, title in _MEASURES.items() if effects else ():
        lines = []
        for colour, effect in enumerate(effects, 1):
            points: list[Any] = effect["curve"]
            places, values = [sizes.index(own["pool_size"]) for own in points], [own[measure] for own in points]
            lines.append(Line(effect["set"], places, values, colour, dots=True))
        names, mark = [str(size or "none") for size in sizes], ("used", sizes.index(effects[0]["pool_size"]))
        plots.append(line_plot(title, lines, x_label="Size of the wide pool", y_label=title, mark=mark, x_names=names))
    return list(filter(None, plots))
