"""`casmi-eval diff`: compare two result folders or submissions."""

import argparse
import json
from pathlib import Path

from casmi_eval.cli.options import add_comparison_arguments, comparison_options
from casmi_eval.comparison.diff import diff_results
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.comparison.names import by_name, named_path
from casmi_eval.comparison.sides import Options, open_sides
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.report.diff.page import write_diff_page
from casmi_eval.results import output_kinds
from casmi_eval.results.overwriting import Output, check_outputs
from casmi_eval.support.atomic import delivering
from casmi_eval.support.errors import InputError

EXIT_REGRESSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "old",
        type=named_path,
        metavar="[NAME=]OLD",
        help="a result folder, a submission, a table of scores or another tool's results",
    )
    parser.add_argument(
        "new",
        type=named_path,
        metavar="[NAME=]NEW",
        nargs="*",
        help="another; without it, OLD is compared with its previous version. Runs with one NAME are repeats",
    )
    parser.add_argument("--fail-on-regression", action="store_true", help="exit 1 if NEW is worse, or a slice of it is")
    parser.add_argument("--html", type=Path, metavar="F", help="write the diff page")
    parser.add_argument("--csv", type=Path, metavar="F", help="write a row per molecule")
    add_comparison_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    named = [(arguments.csv, output_kinds.DIFF_TABLE), (arguments.html, output_kinds.DIFF_PAGE)]
    outputs = [Output(path, kind) for path, kind in named if path]
    runs = [arguments.old, *arguments.new]
    methods = by_name(runs)
    if len(methods) > 2:
        raise InputError(
            f"these are {len(methods)} methods, and a diff is of two. Give the repeats of a method one name, as in "
            "`old=a1 old=a2 new=b1 new=b2`, or use `casmi-eval compare`."
        )
    check_outputs(outputs, [*(Path(run.path) for run in runs), arguments.solution], force=arguments.force)
    old_paths, *new_paths = (tuple(Path(run.path) for run in fits) for fits in methods)
    options, names = Options(**comparison_options(arguments)), [fits[0].name for fits in methods]
    old, new = open_sides(old_paths, new_paths[0] if new_paths else None, options, names)
    diff = diff_results(old, new, common=arguments.common, seed=new.run.get("seed", 0))
    if arguments.fail_on_regression and not diff.summary["has_answers"]:
        raise InputError("--fail-on-regression needs answers on both sides. Add --solution F.")
    if arguments.csv:
        with delivering(arguments.csv) as draft:
            write_spreadsheet(diff.molecules, draft)
    if arguments.html:
        with delivering(arguments.html) as draft:
            write_diff_page(draft, diff, arguments.threads)
    print(json.dumps(diff.summary, indent=2) if arguments.json else format_diff(diff.summary))
    return EXIT_REGRESSION if arguments.fail_on_regression and diff.summary["regression"] else 0
