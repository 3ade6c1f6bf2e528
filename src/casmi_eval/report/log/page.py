"""The log's page."""

from pathlib import Path
from typing import Any

from casmi_eval.history import log_text
from casmi_eval.history.log import Log
from casmi_eval.history.looks import look_lines, wear_sentences
from casmi_eval.history.public_scores import Agreement
from casmi_eval.report.plots import Line, line_plot
from casmi_eval.report.render import write_page

_N_COLOURS = 6  # in the style sheet, besides grey
_LARGEST_DRAWN_SCORE = 1e6  # The axes serve shares and percentages, and no number that a user can type.


def _figure(found: Agreement, colours: dict[str, int]) -> dict[str, Any]:
    """Each point is a line of its own, so that none are joined and each names its version."""
    drawn = [point for point in found.points if 0 <= point.public <= _LARGEST_DRAWN_SCORE]
    lines = [Line(version.name, [local], [public], colours[version.method]) for version, local, public in drawn]
    return {
        "agreement": found,
        "plot": line_plot("Public against local score", lines, x_label=found.local_score, y_label="Public score"),
        "colours": {point.version.method: colours[point.version.method] for point in drawn},
        "n_not_drawn": len(found.points) - len(drawn),
    }


def write_log_page(path: Path, log: Log) -> None:
    methods = dict.fromkeys(entry.version.method for entry in log.entries)
    colours = {method: 1 + place % _N_COLOURS for place, method in enumerate(methods)}
    figures = [_figure(found, colours) for found in log.agreements]
    winners = [tries.best.version for tries in log.tries if tries.best and len(tries.versions) > 1]
    looks = {"wear": " ".join(wear_sentences(log.looks)), "lines": look_lines(log.looks)}
    write_page(
        path, "log.html", log=log, looks=looks, n_methods=len(methods), figures=figures, winners=winners, text=log_text
    )
