"""`report.html`, and the step that writes it with the rest of a result."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.slices import MIN_MOLECULES_TO_RANK
from casmi_eval.assessment.summary import Metrics
from casmi_eval.comparison.changes import flatten
from casmi_eval.report.drawing import depictions
from casmi_eval.report.headings import result_heading
from casmi_eval.report.molecule.opened import Opened
from casmi_eval.report.molecule.rows import annotated_rows, judged_rows
from casmi_eval.report.render import plain, write_page
from casmi_eval.report.result import advice, first_screen, generation, wide
from casmi_eval.report.result import figures as curves
from casmi_eval.report.result.run_summary import run_summary
from casmi_eval.report.result.sentences import forecast_warnings
from casmi_eval.results import layout
from casmi_eval.results.details import Details
from casmi_eval.results.gathering import gathered_findings
from casmi_eval.results.parts import ResultParts, RunFacts
from casmi_eval.results.writing import (
    run_record,
    skipped_table,
    write_further_fits,
    write_guesses,
    write_labels,
    write_records,
    write_scores,
)
from casmi_eval.stored.formats import format_of_model
from casmi_eval.support.formats import MODEL_FORMAT_VERSION
from casmi_eval.support.steps import SUMMARY_FILE, Resources, step

_PEAK_TOLERANCE_DA = 0.01  # For the mirror plots of a method that has no search of its own.
_MOST_SHOWN_LABELS = 100
_BASELINES = {"control_mrr": "Control", "chance_mrr": "Chance", "prior_mrr": "Prior"}


def write_report(
    path: Path,
    *,
    molecules: pd.DataFrame,
    metrics: Metrics,
    run: dict[str, Any],
    findings: Findings,
    details: Details | Mapping[str, Opened],
    labels: pd.DataFrame | None = None,
    threads: int = 1,
) -> None:
    """Write one method's report. Whatever `findings` and `details` lack is left out of the page."""
    fit = findings.get("fit")
    threshold = metrics["threshold"] if not fit or fit["routing"] else None
    settings = flatten(run.get("config", {}))
    leaks = findings.get("leaks") or []
    is_estimate = run.get("scored_on") == "panel_estimate"
    shown_labels = [] if labels is None else plain(labels.head(_MOST_SHOWN_LABELS).to_dict("records"))
    examples = {} if is_estimate else first_screen.failure_examples(molecules, metrics)
    linked = {*examples.values(), *(label["molecule_id"] for label in shown_labels)}
    if isinstance(details, Details):
        # An estimate's `molecules` are the panel's, and the table has the user's own.
        table = annotated_rows(details, None if is_estimate else molecules, leaks, threads, linked=linked)
    else:
        table = judged_rows(molecules, details, leaks, threads, linked)
    of_labels = {label[name] for label in shown_labels for name in ("guess_smiles", "answer_smiles")}
    table["drawings"] += depictions(of_labels.difference(dict(table["drawings"])))
    slices = _slices(metrics)
    # A frozen model tells of the wide database that it was fitted with, even where it now runs without one.
    uses_wide = "wide_structures" in settings and settings.get("wide") != "false"
    bought = wide.bought(findings.get("wide", []) if uses_wide else [])
    write_page(
        path,
        "result.html",
        heading=result_heading(run, len(table["rows"])),
        warnings=first_screen.placed_warnings(run, findings),
        examples=examples,
        labels=shown_labels,
        n_labels=0 if labels is None else len(labels),
        metrics=metrics,
        run=run,
        findings=findings,
        fit=fit or {},
        settings=settings,
        slices=slices,
        weakest_slice=_weakest(slices),
        baselines=[(key, label) for key, label in _BASELINES.items() if metrics.get(key) is not None],
        generation=generation.gains(metrics),
        class3_outcomes=generation.class3_outcomes(molecules),
        wide=bought,
        wide_plots=wide.wide_plots([own.effect for own in bought]),
        wide_stages=wide.STAGES,
        min_molecules=MIN_MOLECULES_TO_RANK,
        leaks=_leaks(findings),
        advice=advice.CATEGORIES | (advice.WITHOUT_SPECTRA if "solution" in run else {}),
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


def _write_unscored_report(
    path: Path, *, run: dict[str, Any], findings: Findings, details: Details, threads: int
) -> None:
    """For a method that has neither answers nor a panel's estimate."""
    data = {**annotated_rows(details, None, [], threads), "tolerance_da": details.notes["tolerance_da"]}
    heading = result_heading(run, len(details.annotations))
    write_page(path, "unscored.html", heading=heading, run=run, findings=findings, data=data)


def _slices(metrics: Metrics) -> list[dict[str, Any]]:
    variables = {"class": metrics["by_class"], "route": metrics["by_route"], **metrics["by_slice"]}
    groups = []
    for variable, levels in variables.items():
        large = {level: scores["mrr"] for level, scores in levels.items() if scores["n"] >= MIN_MOLECULES_TO_RANK}
        worst = min(large, key=large.__getitem__) if len(set(large.values())) > 1 else None
        if len(levels) > 1:
            groups.append({"variable": variable, "levels": levels, "worst": worst})
    return groups


def _weakest(slices: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The group with the lowest slice. The first screen has the classes, so another variable says more."""
    groups = [group for group in slices if group["worst"] and group["variable"] not in ("class", "class 2", "class 3")]
    return min(groups, key=lambda group: group["levels"][group["worst"]]["mrr"], default=None)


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


@step("report", Resources(1500, threads="all"))
def write_result(out: Path, *, run_facts: RunFacts, parts: ResultParts, threads: int = 1) -> None:
    parts = parts.without_misleading_estimate()
    details = write_guesses(out, run_facts, parts)
    run, skipped = run_record(run_facts, parts), skipped_table(parts)
    findings = gathered_findings(run_facts, parts, skipped)
    model_format = format_of_model(parts.frozen_model().get("format_version", MODEL_FORMAT_VERSION))
    findings["warnings"][:0] = [*model_format.warnings, *forecast_warnings(findings.get("forecast"))]
    write_further_fits(out, run_facts, parts, findings)
    write_records(out, run, findings, skipped)

    page, molecules, metrics = out / layout.REPORT, parts.shown_molecules(), None
    if molecules is None:
        _write_unscored_report(page, run=run, findings=findings, details=details, threads=threads)
    else:
        molecules, metrics = write_scores(out, molecules, run_facts, parts, findings, threads)
        labels = write_labels(out, run_facts, parts)
        write_report(
            page,
            molecules=molecules,
            metrics=metrics,
            run=run,
            findings=findings,
            details=details,
            labels=labels,
            threads=threads,
        )
    (out / SUMMARY_FILE).write_text(run_summary(run, metrics, findings, details.annotations), encoding="utf-8")
