"""A sweep as files: its page, its table and its figures."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.assessment.trust import doubts_of
from casmi_eval.comparison.fits import Fits
from casmi_eval.comparison.sweeps import MEASURES, Series, series_of
from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.report.plots import Line, line_plot
from casmi_eval.report.render import as_json, write_page, write_text
from casmi_eval.results.assessing import MOLECULES_FILE
from casmi_eval.results.fits import read_fits
from casmi_eval.results.folders import Result, load_result
from casmi_eval.support.steps import SUMMARY_FILE, Resources, step

_FORMAT_VERSION = 1
_LONGEST_LABEL = 12
_BASES = {"queries": "the queries", "panel": "a panel", "panel_estimate": "a panel, since the queries have no answers"}
_BEST_OF_MANY = "The best of several values scores a little too high, since it was chosen on the same molecules."


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _molecules(result: Result, estimate: Path | None) -> pd.DataFrame | None:
    """Those with answers and no known leak. A panel stands in only where the result's own report shows it."""
    if result.has_answers:
        molecules = result.molecules
    elif estimate and (estimate / MOLECULES_FILE).exists() and not result.leaked_ids:
        molecules = pd.read_parquet(estimate / MOLECULES_FILE)
    else:
        return None
    return molecules[~molecules["molecule_id"].map(normal_id).isin(result.leaked_ids)].set_index("molecule_id")


def _fits(result: Result, folder: Path, molecules: pd.DataFrame) -> Fits:
    """Without answers, the folder's fits are those on the panel."""
    repeats = result.fits if result.has_answers else read_fits(folder)
    return Fits.of(replace(result, fits=repeats), molecules.reset_index(), result.run["k"])


def _doubts(result: Result, molecules: pd.DataFrame) -> list[str]:
    return result.doubts if result.has_answers else doubts_of(molecules, result.run["config"], is_panel=True)


def _plot(series: Series, measure: str) -> dict[str, Any] | None:
    """Values are evenly spaced in the order given, since they need be neither numbers nor on one scale."""
    figures, places = [point["figures"][measure] for point in series["points"]], range(len(series["points"]))
    lines = [Line(MEASURES[measure], places, [figure["value"] for figure in figures], colour=1, dots=True)]
    if (first := figures[0]["value"]) is not None:
        for side, label in enumerate(("Lower bound", "Upper bound")):
            bounds = [figure["change_interval"] for figure in figures]
            heights = [None if own is None else min(1, max(0, first + own[side])) for own in bounds]
            lines.append(Line(label, places, heights, dashed=True))
    labels = [_as_text(point["value"])[-_LONGEST_LABEL:] for point in series["points"]]
    return line_plot(MEASURES[measure], lines, x_label=series["setting"], y_label=MEASURES[measure], x_names=labels)


def _table(all_series: list[Series]) -> pd.DataFrame:
    rows = []
    for series in all_series:
        for point in series["points"]:
            row = {"setting": series["setting"], "value": _as_text(point["value"]), "method": point["method"]}
            row["compared_with"] = series["points"][0]["method"]
            numbers: dict[str, float | None] = {}
            for measure, figure in point["figures"].items():
                low, high = figure["change_interval"] or (None, None)
                numbers |= {measure: figure["value"], f"{measure}_change": figure["change"]}
                numbers |= {f"{measure}_change_low": low, f"{measure}_change_high": high}
            rows.append({**row, **numbers})
    return pd.DataFrame(rows)


def _lines(all_series: list[Series]) -> list[str]:
    lines = []
    for series in all_series:
        scores = [f"{_as_text(each['value'])}: {each['figures']['mrr']['value']:.3f}" for each in series["points"]]
        others = "".join(f", with {name} {_as_text(value)}" for name, value in series["others"].items())
        lines.append(f"MRR by {series['setting']}{others}: {'; '.join(scores)}")
    return lines


@step("draw_sweep", Resources())
def draw_sweep(
    out: Path,
    *,
    name: str,
    points: dict[str, dict[str, Any]],
    results: dict[str, Path],
    estimates: dict[str, Path | None],
) -> None:
    loaded = {point: load_result(folder) for point, folder in results.items()}
    tables = {point: table for point in points if (table := _molecules(loaded[point], estimates[point])) is not None}
    ids = sorted(set.intersection(*(set(table.index) for table in tables.values()))) if tables else []
    run = next(iter(loaded.values())).run
    is_frozen_estimate = run["scored_on"] == "panel_estimate" and any(
        each.run["config"]["model"] for each in loaded.values()
    )
    if len(tables) < len(points) or not ids or is_frozen_estimate:
        why = "its methods share no molecules with answers. Give a `solution`"
        (out / SUMMARY_FILE).write_text(f"The sweep of {name} is not drawn: {why}.", encoding="utf-8")
        return
    notes = [f"{point}: {doubt}" for point, table in tables.items() for doubt in _doubts(loaded[point], table)]
    if leaked := frozenset().union(*(result.leaked_ids for result in loaded.values())):
        notes.append(f"{len(leaked)} molecules with a known leak are left out.")
    fits = {point: _fits(loaded[point], results[point], table.loc[ids]) for point, table in tables.items()}
    all_series = series_of(points, fits, run["identity"], run["seed"])
    n_fits = max(map(len, fits.values()))
    facts = {key: run[key] for key in ("scored_on", "k", "simulated")}
    record = {
        "format_version": _FORMAT_VERSION,
        "method": name,
        **facts,
        "n": len(ids),
        "n_fits": n_fits,
        "notes": notes,
    }
    write_text(as_json(record | {"series": all_series}) + "\n", out / f"sweep-{name}.json")
    write_spreadsheet(_table(all_series), out / f"sweep-{name}.csv")
    drawn = [(series, [plot for key in MEASURES if (plot := _plot(series, key))]) for series in all_series]
    words = {"basis": _BASES[run["scored_on"]], "best_of_many": _BEST_OF_MANY, "measures": MEASURES}
    write_page(out / f"sweep-{name}.html", "sweep.html", sweep=record, drawn=drawn, as_text=_as_text, **words)
    over_fits = f", as means of {n_fits} fits" if n_fits > 1 else ""
    lines = [
        f"Sweep of {name}, on {words['basis']}{over_fits}",
        *_lines(all_series),
        *(f"Warning: {note}" for note in notes),
    ]
    (out / SUMMARY_FILE).write_text("\n  ".join(lines), encoding="utf-8")
