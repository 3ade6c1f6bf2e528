"""`casmi-eval compare`: a leaderboard of result folders, submissions and tables of scores."""

import argparse
from pathlib import Path

from casmi_eval.cli.options import add_comparison_arguments, comparison_options
from casmi_eval.comparison.leaderboard import rank_runs
from casmi_eval.comparison.leaderboard_text import format_leaderboard
from casmi_eval.comparison.names import named_path
from casmi_eval.comparison.sides import Options, open_runs
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.report.leaderboard.latex import latex_table
from casmi_eval.report.leaderboard.page import molecules_table, runs_table, write_leaderboard_page
from casmi_eval.report.render import as_json, write_text
from casmi_eval.results import output_kinds
from casmi_eval.results.overwriting import Output, check_outputs
from casmi_eval.support.atomic import delivering

_MAX_SEED = 2**64 - 1


def _seed(text: str) -> int:
    if not text.isdecimal() or len(text) > len(str(_MAX_SEED)) or int(text) > _MAX_SEED:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a whole number from 0 to {_MAX_SEED}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        type=named_path,
        metavar="[NAME=]RUN",
        help="a result folder, a submission, a table of scores or of published ranks, or another tool's results. "
        "Runs with one NAME are the repeats of one method",
    )
    parser.add_argument("--html", type=Path, metavar="F", help="write the page, with figures that save as SVG")
    parser.add_argument("--csv", type=Path, metavar="F", help="write a row per run")
    parser.add_argument("--molecules", type=Path, metavar="F", help="write a row per molecule, with each run's rank")
    parser.add_argument("--latex", type=Path, metavar="F", help="write the leaderboard as a LaTeX table")
    parser.add_argument("--seed", type=_seed, default=0, help="for intervals and tests (default: 0)")
    add_comparison_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    paths = [Path(run.path) for run in arguments.runs]
    named = [
        (arguments.csv, output_kinds.LEADERBOARD_TABLE),
        (arguments.molecules, output_kinds.LEADERBOARD_MOLECULES),
        (arguments.latex, output_kinds.LEADERBOARD_LATEX),
        (arguments.html, output_kinds.LEADERBOARD_PAGE),
    ]
    outputs = [Output(path, kind) for path, kind in named if path]
    check_outputs(outputs, [*paths, arguments.solution], force=arguments.force)
    entrants = open_runs(arguments.runs, Options(**comparison_options(arguments)))
    board = rank_runs(entrants, common=arguments.common, seed=arguments.seed)
    if arguments.csv:
        with delivering(arguments.csv) as draft:
            write_spreadsheet(runs_table(board.summary), draft)
    if arguments.molecules:
        with delivering(arguments.molecules) as draft:
            write_spreadsheet(molecules_table(board), draft)
    if arguments.latex:
        with delivering(arguments.latex) as draft:
            write_text(latex_table(board.summary), draft)
    if arguments.html:
        with delivering(arguments.html) as draft:
            write_leaderboard_page(board, draft, arguments.threads)
    print(as_json(board.summary) if arguments.json else format_leaderboard(board.summary))
    return 0
