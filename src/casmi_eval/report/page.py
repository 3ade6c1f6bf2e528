"""`report.html`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.evaluation.changes import flatten
from casmi_eval.evaluation.findings import Findings
from casmi_eval.evaluation.metrics import Metrics
from casmi_eval.evaluation.slices import MIN_MOLECULES_TO_RANK, slice_levels
from casmi_eval.report import advice, curves
from casmi_eval.report.drawing import compact_peaks, depictions
from casmi_eval.report.render import plain, write_page
from casmi_eval.validation.notes import Leak

_PEAK_TOLERANCE_DA = 0.01  # For the mirror plots of a method that has no search of its own.


def write_report(
    path: Path,
    *,
    molecules: pd.DataFrame,
    metrics: Metrics,
    run: dict[str, Any],
    findings: Findings,
    details: Mapping[str, dict[str, Any]],
    threads: int = 1,
) -> None:
    """Write one method's report. Whatever `findings` and `details` lack is left out of the page."""
    fit = findings.get("fit")
    threshold = metrics["threshold"] if not fit or fit["routing"] else None
    settings = flatten(run.get("config", {}))
    table = _table_data(molecules.reset_index(drop=True), details, findings.get("leaks") or [], threads)
    write_page(
        path,
        "report.html",
        metrics=metrics,
        run=run,
        findings=findings,
        fit=fit or {},
        settings=settings,
        slices=_slices(metrics),
        min_molecules=MIN_MOLECULES_TO_RANK,
        leaks=_leaks(findings),
        advice=advice.CATEGORIES,
        threshold_plots=curves.threshold_plots(findings.get("threshold_curves") or [], threshold),
        pool_plots=curves.pool_plots(findings.get("pool_curves") or [], fit["pool_size"] if fit else None),
        tolerance_label=curves.tolerance_label,
        reliability_plots=curves.reliability_plots(metrics["reliability"]),
        router_plots=curves.router_plots(findings.get("router")),
        data={**table, "tolerance_da": float(settings.get("search.tolerance_da", _PEAK_TOLERANCE_DA))},
    )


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


def _opened_row(detail: dict[str, Any], row: dict[str, Any]) -> dict[str, Any]:
    """What an opened row shows. Where `detail` is silent, the table still knows the answer and the first guess."""
    answer = detail.get("answer") or (row.get("answer_smiles") and {"smiles": row["answer_smiles"].split(",")[0]})
    guesses = detail.get("guesses") or ([{"smiles": row["top_smiles"], "rank": 1}] if row.get("top_smiles") else [])
    mirror = detail.get("mirror")
    if mirror:
        peaks = {side: compact_peaks(mirror.get(side, [])) for side in ("query", "reference")}
        mirror = {**plain({key: value for key, value in mirror.items() if key not in peaks}), **peaks}
    return {"answer": plain(answer), "guesses": plain(guesses), "mirror": mirror}


def _structures(row: dict[str, Any]) -> Iterator[str | None]:
    for candidate in filter(None, [row["answer"], *row["guesses"]]):
        yield candidate.get("smiles")
    yield (row["mirror"] or {}).get("reference_smiles")


def _table_data(
    molecules: pd.DataFrame, details: Mapping[str, dict[str, Any]], leaks: list[Leak], threads: int
) -> dict[str, Any]:
    leaks_of: dict[str, list[dict[str, Any]]] = {}
    for leak in leaks:
        leaks_of.setdefault(leak["molecule_id"], []).append({"kind": leak["kind"], "detail": leak.get("detail")})
    levels = {variable: column.tolist() for variable, column in slice_levels(molecules).items()}
    rows = plain(molecules.to_dict("records"))
    for index, row in enumerate(rows):
        row.update(_opened_row(details.get(row["molecule_id"], {}), row))
        row["slices"] = {variable: column[index] for variable, column in levels.items()}
        row["leaks"] = plain(leaks_of.get(row["molecule_id"], []))
    return {"rows": rows, "drawings": depictions((smiles for row in rows for smiles in _structures(row)), threads)}
