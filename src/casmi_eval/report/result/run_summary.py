"""What the terminal says of a method at the end of a run."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.fit_spread import spread_in_words, submitted_fit_sentence
from casmi_eval.assessment.summary import Metrics, format_summary
from casmi_eval.contest.submission import molecules_leak, some_of
from casmi_eval.filters.counts import filter_lines
from casmi_eval.io.schema import KEPT
from casmi_eval.report.result.sentences import forecast_lines, fusion_lines

_RECORDS = {
    "queries": "query spectra",
    "library": "library rows",
    "structures": "database rows",
    "panel": "panel spectra",
}
_TRAININGS = {
    1: "The outside model was trained 1 time, on the whole library.",
    2: "The outside model is trained 2 times: without the panels' molecules for them, and on the whole library.",
}


def _scores(run: dict[str, Any], metrics: Metrics | None, findings: Findings) -> Iterator[str]:
    """Without answers, the panel's score is given only for lack of a forecast: it is not of the user's molecules."""
    if metrics and (run["scored_on"] != "panel_estimate" or "forecast" not in findings):
        yield from format_summary(metrics).splitlines()
    if "forecast" in findings:
        yield from forecast_lines(findings["forecast"], run["k"])
    if spread := findings.get("fits"):
        yield f"Repeats{', on the panel' if run['scored_on'] == 'panel_estimate' else ''}: {spread_in_words(spread)}"
        yield submitted_fit_sentence(spread)
    if "fusion" in findings:
        yield from fusion_lines(findings["fusion"])
    if trainings := _TRAININGS.get(run.get("n_outside_trainings", 0)):
        yield trainings + (" So it is for each further fit." if "fits" in findings else "")
    if metrics or "forecast" in findings:
        yield "MRR is the mean reciprocal rank: 1 for a right first guess, 1/2 for a right second, and so on."


def _losses(findings: Findings, annotations: pd.DataFrame) -> Iterator[str]:
    for reason, ids in annotations.groupby("no_guess_reason")["molecule_id"]:
        yield f"No guess for {len(ids):,} of {len(annotations):,} molecules, {reason}: {some_of(ids.tolist())}"
    if findings["fallbacks"]:
        counts = (f"{count} with {cause}" for cause, count in findings["fallbacks"].items())
        yield "Fell back in the submission: " + ", ".join(counts)
    for is_kept, outcome in ((False, "skipped"), (True, "kept with a doubt")):
        by_role: dict[str, int] = {}
        for row in findings["skipped"]:
            if (row["cause"] in KEPT) == is_kept:
                by_role[row["role"]] = by_role.get(row["role"], 0) + row["count"]
        if by_role:
            parts = ", ".join(f"{_RECORDS.get(role, f'rows of {role}')}: {count:,}" for role, count in by_role.items())
            yield f"{sum(by_role.values())} input records were {outcome} ({parts}); see skipped.csv"


def run_summary(run: dict[str, Any], metrics: Metrics | None, findings: Findings, annotations: pd.DataFrame) -> str:
    if run["scored_on"] != "panel_estimate":
        basis = "on the queries" if run["scored_on"] == "queries" else "on a panel held out from the library"
    elif "forecast" in findings:
        basis = f"{len(annotations):,} molecules, no answers given"
    else:
        basis = "no answers given, so " + ("this is the panel's estimate" if metrics else "no score")
    lines = [
        *_scores(run, metrics, findings),
        *filter_lines(findings.get("filters", [])),
        *_losses(findings, annotations),
    ]
    if leaking := {leak["molecule_id"] for leak in findings.get("leaks", [])}:
        lines.append(f"Warning: {molecules_leak(len(leaking))}; see the report")
    lines += [f"Warning: {warning}" for warning in findings["warnings"]]
    caveat = " (SIMULATED data: says nothing of real accuracy)" if run["simulated"] else ""
    return "\n  ".join([f"{run['method']}: {basis}{caveat}", *lines])
