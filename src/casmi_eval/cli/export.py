"""`casmi-eval export`: a result's annotations, spectra or a ranking, in the form that the target's name asks for."""

import argparse
from pathlib import Path

from casmi_eval.io.contest import write_challenge_files
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.io.problems import ProblemLog
from casmi_eval.io.spectra.reading import read_spectra, spectra_format
from casmi_eval.io.writers.spectra import is_spectra_target, read_ranking, write_spectra
from casmi_eval.results import annotation_export, layout
from casmi_eval.results.details import Details
from casmi_eval.results.folders import ranking_file
from casmi_eval.support.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_MZTAB = ".mztab"
_UNWRITTEN_TABLES = (".xlsx", ".xls", ".ods", ".parquet")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="spectra, a result folder, or a submission")
    parser.add_argument(
        "target",
        type=Path,
        metavar="TARGET",
        help="a .csv, .tsv, .mztab, .mgf or .msp file, or a folder for per-challenge files",
    )
    parser.add_argument(
        "--max-q-value", type=float, metavar="Q", help="of a result, only the annotations that pass this, such as 0.1"
    )
    parser.add_argument("--participant", default="casmieval", help="starts each file's name (default: %(default)s)")
    parser.add_argument("--category", default="2", help="the contest's category (default: %(default)s)")


def execute(arguments: argparse.Namespace) -> int:
    source, target = arguments.source, arguments.target
    suffix, is_result = target.suffix.lower(), (source / layout.RANKING).exists()
    if suffix in _UNWRITTEN_TABLES:
        raise InputError(f"{target}: a table can be written as .csv, .tsv or .mztab.")
    is_file = suffix in (*_SEPARATORS, _MZTAB) or is_spectra_target(target)
    if is_file and (target.is_dir() or target.resolve().is_relative_to(source.resolve())):
        raise InputError(f"{target} is a folder, or is or lies in the source. Name a file elsewhere.")
    needs_annotations = suffix == _MZTAB or (is_result and is_spectra_target(target))
    has_annotations = is_result and (source / layout.DETAILS).is_dir()
    if needs_annotations or (is_file and has_annotations):
        return _export_annotations(Details.of_result(source), target, arguments.max_q_value)
    if arguments.max_q_value is not None:
        raise InputError("--max-q-value needs a result folder with annotations, and a file to write them to.")
    if is_spectra_target(target):
        return _export_spectra(source, target)
    if not is_result and spectra_format(source):
        raise InputError(f"{source} holds spectra, so {target} must end in .mgf or .msp.")
    if is_file:
        guesses = read_ranking(ranking_file(source))
        write_spreadsheet(guesses, target, _SEPARATORS[suffix])
        print(f"Guesses written to {target}: {len(guesses):,}")
        return 0
    if target.is_file():
        raise InputError(f"{target} is a file. Name a folder for the per-challenge files.")
    ranking = read_ranking(ranking_file(source))
    write_challenge_files(ranking, target, arguments.participant, arguments.category)
    print(f"Challenge files written to {target}: {ranking['molecule_id'].nunique():,}")
    return 0


def _export_annotations(details: Details, target: Path, max_q_value: float | None) -> int:
    if max_q_value is not None and not 0 <= max_q_value <= 1:
        raise InputError(f"--max-q-value is {max_q_value:g}. Give a share from 0 to 1, such as 0.1 for 10%.")
    annotations = annotation_export.passing(details, max_q_value)
    if is_spectra_target(target):
        annotations = annotations.dropna(subset="smiles")
        print(f"Spectra written to {target}: {annotation_export.export_spectra(details, annotations, target):,}")
    elif target.suffix.lower() == _MZTAB:
        print(f"The spectra that it refers to: {annotation_export.export_mztab(details, annotations, target)}")
    else:
        write_spreadsheet(annotations, target, _SEPARATORS[target.suffix.lower()])
    print(f"Molecules written to {target}: {len(annotations):,} of {len(details.annotations):,}")
    return 0


def _export_spectra(source: Path, target: Path) -> int:
    log = ProblemLog()
    count = write_spectra(read_spectra(source, role="any", on_skip=log), target)
    log.print_counts()
    print(f"Spectra written to {target}: {count:,}")
    return int(log.has_unreadable)
