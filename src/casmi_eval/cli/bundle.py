"""`casmi-eval bundle`: an offline package that writes a submission."""

import argparse
import re
from pathlib import Path

from joblib import cpu_count

from casmi_eval.bundle.notebook import NOTEBOOK_FILE
from casmi_eval.bundle.write import write_bundle
from casmi_eval.engine.input_files import files_under
from casmi_eval.locations import OWN_CONFIG
from casmi_eval.plan.config_files import read_config


def _python(text: str) -> str:
    if not re.fullmatch(r"3\.[1-9][0-9]", text) or text == "3.10":
        raise argparse.ArgumentTypeError(f"{text!r} is not a version such as 3.12; the oldest is 3.11")
    return text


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
    parser.add_argument("--python", type=_python, default="3.12", metavar="3.X", help="the notebook's (default: 3.12)")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: <outdir>/<method>/bundle")


def execute(arguments: argparse.Namespace) -> int:
    config = read_config(arguments.configfile or [], arguments.config or [])
    out = write_bundle(config, method=arguments.method, python=arguments.python, out=arguments.out, threads=cpu_count())
    size_mb = sum(file.stat().st_size for file in files_under(out)) / 1e6
    print(f"Written: {out} ({size_mb:,.0f} MB, for Python {arguments.python})")
    print(f"Upload the folder as a data set, import {out / NOTEBOOK_FILE} as a notebook, and attach the data set.")
    return 0
