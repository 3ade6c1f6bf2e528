"""A leaderboard as files: the page, the tables and the figures."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from casmi_eval.comparison import leaderboard_text
from casmi_eval.comparison.leaderboard import Entrant, Leaderboard, rank_runs
from casmi_eval.comparison.leaderboard_records import Summary
from casmi_eval.comparison.pairing import ids_of_all
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.report.drawing import depictions
from casmi_eval.report.leaderboard.figures import figures
from casmi_eval.report.leaderboard.latex import latex_table
from casmi_eval.report.leaderboard.tables import molecules_table, runs_table
from casmi_eval.report.render import plain, write_page
from casmi_eval.results.folders import leaked_ids, load_result
from casmi_eval.support.atomic import replacing

_MAX_DRAWINGS = 5_000  # More would take longer than the comparison does.


def as_json(summary: Summary) -> str:
    return json.dumps(summary, indent=2, allow_nan=False)


def write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def _by_molecule(board: Leaderboard, column: str) -> list[list[object]]:
    """For each molecule, every run's value."""
    cells = pd.concat([table.reindex(columns=[column]) for table in board.tables], axis="columns").astype(object)
    return cells.where(cells.notna(), None).to_numpy().tolist()


def write_leaderboard_page(board: Leaderboard, path: Path) -> None:
    rows = plain(board.molecules.to_dict("records"))
    structures = {row["answer_smiles"].split(",")[0] for row in rows if row["answer_smiles"]}
    for row, ranks, guesses in zip(rows, _by_molecule(board, "rank"), _by_molecule(board, "top_smiles"), strict=True):
        row.update(ranks=plain(ranks), guesses=guesses)
        structures.update(filter(None, guesses))
    drawings = depictions(structures) if len(structures) <= _MAX_DRAWINGS else []
    names = [run["name"] for run in board.summary["runs"]]
    write_page(
        path,
        "compare.html",
        board=board.summary,
        figures=figures(board),
        text=leaderboard_text,
        data={"rows": rows, "drawings": drawings, "names": names, "k": board.summary["k"]},
    )


def write_method_leaderboard(results: Mapping[str, Path], out: Path, *, seed: int = 0) -> str:
    """Compare a run's methods, into `out/compare.*`. Returns lines for the terminal; none without answers."""
    entrants = [
        Entrant(name, replace(load_result(folder), name=name), leaked_ids(folder)) for name, folder in results.items()
    ]
    if not all(entrant.result.has_answers for entrant in entrants):
        return ""
    if not ids_of_all([entrant.result for entrant in entrants]):
        return "No molecule is common to all methods, so there is no leaderboard."
    board = rank_runs(entrants, common=True, seed=seed)
    write_text(as_json(board.summary) + "\n", out / "compare.json")
    write_text(latex_table(board.summary), out / "compare.tex")
    write_spreadsheet(runs_table(board.summary), out / "compare.csv")
    write_spreadsheet(molecules_table(board), out / "compare_molecules.csv")
    write_leaderboard_page(board, out / "compare.html")
    return leaderboard_text.format_leaderboard(board.summary, brief=True)
