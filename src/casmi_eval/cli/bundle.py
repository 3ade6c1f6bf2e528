"""`casmi-eval bundle`: an offline package that writes a submission."""

import argparse
import re
from itertools import chain
from pathlib import Path

from joblib import cpu_count

from casmi_eval.bundle.wheels import DEFAULT_PYTHONS
from casmi_eval.bundle.write import NOTEBOOK_FILE, user_code_of, write_bundle
from casmi_eval.cli.options import add_force_argument
from casmi_eval.contest.submission import some_of
from casmi_eval.engine.input_files import files_under
from casmi_eval.locations import OWN_CONFIG
from casmi_eval.plan.config_files import read_config


def _pythons(text: str) -> list[str]:
    versions = [part.strip() for part in text.split(",")]
    for version in versions:
        if not re.fullmatch(r"3\.[1-9][0-9]", version) or version == "3.10":
            raise argparse.ArgumentTypeError(f"{version!r} is not a version such as 3.12; the oldest is 3.11")
    return versions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile",
        action="append",
        type=Path,
        metavar="F",
        help=f"default: {OWN_CONFIG} if it is here, else the example",
    )
    parser.add_argument("--config", action="extend", nargs="+", metavar="KEY=VALUE", help="as for `casmi-eval run`")
    parser.add_argument("--method", metavar="NAME", help="default: the only method, or the one named default")
    parser.add_argument(
        "--python",
        action="extend",
        nargs="+",
        type=_pythons,
        metavar="3.X",
        help=f"each Python that the notebook may have (default: {' '.join(DEFAULT_PYTHONS)})",
    )
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: <outdir>/<method>/bundle")
    add_force_argument(parser)


def execute(arguments: argparse.Namespace) -> int:
    config = read_config(arguments.configfile or [], arguments.config or [])
    given = [DEFAULT_PYTHONS] if arguments.python is None else arguments.python
    pythons = list(dict.fromkeys(chain.from_iterable(given)))
    out = write_bundle(
        config, method=arguments.method, python=pythons, out=arguments.out, threads=cpu_count(), force=arguments.force
    )
    size_mb = sum(file.stat().st_size for file in files_under(out)) / 1e6
    print(f"Written: {out} ({size_mb:,.0f} MB, for Python {' and '.join(pythons)})")
    if files := user_code_of(out):
        print(f"It holds a user's own code, which whoever uses it will run: {some_of(files)}")
    print(f"Upload the folder as a data set, import {out / NOTEBOOK_FILE} as a notebook, and attach the data set.")
    return 0
