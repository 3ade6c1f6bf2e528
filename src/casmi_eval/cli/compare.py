"""`casmi-eval compare`: a leaderboard of result folders, submissions and tables of scores."""

import argparse
from pathlib import Path

from casmi_eval.cli.options import add_comparison_arguments, check_outputs, comparison_options
from casmi_eval.comparison.leaderboard import Entrant, rank_runs
from casmi_eval.comparison.leaderboard_text import format_leaderboard
from casmi_eval.comparison.sides import Options, open_runs
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.report.leaderboard.latex import latex_table
from casmi_eval.report.leaderboard.page import molecules_table, runs_table, write_leaderboard_page
from casmi_eval.report.render import as_json, write_text
from casmi_eval.results.folders import leaked_ids


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a result folder, a submission or a table of scores")
    parser.add_argument("--html", type=Path, metavar="F", help="write the page, with figures that save as SVG")
    parser.add_argument("--csv", type=Path, metavar="F", help="write a row per run")
    parser.add_argument("--molecules", type=Path, metavar="F", help="write a row per molecule, with each run's rank")
    parser.add_argument("--latex", type=Path, metavar="F", help="write the leaderboard as a LaTeX table")
    parser.add_argument("--seed", type=_seed, default=0, help="for intervals and tests (default: 0)")
    add_comparison_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    paths = [Path(text) for text in arguments.runs]
    check_outputs([arguments.html, arguments.csv, arguments.molecules, arguments.latex], [*paths, arguments.solution])
    options = Options(**comparison_options(arguments))
    entrants = [
        Entrant(text, result, leaked_ids(Path(text)))
        for text, result in zip(arguments.runs, open_runs(paths, options), strict=True)
    ]
    board = rank_runs(entrants, common=arguments.common, seed=arguments.seed)
    if arguments.csv:
        write_spreadsheet(runs_table(board.summary), arguments.csv)
    if arguments.molecules:
        write_spreadsheet(molecules_table(board), arguments.molecules)
    if arguments.latex:
        write_text(latex_table(board.summary), arguments.latex)
    if arguments.html:
        write_leaderboard_page(board, arguments.html)
    print(as_json(board.summary) if arguments.json else format_leaderboard(board.summary))
    return 0
