"""`casmi-eval run`: Snakemake on the packaged workflow."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from casmi_eval.engine.terminal import UP_TO_DATE
from casmi_eval.locations import OWN_CONFIG, WORKFLOW_ROOT
from casmi_eval.plan.config import merged
from casmi_eval.plan.config_files import given_or_own, read_keys
from casmi_eval.plan.dag import Dag
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.warming import warm_process_for

_ONLY_CORES = re.compile(r"((--cores|-c|--jobs|-j)[ =]?\w+)?")
# With no other options than these, jobs are sure to run.
_PLAIN_OPTION = re.compile(r"[^-].*|--(cores|jobs|quiet|config)(=.*)?|-[cj](\d*|all)|-q")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile", action="append", type=Path, help=f"default: {OWN_CONFIG} if it is here, else the example"
    )
    parser.add_argument(
        "--workflow-profile", default="default", metavar="PROFILE", help="default, slurm, or a profile's folder"
    )
    parser.epilog = "Other options and targets go to Snakemake, such as -n, --cores 4, --config k=10 or export_panel."
    parser.set_defaults(snakemake_options=[])


def _finished_reports(keys: dict[str, object], files: Sequence[Path]) -> str | None:
    """If nothing is to be done, which Snakemake would take seconds to find."""
    if not Path(str(keys.get("outdir", "results"))).expanduser().exists():
        return None
    with closing(Dag(keys, files)) as dag:
        if not dag.is_up_to_date():
            return None
        dag.prepare(lock=True)
        return dag.reports() if dag.is_up_to_date() else None


def execute(arguments: argparse.Namespace) -> int:
    files = given_or_own(arguments.configfile)
    keys: dict[str, object] = {}
    for path in files:  # For a fault in the syntax, Snakemake would name neither the file nor the line.
        keys = merged(keys, read_keys(path))
    if _ONLY_CORES.fullmatch(" ".join(arguments.snakemake_options)) and (reports := _finished_reports(keys, files)):
        print(f"{UP_TO_DATE}\n{reports}", file=sys.stderr)
        return 0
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
    return os.execv(sys.executable, [sys.executable, "-m", "snakemake", *options])
