"""The data behind a page's table of molecules."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypedDict

import pandas as pd

from casmi_eval.assessment.molecule_columns import column_or_empty
from casmi_eval.assessment.slices import level_in_words, slice_levels, variable_in_words
from casmi_eval.chem.identity.keys import quick_formula
from casmi_eval.contest.submission import ANSWER_SEPARATOR
from casmi_eval.panels.tables import Leak
from casmi_eval.report.drawing import depictions
from casmi_eval.report.molecule.opened import Candidate, Opened, open_molecules
from casmi_eval.report.molecule.view import drawn_structures, shell_id, view_fields
from casmi_eval.report.render import plain
from casmi_eval.results import layout
from casmi_eval.results.details import SHOWN_GUESSES, Details

# These bound a page's size, and the time to write it. To explain a molecule costs several times more than to draw it.
MOST_DRAWN_STRUCTURES, MOST_DETAILED, MOST_EXPLAINED = 30_000, 1000, 150
# In the annotations these names are of the first guess, and in the table of molecules of the spectra as they came.
_STATED = {"adduct": "stated_adduct", "polarity": "stated_polarity"}
_MZ_DIGITS = 4
Row = dict[str, Any]
Drawings = list[tuple[str, list[Any] | None]]


class TableData(TypedDict):
    rows: list[Row]
    drawings: Drawings
    csv_columns: list[str]
    is_annotated: bool
    n_detailed: int
    n_explained: int


def as_rows(table: pd.DataFrame) -> list[Row]:
    """A missing value has no key."""
    return [{key: value for key, value in row.items() if value is not None} for row in plain(table.to_dict("records"))]


def _formulas(structures: pd.Series) -> pd.Series:
    """Of several accepted answers, the first one's."""
    distinct = structures.dropna().unique()
    return structures.map({smiles: quick_formula(smiles.split(ANSWER_SEPARATOR)[0]) or None for smiles in distinct})


def _answer_names(details: Details, molecules: pd.DataFrame) -> pd.Series:
    """By molecule id. Only a ranked answer has a name."""
    candidates = details.rows_of(layout.DETAIL_CANDIDATES, molecules["molecule_id"].tolist())
    answer_ranks = candidates["molecule_id"].map(molecules.set_index("molecule_id")["rank"].astype(float))
    return candidates[candidates["rank"] == answer_ranks].set_index("molecule_id")["name"]


def judged_table(molecules: pd.DataFrame) -> pd.DataFrame:
    """A ranking's table of molecules, with the formulas that a row shows."""
    formulas = {"formula": "top_smiles", "answer_formula": "answer_smiles"}
    found = {name: _formulas(molecules[column]) for name, column in formulas.items() if column in molecules}
    return molecules.rename(columns=_STATED).assign(**found)


def annotated_table(details: Details, molecules: pd.DataFrame | None) -> pd.DataFrame:
    """A run's annotations, joined with the `molecules` that judge them, if they have answers."""
    if molecules is None:
        return details.annotations
    judged = molecules.rename(columns=_STATED).set_index("molecule_id")
    judged = judged.assign(answer_name=_answer_names(details, molecules))
    judged = judged.assign(answer_formula=_formulas(column_or_empty(judged, "answer_smiles")))
    # An answer without a query has no annotation, but counts.
    ids = pd.Index(details.annotations["molecule_id"]).union(judged.index, sort=False)
    table = details.annotations.set_index("molecule_id").reindex(ids).rename_axis("molecule_id")
    for name in table.columns.intersection(judged.columns):
        table[name] = table[name].where(table[name].notna(), judged[name].reindex(ids))
    return table.join(judged.drop(columns=table.columns, errors="ignore")).reset_index()


def _add_judgements(rows: list[Row], molecules: pd.DataFrame, leaks: list[Leak]) -> None:
    by_id = {row["molecule_id"]: row for row in rows}
    for variable, levels in slice_levels(molecules).items():
        for name, level in zip(molecules["molecule_id"], levels, strict=True):
            by_id[name].setdefault("slices", {})[variable_in_words(variable)] = level_in_words(variable, level)
    for leak in leaks:
        if row := by_id.get(leak["molecule_id"]):
            row.setdefault("leaks", []).append({"kind": leak["kind"], "detail": leak.get("detail")})


def add_other_mzs(details: Details, rows: list[Row]) -> None:
    """A row shows the m/z of one ion, but the search must find those of the molecule's other ions too."""
    spectra = details.spectra([row["molecule_id"] for row in rows])
    mzs = spectra["precursor_mz"].astype(float).round(_MZ_DIGITS).groupby(spectra["molecule_id"]).unique()
    for row in rows:
        shown = round(row.get("precursor_mz", 0), _MZ_DIGITS)
        if others := [float(mz) for mz in mzs.get(row["molecule_id"], []) if mz > 0 and mz != shown]:
            row["other_mzs"] = others


def add_details(details: Details, rows: list[Row], detailed: Collection[str], explained: Collection[str]) -> None:
    """Let the rows with the `detailed` ids open to their evidence. All but the `explained` name `show` for the rest."""
    chosen = [row for row in rows if row["molecule_id"] in detailed]
    answer_ranks = {row["molecule_id"]: int(row["rank"]) for row in chosen if "rank" in row}
    opened = open_molecules(details, [row["molecule_id"] for row in chosen], set(explained), answer_ranks)
    for row in chosen:
        row.update(view_fields(opened[row["molecule_id"]], row))
    for row in rows:
        if row["molecule_id"] not in explained:
            row["shell_id"] = shell_id(row["molecule_id"])


def opened_guesses(guesses: Sequence[str]) -> Opened:
    """All that a file tells of a molecule."""
    shown = [Candidate(smiles=smiles, rank=rank) for rank, smiles in enumerate(guesses[:SHOWN_GUESSES], 1) if smiles]
    return Opened(guesses=shown) if shown else Opened()


def _listed_structures(row: Row) -> Iterator[str | None]:
    yield row.get("smiles") or row.get("top_smiles")
    yield row.get("answer_smiles", "").split(ANSWER_SEPARATOR)[0]


def drawings_of(rows: Iterable[Row], threads: int = 1) -> Drawings:
    """The structures of as many rows from the top as a page can hold."""
    structures: set[str] = set()
    for row in rows:
        if len(structures) >= MOST_DRAWN_STRUCTURES:
            break
        structures.update(filter(None, [*_listed_structures(row), *drawn_structures(row)]))
    return depictions(structures, threads)


def _linked_first(rows: list[Row], linked: Collection[str]) -> list[Row]:
    return sorted(rows, key=lambda row: row["molecule_id"] not in linked)


def judged_rows(
    molecules: pd.DataFrame, opened: Mapping[str, Opened], leaks: list[Leak], threads: int, linked: Collection[str] = ()
) -> TableData:
    """For a ranking that was evaluated without a run."""
    table = judged_table(molecules)
    rows = as_rows(table)
    _add_judgements(rows, molecules, leaks)
    for row in rows:
        row.update(view_fields(opened.get(row["molecule_id"], {}), row))
    return TableData(
        rows=rows,
        drawings=drawings_of(_linked_first(rows, linked), threads),
        csv_columns=list(table),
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
    table = annotated_table(details, molecules)
    if only is not None:
        table = table[table["molecule_id"] == only]
        molecules = None if molecules is None else molecules[molecules["molecule_id"] == only]
    rows = as_rows(table.sort_values("confidence", ascending=False, kind="stable"))
    if molecules is not None:
        _add_judgements(rows, molecules, leaks)
    ids = [row["molecule_id"] for row in rows]
    outranked = [row["molecule_id"] for row in rows[:MOST_DETAILED] if row.get("rank", 1) > 1]
    detailed = {*ids[:MOST_DETAILED], *linked}
    explained = {*ids[:MOST_EXPLAINED], *outranked[:MOST_EXPLAINED], *linked}
    add_details(details, rows, detailed, explained)
    add_other_mzs(details, rows)
    return TableData(
        rows=rows,
        drawings=drawings_of(_linked_first(rows, linked), threads),
        csv_columns=list(table),
        is_annotated=True,
        n_explained=len(explained),
        n_detailed=len(detailed),
    )
