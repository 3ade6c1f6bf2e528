"""`casmi-eval score`: the contest's score of a submission."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from casmi_eval.assessment.summary import format_summary, summarise
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.contest.scorer import score_submission
from casmi_eval.support.errors import InputError

_JSON_FIELDS = ("mrr", "ranks", "missing", "unknown")
_READ_FROM_A_RESULT = ("submission.csv", "molecules.csv", "run.json", "metrics.json", "findings.json")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `score`, `check` and `diff` alike."""
    parser.add_argument("--k", type=_positive, default=25, help="the most guesses a molecule may have (default: 25)")
    parser.add_argument(
        "--identity",
        choices=get_args(Identity),
        default="contest",
        help="when two structures are the same (default: contest, the InChIKey14 of the canonical tautomer)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_near_miss_arguments(parser: argparse.ArgumentParser) -> None:
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    parser.add_argument("--mces", action="store_true", help="add MCES distances; slow, and needs casmi-eval[mces]")
    parser.add_argument("--threads", type=_positive, default=n_cores, help="processes for large files (default: all)")


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuse to write over an input, a table or record of a result folder, or another output."""
    given = [path for path in inputs if path]
    own_files = [file for path in given if path.is_dir() for name in _READ_FROM_A_RESULT for file in path.glob(name)]
    taken = {path.resolve() for path in (*given, *own_files)}
    for output in filter(None, outputs):
        if output.resolve() in taken or output.is_dir():
            raise InputError(f"{output} is an input or a folder, or is named twice. Name a new file to write.")
        taken.add(output.resolve())


def print_warning(warning: str) -> None:
    print(f"warning: {warning}", file=sys.stderr)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("submission", type=Path, metavar="SUBMISSION", help="molecule_id,smiles; guesses joined by ';'")
    parser.add_argument("solution", type=Path, metavar="SOLUTION", help="molecule_id,smiles; answers joined by ','")
    parser.add_argument("--report", type=Path, metavar="F", help="write a page of failures and near misses")
    add_common_arguments(parser)
    add_near_miss_arguments(parser)


def _evaluate(arguments: argparse.Namespace) -> int:
    from casmi_eval.report.result.evaluation import evaluate_ranking  # The bare score starts sooner without it.

    check_outputs([arguments.report], [arguments.submission, arguments.solution])
    options = {name: getattr(arguments, name) for name in ("k", "identity", "mces", "threads")}
    evaluation = evaluate_ranking(arguments.submission, arguments.solution, **options, allow_longer=False)
    for warning in evaluation.warnings:
        print_warning(warning)
    if arguments.report:
        evaluation.write_report(arguments.report, threads=arguments.threads)
    if arguments.json:
        fields = {name: getattr(evaluation, name) for name in (*_JSON_FIELDS, "metrics")}
        print(json.dumps({"k": arguments.k, **fields}, indent=2))
    else:
        print(format_summary(evaluation.metrics))
    return 0


def execute(arguments: argparse.Namespace) -> int:
    if arguments.report or arguments.mces:
        return _evaluate(arguments)
    score = score_submission(arguments.submission, arguments.solution, k=arguments.k, identity=arguments.identity)
    for warning in score.warnings:
        print_warning(warning)
    if arguments.json:
        fields = {name: getattr(score, name) for name in _JSON_FIELDS}
        print(json.dumps({"k": arguments.k, **fields}, indent=2))
    else:
        print(format_summary(summarise(score.molecules, k=arguments.k, threshold=None)))
    return 0
