"""`casmi-eval score`: the contest's score of a submission."""

import argparse
import json
import sys
from pathlib import Path
from typing import get_args

from casmi_eval.chem.identity import Identity
from casmi_eval.evaluation.scoring import score_submission
from casmi_eval.evaluation.summary import format_summary, summarise


def _cutoff(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `score`, `check` and `diff` alike."""
    parser.add_argument("--k", type=_cutoff, default=25, help="the most guesses a molecule may have (default: 25)")
    parser.add_argument(
        "--identity",
        choices=get_args(Identity),
        default="contest",
        help="when two structures are the same (default: contest, the InChIKey14 of the canonical tautomer)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def print_warning(warning: str) -> None:
    print(f"warning: {warning}", file=sys.stderr)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("submission", type=Path, metavar="SUBMISSION", help="molecule_id,smiles; guesses joined by ';'")
    parser.add_argument("solution", type=Path, metavar="SOLUTION", help="molecule_id,smiles; answers joined by ','")
    add_common_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    score = score_submission(arguments.submission, arguments.solution, k=arguments.k, identity=arguments.identity)
    for warning in score.warnings:
        print_warning(warning)
    if arguments.json:
        fields = {name: getattr(score, name) for name in ("mrr", "ranks", "missing", "unknown")}
        print(json.dumps({"k": arguments.k, **fields}, indent=2))
    else:
        print(format_summary(summarise(score.molecules, k=arguments.k, threshold=None)))
    return 0
