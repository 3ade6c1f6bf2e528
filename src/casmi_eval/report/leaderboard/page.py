"""A leaderboard as files: the page, the tables and the figures."""

from pathlib import Path

import pandas as pd

from casmi_eval.assessment.molecule_columns import column_or_empty
from casmi_eval.comparison import leaderboard_text
from casmi_eval.comparison.leaderboard import Leaderboard, Standing, Summary
from casmi_eval.comparison.leaderboard_text import near_miss_means
from casmi_eval.comparison.names import shown_path
from casmi_eval.report.drawing import depictions
from casmi_eval.report.leaderboard.figures import figures
from casmi_eval.report.render import plain, write_page

_MAX_DRAWINGS = 5_000  # More would take longer than the comparison does.


def _row(run: Standing) -> dict[str, object]:
    row: dict[str, object] = {"place": run["place"], "name": run["name"], "path": shown_path(run["path"])}
    row["n"], row["mrr"] = run["n"], run["mrr"]
    row["mrr_low"], row["mrr_high"] = run["mrr_interval"]
    row["recall"], row["conditional_mrr"] = run["recall"], run["conditional_mrr"]
    row |= {f"hit_at_{cutoff}": share for cutoff, share in run["hit_at"].items()}
    row["against_first"], row["first_share"] = run["against_first"], run["first_share"]
    row["n_only_solved"], row["n_only_first"] = len(run["only_solved"]), run["n_only_first"]
    row["n_leaked"], row["n_answers"], row["is_trusted"] = run["n_leaked"], run["n_answers"], not run["doubts"]
    if fits := run["fits"]:
        row["n_fits"], row["sd_mrr"] = fits["n"], fits["sd_mrr"]
    if ties := run["ties"]:
        row["n_tied"], row["best_mrr"], row["worst_mrr"] = ties["n_tied"], ties["best_mrr"], ties["worst_mrr"]
    for level, scores in run["by_class"].items():
        row[f"class_{level}_mrr"] = scores["mrr"]
        row[f"class_{level}_mrr_low"], row[f"class_{level}_mrr_high"] = scores["mrr_interval"]
    row |= near_miss_means(run)
    for column, counts in run["near_misses"]["mces_statuses"].items() if run["near_misses"] else ():
        row |= {f"{column}_n_{status}": counts.get(status, 0) for status in ("lower_bound", "unfinished", "invalid")}
    return row


def runs_table(summary: Summary) -> pd.DataFrame:
    return pd.DataFrame([_row(run) for run in summary["runs"]])


def molecules_table(board: Leaderboard) -> pd.DataFrame:
    ranks = {
        f"rank: {run['name']}": table["rank"] for run, table in zip(board.summary["runs"], board.tables, strict=True)
    }
    return pd.concat([board.molecules, pd.DataFrame(ranks)], axis="columns")


def _by_molecule(board: Leaderboard, column: str) -> list[list[object]]:
    """For each molecule, every run's value."""
    cells = pd.concat([column_or_empty(table, column) for table in board.tables], axis="columns").astype(object)
    return cells.where(cells.notna(), None).to_numpy().tolist()


def write_leaderboard_page(board: Leaderboard, path: Path) -> None:
    rows = plain(board.molecules.to_dict("records"))
    structures = {row["answer_smiles"].split(",")[0] for row in rows if row.get("answer_smiles")}
    for row, ranks, guesses in zip(rows, _by_molecule(board, "rank"), _by_molecule(board, "top_smiles"), strict=True):
        row.update(ranks=plain(ranks), guesses=guesses)
        structures.update(filter(None, guesses))
    drawings = depictions(structures) if len(structures) <= _MAX_DRAWINGS else []
    names = [run["name"] for run in board.summary["runs"]]
    has_guesses = [not run["is_ranks_alone"] for run in board.summary["runs"]]
    write_page(
        path,
        "compare.html",
        board=board.summary,
        figures=figures(board),
        text=leaderboard_text,
        data={"rows": rows, "drawings": drawings, "names": names, "has_guesses": has_guesses, "k": board.summary["k"]},
    )
