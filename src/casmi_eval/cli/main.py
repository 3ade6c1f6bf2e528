"""The `casmi-eval` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from casmi_eval.support.errors import InputError

# Each is a module of this package with `add_arguments(parser)` and `execute(arguments) -> exit code`.
COMMANDS = {
    "run": "run the evaluation; takes Snakemake's options",
    "init": "write a commented config in this folder",
    "show": "write the page of one molecule of a result",
    "score": "score a submission as the contest does",
    "check": "tell whether the contest would accept a submission",
    "diff": "compare two result folders or submissions",
    "compare": "rank any number of result folders, submissions or tables of scores",
    "confirm": "score methods on the sealed keys, to confirm a winner; each look is recorded",
    "log": "list every version of every method, with what changed and whether it helped",
    "note": "attach a note or a public leaderboard score to a version",
    "metrics": "compute ranking measures of TREC or CSV runs",
    "inspect": "show how a file is read",
    "export": "write annotations as a table, mzTab-M or spectra; convert spectra; write per-challenge files",
    "import-benchmark": "write a MassSpecGym-style benchmark as a contest folder",
    "bundle": "write an offline package that makes a submission",
}
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


def _parse(words: list[str]) -> argparse.Namespace:
    from importlib.metadata import version  # Here, where Ctrl-C is caught.

    parser = argparse.ArgumentParser(prog="casmi-eval", description="Identify molecules from MS/MS spectra.")
    parser.add_argument("--version", action="version", version=version("casmi-eval"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:  # Import only the command that runs.
            module = importlib.import_module(f"casmi_eval.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(execute=module.execute)
    arguments, unknown = parser.parse_known_args(words)
    if unknown and "snakemake_options" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments.snakemake_options = unknown
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parse(list(sys.argv[1:] if argv is None else argv))
        return int(arguments.execute(arguments))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return EXIT_BROKEN_PIPE
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
