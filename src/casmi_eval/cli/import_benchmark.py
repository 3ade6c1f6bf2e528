"""`casmi-eval import-benchmark`: a MassSpecGym-style benchmark as a contest folder."""

import argparse
import shlex
from pathlib import Path

from casmi_eval.cli.options import add_force_argument, print_warning
from casmi_eval.io.benchmarks.folder import FILES, import_benchmark, is_as_imported
from casmi_eval.io.problems import printable
from casmi_eval.locations import OWN_CONFIG
from casmi_eval.results.overwriting import Kind, Output, check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", type=Path, metavar="TABLE", help="spectra with identifier, smiles and fold; TSV or MGF"
    )
    parser.add_argument("--candidates", type=Path, metavar="JSON", help="{answer's SMILES: [candidates' SMILES]}")
    parser.add_argument("--out", type=Path, metavar="FOLDER", required=True, help="where to write")
    parser.add_argument("--fold", choices=("test", "val"), default="test", help="the queries' fold (default: test)")
    add_force_argument(parser)


def execute(arguments: argparse.Namespace) -> int:
    imported = Kind("a file of an imported benchmark", is_as_imported)
    outputs = [Output(arguments.out / name, imported) for name in FILES]
    check_outputs(outputs, [arguments.table, arguments.candidates], force=arguments.force)
    counts = import_benchmark(arguments.table, arguments.candidates, arguments.out, fold=arguments.fold)
    for warning in counts.warnings():
        print_warning(warning)
    print(
        f"{counts.n_library_spectra:,} library spectra, and {counts.n_queries:,} queries of {counts.n_answers:,} "
        f"structures, with {counts.n_candidates:,} candidates. Left out: {counts.n_other_fold:,} of the other fold."
    )
    print(printable(f"Run it: casmi-eval run --configfile {shlex.quote(str(arguments.out / OWN_CONFIG))}"))
    return 0
