"""`casmi-eval run`: Snakemake on the packaged workflow."""

import argparse
import os
import sys
from pathlib import Path

from casmi_eval.locations import OWN_CONFIG, WORKFLOW_ROOT
from casmi_eval.plan.config_files import given_or_own, read_keys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile", action="append", type=Path, help=f"default: {OWN_CONFIG} if it is here, else the example"
    )
    parser.add_argument(
        "--workflow-profile", default="default", metavar="PROFILE", help="default, slurm, or a profile's folder"
    )
    parser.epilog = "Other options and targets go to Snakemake, such as -n, --cores 4, --config k=10 or export_panel."
    parser.set_defaults(snakemake_options=[])


def execute(arguments: argparse.Namespace) -> int:
    files = given_or_own(arguments.configfile)
    for path in files:
        read_keys(path)  # For a fault in the syntax, Snakemake would name neither the file nor the line.
    # By its path, or Snakemake would take any folder here of that name, such as a method's results.
    shipped = {path.name: str(path) for path in (WORKFLOW_ROOT / "profiles").iterdir()}
    profile = shipped.get(arguments.workflow_profile, arguments.workflow_profile)
    options = ["--snakefile", str(WORKFLOW_ROOT / "Snakefile"), "--workflow-profile", profile]
    # Snakemake's --config refuses a key of one letter.
    options += [f"_{word}" if word.startswith("k=") else word for word in arguments.snakemake_options]
    # The config files come last, since Snakemake's option would swallow a target after them.
    options += ["--configfile", *map(str, files)] if files else []
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *options])
