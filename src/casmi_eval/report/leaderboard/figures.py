"""A leaderboard's figures, each a whole SVG file that needs no style sheet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from casmi_eval.assessment.molecule_columns import numbers
from casmi_eval.assessment.summary import Scores
from casmi_eval.comparison.leaderboard import Leaderboard, Standing
from casmi_eval.report.plots import Line, line_plot, round_ticks
from casmi_eval.report.render import rendered

_CHARACTER_PX = 7.5
_MAX_LABEL_CHARACTERS = 40
_AXIS_PX = 300


class Figure(NamedTuple):
    file_name: str
    svg: str


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_LABEL_CHARACTERS else "\N{HORIZONTAL ELLIPSIS}" + text[1 - _MAX_LABEL_CHARACTERS :]


def _labels(names: Sequence[str]) -> list[str]:
    """XML has no control characters. A long name keeps only its end, unless another ends alike."""
    whole = ["".join(character if character.isprintable() else " " for character in name) for name in names]
    ends = list(map(_shortened, whole))
    return [end if ends.count(end) == 1 else name for name, end in zip(whole, ends, strict=True)]


def _width_px(labels: Sequence[str]) -> int:
    return round(_CHARACTER_PX * max(map(len, labels))) + 16


def _shared_ticks(runs: Sequence[Standing]) -> list[float]:
    """One axis for all molecules and for each class, so that the figures can be laid side by side."""
    bounds = [bound for run in runs for each in (run, *run["by_class"].values()) for bound in each["mrr_interval"]]
    return round_ticks(min(bounds), max(bounds))


def _intervals(title: str, labels: list[str], scores: Sequence[Scores], ticks: list[float], k: int) -> str:
    left = _width_px(labels)

    def across(mrr: float) -> float:
        return round(left + _AXIS_PX * (mrr - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    rows = [
        (label, each["mrr"], across(each["mrr"]), *map(across, each["mrr_interval"]))
        for label, each in zip(labels, scores, strict=True)
    ]
    return rendered(
        "intervals.svg",
        title=title,
        rows=rows,
        left=left,
        right=left + _AXIS_PX,
        ticks=[(across(tick), f"{tick:g}") for tick in ticks],
        x_label=f"MRR@{k}, with 95% interval",
    )


def _hit_rates(board: Leaderboard, labels: list[str]) -> Figure:
    title = f"Hit rate by cut-off (n = {board.summary['n']:,})"
    cutoffs = list(range(1, board.summary["k"] + 1))
    lines = []
    for label, table in zip(labels, board.tables, strict=True):
        n_hits = np.searchsorted(np.sort(numbers(table, "rank")), cutoffs, side="right")
        lines.append(Line(label, cutoffs, (n_hits / len(table)).tolist()))
    plot = line_plot(title, lines, x_label="Cut-off k", y_label="Share of answers within k (Hit@k)")
    return Figure("hit-rates.svg", rendered("curves.svg", plot=plot, legend_px=_width_px(labels)))


def figures(board: Leaderboard) -> list[Figure]:
    runs, k = board.summary["runs"], board.summary["k"]
    labels = _labels([run["name"] for run in runs])
    ticks = _shared_ticks(runs)
    title = f"MRR of all molecules (n = {board.summary['n']:,})"
    found = [Figure("mrr.svg", _intervals(title, labels, runs, ticks, k))]
    for level, scores in runs[0]["by_class"].items():
        title, of_the_class = f"MRR of class {level} (n = {scores['n']:,})", [run["by_class"][level] for run in runs]
        found.append(Figure(f"mrr-class-{level}.svg", _intervals(title, labels, of_the_class, ticks, k)))
    return [*found, _hit_rates(board, labels)]
