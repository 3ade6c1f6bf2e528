"""`casmi-eval check`: whether the contest would accept a submission."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from casmi_eval.cli.options import add_common_arguments
from casmi_eval.contest.checker import check_submission
from casmi_eval.io.fields.values import quoted

EXIT_REJECTED = 1
_MAX_LINES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("submission", type=Path, metavar="SUBMISSION")
    parser.add_argument("--queries", type=Path, metavar="F", help="the query spectra, to find molecules left out")
    parser.add_argument("--group-by", metavar="FIELD", help="the field of the queries that holds the molecule id")
    add_common_arguments(parser)


def _print_some(label: str, lines: list[str]) -> None:
    for line in lines[:_MAX_LINES]:
        print(f"{label}: {line}")
    if len(lines) > _MAX_LINES:
        print(f"{label}: {len(lines) - _MAX_LINES} more; --json lists all")


def execute(arguments: argparse.Namespace) -> int:
    check = check_submission(
        arguments.submission, arguments.queries, k=arguments.k, identity=arguments.identity, group_by=arguments.group_by
    )
    if arguments.json:
        wasted = [slot._asdict() for slot in check.wasted]
        print(json.dumps({"accepted": not check.rejections, **asdict(check), "wasted": wasted}, indent=2))
    else:
        _print_some("wasted", [f"{quoted(name)}, guess {rank}: {cause}" for name, rank, cause in check.wasted])
        _print_some("warning", check.warnings)
        _print_some("fault", check.rejections)
        counts = f"molecules: {check.n_molecules}; wasted slots: {len(check.wasted)}; unused: {check.n_unused_slots}"
        print("The contest would reject this file." if check.rejections else f"The contest would accept it ({counts}).")
    return EXIT_REJECTED if check.rejections else 0
