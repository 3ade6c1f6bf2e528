"""What the commands have in common."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any, get_args

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.support.atomic import is_stream


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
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


def add_comparison_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--solution", type=Path, metavar="F", help="the answers, where no folder holds them")
    parser.add_argument("--common", action="store_true", help="if the queries differ, compare the common ones")
    add_common_arguments(parser)
    add_near_miss_arguments(parser)
    add_force_argument(parser)
    parser.set_defaults(k=None, identity=None)  # A folder's own come before the contest's.


def comparison_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The fields of `sides.Options`. Warnings are printed only beside JSON: the text shows them among its notes."""
    options = {name: getattr(arguments, name) for name in ("solution", "k", "identity", "common", "mces", "threads")}
    return options | {"on_warning": print_warning if arguments.json else None}


def add_force_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force",
        action="store_true",
        help="replace a file that this command did not write; never an input or a file of a result folder",
    )


def print_written(message: str, target: Path) -> None:
    """A stream may be the standard output, where the message would end up among the data."""
    print(message, file=sys.stderr if is_stream(target) else sys.stdout)


def print_warning(warning: str) -> None:
    print(f"warning: {warning}", file=sys.stderr)
