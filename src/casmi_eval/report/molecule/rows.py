"""The data behind a page's table of molecules."""

import shlex
from collections.abc import Collection, Mapping
from typing import Any, TypedDict

import pandas as pd

from casmi_eval.assessment.slices import slice_levels
from casmi_eval.panels.tables import Leak
from casmi_eval.report.drawing import depictions
from casmi_eval.report.molecule.opened import Opened, open_molecules
from casmi_eval.report.molecule.view import drawn_structures, view_fields
from casmi_eval.report.render import plain
from casmi_eval.results.details import Details

# These bound a page's size, and the time to write it. To explain a molecule costs several times more than to draw it.
MOST_DETAILED, MOST_EXPLAINED = 1000, 150
_Row = dict[str, Any]


class TableData(TypedDict):
    rows: list[_Row]
    drawings: list[tuple[str, list[Any] | None]]
    csv_columns: list[str]
    is_annotated: bool
    n_detailed: int
    n_explained: int


def _rows(table: pd.DataFrame) -> list[_Row]:
    return [{key: value for key, value in row.items() if value is not None} for row in plain(table.to_dict("records"))]


def _add_judgements(rows: list[_Row], molecules: pd.DataFrame, leaks: list[Leak]) -> None:
    by_id = {row["molecule_id"]: row for row in rows}
    for variable, levels in slice_levels(molecules).items():
        for name, level in zip(molecules["molecule_id"], levels, strict=True):
            by_id[name].setdefault("slices", {})[variable] = level
    for leak in leaks:
        if row := by_id.get(leak["molecule_id"]):
            row.setdefault("leaks", []).append({"kind": leak["kind"], "detail": leak.get("detail")})


def _drawn(rows: list[_Row], threads: int) -> list[tuple[str, list[Any] | None]]:
    return depictions((smiles for row in rows for smiles in drawn_structures(row)), threads)


def judged_rows(molecules: pd.DataFrame, opened: Mapping[str, Opened], leaks: list[Leak], threads: int) -> TableData:
    """For a ranking that was evaluated without a run."""
    rows = _rows(molecules)
    _add_judgements(rows, molecules, leaks)
    for row in rows:
        row.update(view_fields(opened.get(row["molecule_id"], {}), row))
    return TableData(
        rows=rows,
        drawings=_drawn(rows, threads),
        csv_columns=list(molecules),
        is_annotated=False,
        n_explained=0,
        n_detailed=len(rows),
    )


def annotated_rows(
    details: Details,
    molecules: pd.DataFrame | None,
    leaks: list[Leak],
    threads: int = 1,
    only: str | None = None,
    linked: Collection[str] = (),
) -> TableData:
    """A run's submitted molecules, most confident first. `molecules` judges them, if they have answers.

    The page links to the `linked` ids, so those are explained however far down they come.
    """
    table, answer_ranks = details.annotations, {}
    if molecules is not None:
        # An answer without a query has no annotation, but counts.
        ids = pd.Index(table["molecule_id"]).union(pd.Index(molecules["molecule_id"]), sort=False)
        table = table.set_index("molecule_id").reindex(ids).rename_axis("molecule_id")
        judged = molecules.set_index("molecule_id")
        table = table.join(judged.drop(columns=table.columns, errors="ignore")).reset_index()
        answer_ranks = {str(name): int(rank) for name, rank in judged["rank"].dropna().items()}
    if only is not None:
        table = table[table["molecule_id"] == only]
        molecules = None if molecules is None else molecules[molecules["molecule_id"] == only]
    rows = _rows(table.sort_values("confidence", ascending=False, kind="stable"))
    if molecules is not None:
        _add_judgements(rows, molecules, leaks)
    detailed = [row for place, row in enumerate(rows) if place < MOST_DETAILED or row["molecule_id"] in linked]
    ids = [row["molecule_id"] for row in detailed]
    outranked = [name for name in ids if answer_ranks.get(name, 1) > 1]
    explained = {*ids[:MOST_EXPLAINED], *outranked[:MOST_EXPLAINED], *linked}
    opened = open_molecules(details, ids, explained, answer_ranks)
    for row in detailed:
        row.update(view_fields(opened[row["molecule_id"]], row))
    for row in rows:
        if row["molecule_id"] not in explained:
            ends_options = ["--"] if row["molecule_id"].startswith("-") else []
            row["shell_id"] = shlex.join([*ends_options, row["molecule_id"]])
    return TableData(
        rows=rows,
        drawings=_drawn(rows, threads),
        csv_columns=list(table),
        is_annotated=True,
        n_explained=len(explained),
        n_detailed=len(detailed),
    )
