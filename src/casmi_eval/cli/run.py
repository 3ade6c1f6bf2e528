"""`casmi-eval run`: Snakemake on the packaged workflow."""

import argparse
import os
import re
import signal
import sys
from pathlib import Path

from casmi_eval.locations import OWN_CONFIG, PACKAGE, WORKFLOW_ROOT
from casmi_eval.plan.config_files import given_or_own, read_keys
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.running.resources import warm_process_for
from casmi_eval.support.parallel import SAFE_PATH

# With no other options than these, jobs are sure to run.
_PLAIN_OPTION = re.compile(r"[^-].*|--(cores|jobs|quiet|config)(=.*)?|-[cj](\d*|all)|-q")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile", action="append", type=Path, help=f"default: {OWN_CONFIG} if it is here, else the example"
    )
    parser.add_argument(
        "--workflow-profile", default="default", metavar="PROFILE", help="default, slurm, or a profile's folder"
    )
    parser.epilog = "Other options and targets go to Snakemake, such as -n, --cores 4, --config k=10 or fit."
    parser.set_defaults(snakemake_options=[])


def execute(arguments: argparse.Namespace) -> int:
    files = given_or_own(arguments.configfile)
    for path in files:  # For a fault in the syntax, Snakemake would name neither the file nor the line.
        read_keys(path)
    is_plain = arguments.workflow_profile == "default" and all(
        map(_PLAIN_OPTION.fullmatch, arguments.snakemake_options)
    )
    # It imports while Snakemake starts, which takes as long.
    if is_plain and (warm := warm_process_for(declarations().steps.values())):
        warm.keep_across_exec()
    # By its path, or Snakemake would take any folder here of that name, such as a method's results.
    shipped = {path.name: str(path) for path in (WORKFLOW_ROOT / "profiles").iterdir()}
    profile = shipped.get(arguments.workflow_profile, arguments.workflow_profile)
    options = ["--snakefile", str(WORKFLOW_ROOT / "Snakefile"), "--workflow-profile", profile]
    # Snakemake's --config refuses a key of one letter.
    options += [f"_{word}" if word.startswith("k=") else word for word in arguments.snakemake_options]
    # The config files come last, since Snakemake's option would swallow a target after them.
    options += ["--configfile", *map(str, files)] if files else []
    os.environ[SAFE_PATH] = "1"  # also for the Snakemake of each cluster job
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return os.execv(sys.executable, [sys.executable, "-P", str(PACKAGE / "engine" / "launcher.py"), *options])
