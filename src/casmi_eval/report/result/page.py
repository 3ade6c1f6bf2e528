"""`report.html`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.metrics import Metrics
from casmi_eval.assessment.slices import MIN_MOLECULES_TO_RANK
from casmi_eval.comparison.changes import flatten
from casmi_eval.report.molecule.opened import Opened
from casmi_eval.report.molecule.rows import annotated_rows, judged_rows
from casmi_eval.report.render import write_page
from casmi_eval.report.result import advice, generation
from casmi_eval.report.result import figures as curves
from casmi_eval.results.details import Details

_PEAK_TOLERANCE_DA = 0.01  # For the mirror plots of a method that has no search of its own.


def write_report(
    path: Path,
    *,
    molecules: pd.DataFrame,
    metrics: Metrics,
    run: dict[str, Any],
    findings: Findings,
    details: Details | Mapping[str, Opened],
    threads: int = 1,
) -> None:
    """Write one method's report. Whatever `findings` and `details` lack is left out of the page."""
    fit = findings.get("fit")
    threshold = metrics["threshold"] if not fit or fit["routing"] else None
    settings = flatten(run.get("config", {}))
    leaks, is_estimate = findings.get("leaks") or [], run.get("scored_on") == "panel_estimate"
    if isinstance(details, Details):
        # An estimate's `molecules` are the panel's, and the table has the user's own.
        table = annotated_rows(details, None if is_estimate else molecules, leaks, threads)
    else:
        table = judged_rows(molecules, details, leaks, threads)
    write_page(
        path,
        "report.html",
        metrics=metrics,
        run=run,
        findings=findings,
        fit=fit or {},
        settings=settings,
        slices=_slices(metrics),
        generation=generation.gains(metrics),
        class3_outcomes=generation.class3_outcomes(molecules),
        min_molecules=MIN_MOLECULES_TO_RANK,
        leaks=_leaks(findings),
        advice=advice.CATEGORIES,
        threshold_plots=curves.threshold_plots(findings.get("threshold_curves") or [], threshold),
        pool_plots=curves.pool_plots(findings.get("pool_curves") or [], fit["pool_size"] if fit else None),
        tolerance_label=curves.tolerance_label,
        reliability_plots=curves.reliability_plots(metrics["reliability"]),
        router_plots=curves.router_plots(findings.get("router")),
        data={
            **table,
            "tolerance_da": float(settings.get("search.tolerance_da", _PEAK_TOLERANCE_DA)),
            "class3_outcomes": generation.OUTCOMES,
        },
    )


def write_unscored_report(
    path: Path, *, run: dict[str, Any], findings: Findings, details: Details, threads: int
) -> None:
    """For a method that has neither answers nor a panel's estimate."""
    data = {**annotated_rows(details, None, [], threads), "tolerance_da": details.notes["tolerance_da"]}
    write_page(path, "unscored.html", run=run, findings=findings, data=data)


def _slices(metrics: Metrics) -> list[dict[str, Any]]:
    variables = {"class": metrics["by_class"], "route": metrics["by_route"], **metrics["by_slice"]}
    groups = []
    for variable, levels in variables.items():
        large = {level: scores["mrr"] for level, scores in levels.items() if scores["n"] >= MIN_MOLECULES_TO_RANK}
        worst = min(large, key=large.__getitem__) if len(set(large.values())) > 1 else None
        if levels:
            groups.append({"variable": variable, "levels": levels, "worst": worst})
    return groups


def _leaks(findings: Findings) -> list[dict[str, Any]]:
    """For each kind of leak, whether it was looked for and what was found."""
    checks, leaks = findings.get("leak_checks") or {}, findings.get("leaks") or []
    kinds = []
    for kind in dict.fromkeys([*checks, *(leak["kind"] for leak in leaks)]):
        found = [leak for leak in leaks if leak["kind"] == kind]
        kinds.append(
            {
                "kind": kind,
                "description": advice.LEAKS.get(kind, kind),
                "status": checks.get(kind, "checked"),
                "found": found,
                "n_molecules": len({leak["molecule_id"] for leak in found}),
            }
        )
    return kinds
