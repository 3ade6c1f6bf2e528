"""The step that compares a run's methods with each other."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from casmi_eval.comparison import leaderboard_text
from casmi_eval.comparison.diff import correct_among, diff_results
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.comparison.leaderboard import Entrant, rank_runs
from casmi_eval.comparison.pairing import ids_of_all, with_shared_ids
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.report.diff.page import write_diff_page
from casmi_eval.report.leaderboard.latex import latex_table
from casmi_eval.report.leaderboard.page import molecules_table, runs_table, write_leaderboard_page
from casmi_eval.report.render import as_json, write_text
from casmi_eval.results.folders import load_result
from casmi_eval.support.formats import MANIFEST
from casmi_eval.support.steps import SUMMARY_FILE, Resources, step


def write_method_diffs(results: Mapping[str, Path], out: Path, *, seed: int = 0, threads: int = 1) -> str:
    """Diff each later method against the first, into `out/<old>-vs-<new>/`. Returns lines for the terminal."""
    first, *later = (replace(load_result(folder), name=name) for name, folder in results.items())
    # Methods that build their panels differently may share only some molecules; the diff's notes then say so.
    diffs = [diff_results(first, other, common=True, seed=seed) for other in later]
    correct_among(diffs)
    lines = []
    for diff in diffs:
        folder = Path(out) / f"{first.name}-vs-{diff.summary['new']}"
        write_spreadsheet(diff.molecules, folder / "diff.csv")
        write_text(as_json(diff.summary) + "\n", folder / "diff.json")
        write_diff_page(folder / "diff.html", diff, threads)
        lines.append(format_diff(diff.summary, brief=True))
    return "\n".join(lines)


def write_method_leaderboard(results: Mapping[str, Path], out: Path, *, seed: int = 0, threads: int = 1) -> str:
    """Compare a run's methods, into `out/compare.*`. Returns lines for the terminal; none without answers."""
    entrants = [Entrant(name, replace(load_result(folder), name=name)) for name, folder in results.items()]
    if not all(entrant.result.has_answers for entrant in entrants):
        return ""
    if not ids_of_all(with_shared_ids([entrant.result for entrant in entrants])):
        return "No molecule is common to all methods, so there is no leaderboard."
    board = rank_runs(entrants, common=True, seed=seed)
    write_text(as_json(board.summary) + "\n", out / "compare.json")
    write_text(latex_table(board.summary), out / "compare.tex")
    write_spreadsheet(runs_table(board.summary), out / "compare.csv")
    write_spreadsheet(molecules_table(board), out / "compare_molecules.csv")
    write_leaderboard_page(board, out / "compare.html", threads)
    return leaderboard_text.format_leaderboard(board.summary, brief=True)


@step("diff", Resources(1500, threads="all"))
def diff_methods(out: Path, *, results: dict[str, Path], sweeps: dict[str, Path], seed: int, threads: int = 1) -> None:
    parts = [
        write_method_diffs(results, out, seed=seed, threads=threads),
        write_method_leaderboard(results, out, seed=seed, threads=threads),
    ]
    for folder in sweeps.values():
        shutil.copytree(folder, out, ignore=shutil.ignore_patterns(MANIFEST, SUMMARY_FILE), dirs_exist_ok=True)
        parts.append((folder / SUMMARY_FILE).read_text(encoding="utf-8"))
    (out / SUMMARY_FILE).write_text("\n\n".join(filter(None, parts)), encoding="utf-8")
