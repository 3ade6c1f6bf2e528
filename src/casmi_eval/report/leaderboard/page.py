"""A leaderboard as files: the page, the tables and the figures."""

from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.assessment.molecule_columns import numbers
from casmi_eval.comparison import leaderboard_text
from casmi_eval.comparison.leaderboard import Leaderboard, Standing, Summary
from casmi_eval.comparison.leaderboard_text import near_miss_means
from casmi_eval.comparison.names import shown_path
from casmi_eval.comparison.pairing import notes_about_fits
from casmi_eval.comparison.verdict import BETTER, UNTRUSTED, WORSE
from casmi_eval.report.compared_rows import ComparedRun, compared_rows
from casmi_eval.report.headings import compared_data
from casmi_eval.report.leaderboard.figures import figures
from casmi_eval.report.render import write_page

_MOST_RUNS_AS_A_LIST = 3
_EQUAL_DIGITS = 9
# By a pair's verdict, the colours of its first and of its second run.
_TONES = {BETTER: ("good", "bad"), WORSE: ("bad", "good"), UNTRUSTED: ("doubted", "doubted")}


class MatrixCell(NamedTuple):
    pair: int  # its place among the summary's pairs
    lead: float  # of the row's run
    tone: str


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


def _most_disputed_first(board: Leaderboard) -> pd.DataFrame:
    spread = np.std([numbers(table, "reciprocal_rank") for table in board.tables], axis=0).round(_EQUAL_DIGITS)
    return board.molecules.iloc[np.argsort(-spread, kind="stable")]


def _matrix(summary: Summary) -> list[list[MatrixCell | None]]:
    """A row and a column for each run. The diagonal is empty."""
    n_runs = len(summary["runs"])
    cells: list[list[MatrixCell | None]] = [[None] * n_runs for _ in range(n_runs)]
    for place, (first, second) in enumerate(combinations(range(n_runs), 2)):
        pair = summary["pairs"][place]
        own_tone, others_tone = _TONES.get(pair["verdict"], ("", ""))
        cells[first][second] = MatrixCell(place, pair["delta"], own_tone)
        cells[second][first] = MatrixCell(place, -pair["delta"], others_tone)
    return cells


def write_leaderboard_page(board: Leaderboard, path: Path, threads: int = 1) -> None:
    summary, runs = board.summary, list(map(ComparedRun, board.results, board.tables))
    data = compared_rows(_most_disputed_first(board), runs, threads)
    write_page(
        path,
        "compare.html",
        board=summary,
        subject=compared_data(board.results, summary["n"]),
        matrix=_matrix(summary) if len(runs) > _MOST_RUNS_AS_A_LIST else None,
        about_fits=notes_about_fits(summary["notes"], (run["fits"] for run in summary["runs"])),
        figures=figures(board),
        text=leaderboard_text,
        data={**data, "has_guesses": [not run["is_ranks_alone"] for run in summary["runs"]], "k": summary["k"]},
    )
