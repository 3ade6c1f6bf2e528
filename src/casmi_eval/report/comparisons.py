"""Steps that compare: methods with each other, and search settings."""

import json
from pathlib import Path

from casmi_eval.report.diff.page import write_method_diffs
from casmi_eval.report.leaderboard.page import write_method_leaderboard
from casmi_eval.report.searches.page import write_search_comparison
from casmi_eval.results.folders import FORMAT_VERSION
from casmi_eval.settings import Peaks, Pool
from casmi_eval.support.steps import SUMMARY_FILE, Resources, step


@step("diff", "Compare the methods, and diff each against the first.", "evaluate", Resources(), group="reports")
def diff_methods(out: Path, *, results: dict[str, Path], seed: int) -> None:
    parts = [write_method_diffs(results, out, seed=seed), write_method_leaderboard(results, out, seed=seed)]
    (out / SUMMARY_FILE).write_text("\n\n".join(filter(None, parts)), encoding="utf-8")


@step(
    "compare_searches",
    "Find which measures tell search settings apart.",
    "evaluate",
    Resources(2500, per_library_mb=0.6),
)
def write_compared_searches(
    out: Path,
    *,
    queries: Path,
    purpose: str,
    scored: dict[str, Path],
    references: dict[str, list[Path]],
    answers: Path,
    catalog: Path,
    index: Path,
    database: list[Path],
    pool: Pool,
    peaks: Peaks,
    k: int,
) -> None:
    # Imported here to spare each diff the search kernels' start-up.
    from casmi_eval.assessment.search_comparison import compare_searches
    from casmi_eval.database.database import Database
    from casmi_eval.library.library import Library
    from casmi_eval.ranking.policy import NEVER, Policy

    policy = Policy(NEVER, max(pool.sizes), max(pool.tolerances_ppm))
    sources = Library(catalog, index), Database(database)
    comparison = compare_searches(queries, purpose, scored, references, answers, *sources, policy, peaks, k)
    (out / "comparison.json").write_text(json.dumps({"format_version": FORMAT_VERSION, **comparison}), encoding="utf-8")
    write_search_comparison(out / "comparison.html", comparison)
