"""`casmi-eval init`: a commented config to start from."""

import argparse
from pathlib import Path

from casmi_eval.atomic import replacing
from casmi_eval.errors import InputError
from casmi_eval.locations import OWN_CONFIG, WORKFLOW_ROOT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"It writes {OWN_CONFIG}, which `run` and `bundle` then read. It never overwrites."


def execute(arguments: argparse.Namespace) -> int:
    target = Path(OWN_CONFIG)
    if target.exists() or target.is_symlink():
        raise InputError(f"{target} is already here, and was left as it is. Move it away to get a new one.")
    with replacing(target) as draft:
        draft.write_bytes((WORKFLOW_ROOT / "config" / "template.yaml").read_bytes())
    print(f"Written: {target}\nName your files in it, then: casmi-eval run")
    return 0
