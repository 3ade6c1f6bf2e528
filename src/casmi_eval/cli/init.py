"""`casmi-eval init`: a commented config to start from."""

import argparse
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

from casmi_eval.cli.options import add_force_argument
from casmi_eval.locations import OWN_CONFIG, WORKFLOW_ROOT
from casmi_eval.results.overwriting import Kind, Output, check_outputs
from casmi_eval.support.atomic import delivering
from casmi_eval.support.errors import InputError

_INPUTS = {
    "library": "reference spectra with structures",
    "structures": "a database of candidate structures",
    "queries": "the spectra to identify",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for key, meaning in _INPUTS.items():
        parser.add_argument(f"--{key}", nargs="+", action="extend", metavar="PATH", help=meaning)
    parser.add_argument("--solution", metavar="PATH", help="the queries' answers: a table, or labelled spectra")
    add_force_argument(parser)
    parser.epilog = f"It writes {OWN_CONFIG}, which `run` and `bundle` then read."


def _with_input(config: str, key: str, paths: list[str]) -> str:
    for path in paths:
        is_local = urlsplit(path).scheme not in ("http", "https", "example")
        if is_local and not Path(path).expanduser().exists():
            raise InputError(f"{path}: no such file, for --{key}. Correct the path.")
    # JSON is YAML, and keeps any name a text.
    line = f"{key}: {json.dumps(paths if len(paths) > 1 else paths[0], ensure_ascii=False)}"
    return re.sub(rf"(?m)^(# )?{key}: .*$", lambda _: line, config, count=1)


def execute(arguments: argparse.Namespace) -> int:
    target = Path(OWN_CONFIG)
    given = {key: paths for key in _INPUTS if (paths := getattr(arguments, key))}
    if arguments.solution:
        if "queries" not in given:
            raise InputError("--solution holds the answers of queries. Give --queries too.")
        given["solution"] = [arguments.solution]
    config = (WORKFLOW_ROOT / "config" / "template.yaml").read_text(encoding="utf-8")
    for key, paths in given.items():
        config = _with_input(config, key, paths)
    # Any other config holds a choice of the user's.
    unchanged = Kind("this very config", lambda path: path.read_bytes() == config.encode())
    inputs = [Path(path).expanduser() for paths in given.values() for path in paths]
    check_outputs([Output(target, unchanged)], inputs, force=arguments.force)
    with delivering(target) as draft:
        draft.write_text(config, encoding="utf-8", newline="\n")
    next_step = "Next" if "library" in given else "Name your files in it, then"
    print(f"Written: {target}\n{next_step}: casmi-eval run")
    return 0
