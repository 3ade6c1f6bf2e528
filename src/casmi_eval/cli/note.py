"""`casmi-eval note`: attach a note or a public score to a version."""

import argparse
from pathlib import Path

from casmi_eval.history.notes import add_note
from casmi_eval.io.problems import printable


def _number(text: str) -> float:
    try:
        return float(text.replace("_", " "))  # Python would read 0_41 as 41.
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, such as 0.412") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="a method's folder, or one of its versions")
    parser.add_argument("text", metavar="TEXT", help='it is added to any earlier notes; "" gives only a score')
    parser.add_argument("--public-score", type=_number, metavar="X", help="its score on the public leaderboard")


def execute(arguments: argparse.Namespace) -> int:
    version = add_note(arguments.result, arguments.text, arguments.public_score)
    print(printable(f"Noted: {version}"))
    return 0
