"""The geometry of plots. A template turns it into SVG, so that labels are escaped like any other text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

WIDTH, HEIGHT = 440, 270
LEFT, RIGHT, TOP, BOTTOM = 58, 414, 10, 228
_MAX_POINTS = 400


@dataclass(frozen=True)
class Line:
    label: str
    xs: Sequence[float]
    ys: Sequence[float | None]
    colour: int = 0  # A place in the style sheet's palette; 0 is grey.
    dashed: bool = False
    dots: bool = False


def round_ticks(low: float, high: float) -> list[float]:
    """About five round values that span low to high."""
    if high - low < 0.02:  # Zooming in further would make noise look like a trend.
        low, high = max(0.0, low - 0.01), high + 0.01
    rough = (high - low) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough - 1e-12)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(number * step, 10) for number in range(first, last + 1)]


def _decade_ticks(low: float, high: float) -> list[float]:
    first = math.floor(math.log10(low))
    return [10**power for power in range(first, max(first + 1, math.ceil(math.log10(high))) + 1)]


def _points(line: Line, log_x: bool) -> list[tuple[float, float]]:
    pairs = np.array([line.xs, line.ys], dtype=float).T
    pairs = pairs[np.isfinite(pairs).all(axis=1) & ((pairs[:, 0] > 0) | (not log_x))]
    if len(pairs) > _MAX_POINTS:
        pairs = pairs[np.linspace(0, len(pairs) - 1, _MAX_POINTS).astype(int)]
    return [(x, y) for x, y in pairs.tolist()]


def line_plot(
    title: str,
    lines: Sequence[Line],
    *,
    x_label: str,
    y_label: str,
    log_x: bool = False,
    unit_square: bool = False,
    mark: tuple[str, float | None] = ("", None),
    x_names: Sequence[str] = (),
) -> dict[str, Any] | None:
    """A plot in pixels, or None if no line has a point. `mark` labels a vertical line at some x.

    With `x_names`, each x is a place among those.
    """
    drawn = [(line, points) for line in lines if (points := _points(line, log_x))]
    if not drawn:
        return None
    xs, ys = zip(*(point for _, points in drawn for point in points), strict=True)
    if unit_square:
        xs = ys = (0.0, 1.0)
    x_ticks = (_decade_ticks if log_x else round_ticks)(min(xs), max(xs))
    x_ticks = list(range(len(x_names))) if x_names else x_ticks
    x_labels = x_names or [f"{tick:,g}" for tick in x_ticks]
    y_ticks = round_ticks(min(ys), max(ys))
    warp = math.log10 if log_x else float

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (warp(x) - warp(x_ticks[0])) / (warp(x_ticks[-1]) - warp(x_ticks[0])), 1)

    def down(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]), 1)

    def named(x: float) -> str:
        return x_names[int(x)] if x_names else f"{x:,.4g}"

    mark_label, mark_x = mark
    return {
        "title": title,
        "x_label": x_label,
        "y_label": y_label,
        "size": (WIDTH, HEIGHT),
        "frame": {"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
        "x_ticks": list(zip(map(across, x_ticks), x_labels, strict=True)),
        "y_ticks": [(down(tick), f"{tick:g}") for tick in y_ticks],
        "lines": [(line, [(across(x), down(y), f"{named(x)}: {y:.3f}") for x, y in points]) for line, points in drawn],
        "mark": (mark_label, across(mark_x)) if mark_x is not None and x_ticks[0] <= mark_x <= x_ticks[-1] else None,
    }
