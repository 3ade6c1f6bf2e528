"""The step that compares a run's methods with each other."""

from pathlib import Path

from casmi_eval.report.diff.page import write_method_diffs
from casmi_eval.report.leaderboard.page import write_method_leaderboard
from casmi_eval.support.steps import SUMMARY_FILE, Resources, step


@step("diff", "Compare the methods, and diff each against the first.", "evaluate", Resources(), group="reports")
def diff_methods(out: Path, *, results: dict[str, Path], seed: int) -> None:
    parts = [write_method_diffs(results, out, seed=seed), write_method_leaderboard(results, out, seed=seed)]
    (out / SUMMARY_FILE).write_text("\n\n".join(filter(None, parts)), encoding="utf-8")
