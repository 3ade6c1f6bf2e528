"""`casmi-eval run`: Snakemake on the packaged workflow."""

import argparse
import os
import sys
from pathlib import Path

from casmi_eval.pipeline.locations import OWN_CONFIG, WORKFLOW_ROOT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile", action="append", type=Path, help=f"default: {OWN_CONFIG} if it is here, else the example"
    )
    parser.epilog = "Other options and targets go to Snakemake, such as -n, --cores 4, --config k=10 or export_panel."
    parser.set_defaults(snakemake_options=[])


def execute(arguments: argparse.Namespace) -> int:
    files = arguments.configfile or [path for path in [Path(OWN_CONFIG)] if path.exists()]
    for path in files:
        path.open().close()  # Snakemake would answer a missing file with a traceback.
    # The config files come last, since Snakemake's option would swallow a target after them.
    options = ["--snakefile", str(WORKFLOW_ROOT / "Snakefile"), *arguments.snakemake_options]
    options += ["--configfile", *map(str, files)] if files else []
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *options])
