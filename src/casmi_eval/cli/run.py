"""`casmi-eval run`: Snakemake on the packaged workflow."""

import argparse
import os
import sys
from pathlib import Path

import yaml

from casmi_eval.errors import InputError
from casmi_eval.pipeline.locations import OWN_CONFIG, WORKFLOW_ROOT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile", action="append", type=Path, help=f"default: {OWN_CONFIG} if it is here, else the example"
    )
    parser.add_argument(
        "--workflow-profile", default="default", metavar="PROFILE", help="default, slurm, or a profile's folder"
    )
    parser.epilog = "Other options and targets go to Snakemake, such as -n, --cores 4, --config k=10 or export_panel."
    parser.set_defaults(snakemake_options=[])


def _check_syntax(path: Path) -> None:
    """Snakemake would name neither the file nor the line."""
    try:
        with path.open(encoding="utf-8") as file:
            content = yaml.safe_load(file)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.YAMLError as error:
        raise InputError(
            f"{path} is not valid YAML: {' '.join(str(error).split())}. "
            "Indent with spaces, and put a value with special characters in 'single quotes'."
        ) from None
    if not isinstance(content, dict):
        raise InputError(f"{path} has no keys, such as `library: FILE`. `casmi-eval init` writes a commented config.")


def execute(arguments: argparse.Namespace) -> int:
    files = arguments.configfile or [path for path in [Path(OWN_CONFIG)] if path.exists()]
    for path in files:
        if path.suffix != ".json":  # JSON may be indented with tabs.
            _check_syntax(path)
    # By its path, or Snakemake would take any folder here of that name, such as a method's results.
    shipped = {path.name: str(path) for path in (WORKFLOW_ROOT / "profiles").iterdir()}
    profile = shipped.get(arguments.workflow_profile, arguments.workflow_profile)
    options = ["--snakefile", str(WORKFLOW_ROOT / "Snakefile"), "--workflow-profile", profile]
    # Snakemake's --config refuses a key of one letter.
    options += [f"_{word}" if word.startswith("k=") else word for word in arguments.snakemake_options]
    # The config files come last, since Snakemake's option would swallow a target after them.
    options += ["--configfile", *map(str, files)] if files else []
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *options])
