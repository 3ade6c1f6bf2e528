"""A leaderboard as flat tables, for a spreadsheet."""

import pandas as pd

from casmi_eval.comparison.leaderboard import Leaderboard
from casmi_eval.comparison.leaderboard_records import Standing, Summary
from casmi_eval.comparison.leaderboard_text import near_miss_means


def _row(run: Standing) -> dict[str, object]:
    row: dict[str, object] = {"place": run["place"], "name": run["name"], "path": run["path"], "n": run["n"]}
    row["mrr"] = run["mrr"]
    row["mrr_low"], row["mrr_high"] = run["mrr_interval"]
    row["recall"], row["conditional_mrr"] = run["recall"], run["conditional_mrr"]
    row |= {f"hit_at_{cutoff}": share for cutoff, share in run["hit_at"].items()}
    row["against_first"], row["first_share"] = run["against_first"], run["first_share"]
    row["n_only_solved"], row["n_only_first"] = len(run["only_solved"]), run["n_only_first"]
    row["n_leaked"] = run["n_leaked"]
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
