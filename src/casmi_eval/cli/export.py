"""`casmi-eval export`: convert spectra to MGF or MSP, or a ranking to per-challenge files."""

import argparse
from pathlib import Path

from casmi_eval.errors import InputError
from casmi_eval.io.contest import write_challenge_files
from casmi_eval.io.export import is_spectra_target, read_ranking, write_spectra
from casmi_eval.io.problems import ProblemLog
from casmi_eval.io.spectra import read_spectra, spectra_format


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="spectra, a result folder, or a submission")
    parser.add_argument(
        "target", type=Path, metavar="TARGET", help="a .mgf or .msp file (or .gz), or a folder for per-challenge files"
    )
    parser.add_argument("--participant", default="casmieval", help="starts each file's name (default: %(default)s)")
    parser.add_argument("--category", default="2", help="the contest's category (default: %(default)s)")


def execute(arguments: argparse.Namespace) -> int:
    source, target = arguments.source, arguments.target
    if is_spectra_target(target):
        return _export_spectra(source, target)
    if not (source / "ranking.parquet").exists() and spectra_format(source):
        raise InputError(f"{source} holds spectra, so {target} must end in .mgf or .msp.")
    if target.is_file():
        raise InputError(f"{target} is a file. Name a folder for the per-challenge files.")
    ranking = read_ranking(source)
    write_challenge_files(ranking, target, arguments.participant, arguments.category)
    print(f"Challenge files written to {target}: {ranking['molecule_id'].nunique():,}")
    return 0


def _export_spectra(source: Path, target: Path) -> int:
    if target.is_dir() or target.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{target} is a folder, or is or lies in the source. Name a file elsewhere.")
    log = ProblemLog()
    count = write_spectra(read_spectra(source, role="any", on_skip=log), target)
    log.print_counts()
    print(f"Spectra written to {target}: {count:,}")
    return int(log.has_unreadable)
