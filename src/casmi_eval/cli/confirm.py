"""`casmi-eval confirm`: score methods on the sealed keys, through the workflow's target of that name."""

import argparse
import json

from casmi_eval.cli import run
from casmi_eval.plan.sealed import CONFIRM_KEY

_TARGET = "confirm"
_CONFIG_OPTIONS = ("--config", "-C")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("methods", nargs="+", metavar="METHOD", help="a method of the config; name them first")
    run.add_arguments(parser)
    parser.epilog = "Each look is recorded in the log. Other options go to Snakemake, such as -n or --cores 4."


def _with_setting(options: list[str], setting: str) -> list[str]:
    """Snakemake heeds only its last `--config`, so the setting joins the user's."""
    words = [part for word in options for part in (word.split("=", 1) if word.startswith("--config=") else [word])]
    places = [place for place, word in enumerate(words) if word in _CONFIG_OPTIONS]
    if not places:
        return [*words, "--config", setting]
    return [*words[: places[-1] + 1], setting, *words[places[-1] + 1 :]]


def execute(arguments: argparse.Namespace) -> int:
    setting = f"{CONFIRM_KEY}={json.dumps(arguments.methods)}"
    arguments.snakemake_options = [_TARGET, *_with_setting(arguments.snakemake_options, setting)]
    return run.execute(arguments)
