"""`casmi-eval export`: a result's annotations, spectra or a ranking, in the form that the target's name asks for."""

import argparse
import os
import re
from pathlib import Path

from casmi_eval.cli.options import add_force_argument, print_written
from casmi_eval.io.contest import challenge_file_names, write_challenge_files
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.io.problems import ProblemLog
from casmi_eval.io.spectra.reading import read_spectra, spectra_format
from casmi_eval.io.writers.spectra import SPECTRA_SUFFIXES, format_suffix, read_ranking, write_spectra
from casmi_eval.results import annotation_export, layout, output_kinds
from casmi_eval.results.details import Details
from casmi_eval.results.folders import ranking_file
from casmi_eval.results.overwriting import Kind, Output, check_outputs
from casmi_eval.support.atomic import delivering, is_stream
from casmi_eval.support.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_MZTAB = ".mztab"
_FOLDER = ""
_FORMATS = ".csv, .tsv, .mgf or .msp, each with or without .gz, or .mztab"
_NO_EXTENSION = re.compile(r"(\.v?\d+)?")  # `casmi.2016` and `run_1.2` are folders.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="spectra, a result folder, or a submission")
    parser.add_argument(
        "target",
        metavar="TARGET",
        help=f"a file that ends in {_FORMATS}; or a folder for per-challenge files",
    )
    parser.add_argument(
        "--max-q-value", type=float, metavar="Q", help="of a result, only the annotations that pass this, such as 0.1"
    )
    parser.add_argument("--participant", default="casmieval", help="starts each file's name (default: %(default)s)")
    parser.add_argument("--category", default="2", help="the contest's category (default: %(default)s)")
    add_force_argument(parser)


def _format_of(typed_target: str, *, holds_spectra: bool) -> str:
    target = Path(typed_target)
    suffix = format_suffix(target)
    if typed_target.endswith(os.sep):
        return _FOLDER
    if suffix in (*_SEPARATORS, *SPECTRA_SUFFIXES) or target.suffix.lower() == _MZTAB:
        return suffix
    has_extension = not _NO_EXTENSION.fullmatch(target.suffix)
    if is_stream(target) and not has_extension:
        return ".mgf" if holds_spectra else ".csv"
    if has_extension and not target.is_dir() and not holds_spectra:
        raise InputError(
            f"{target}: casmi-eval does not write this format. Name a file that ends in {_FORMATS}. "
            f"For a folder of per-challenge files, write {target}{os.sep}"
        )
    return _FOLDER


def execute(arguments: argparse.Namespace) -> int:
    source, target = arguments.source, Path(arguments.target)
    is_result = (source / layout.RANKING).exists()
    holds_spectra = not is_result and (format_suffix(target) in SPECTRA_SUFFIXES or bool(spectra_format(source)))
    suffix = _format_of(arguments.target, holds_spectra=holds_spectra)
    needs_annotations = suffix == _MZTAB or (is_result and suffix in SPECTRA_SUFFIXES)
    has_annotations = is_result and (source / layout.DETAILS).is_dir()
    if needs_annotations or (suffix != _FOLDER and has_annotations):
        return _export_annotations(arguments, target, suffix)
    if arguments.max_q_value is not None:
        raise InputError("--max-q-value needs a result folder with annotations, and a file to write them to.")
    if suffix in SPECTRA_SUFFIXES:
        return _export_spectra(arguments, target)
    if holds_spectra:
        raise InputError(f"{source} holds spectra, so {target} must end in .mgf or .msp, with or without .gz.")
    if suffix == _FOLDER:
        return _export_challenge_files(arguments, target)
    _check(arguments, {target: output_kinds.GUESSES})
    guesses = read_ranking(ranking_file(source))
    with delivering(target) as draft:
        write_spreadsheet(guesses, draft, _SEPARATORS[suffix])
    print_written(f"Guesses written to {target}: {len(guesses):,}", target)
    return 0


def _check(arguments: argparse.Namespace, kinds: dict[Path, Kind]) -> None:
    check_outputs([Output(*each) for each in kinds.items()], [arguments.source], force=arguments.force)


def _export_challenge_files(arguments: argparse.Namespace, folder: Path) -> int:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the per-challenge files.")
    ranking = read_ranking(ranking_file(arguments.source))
    names = challenge_file_names(ranking, arguments.participant, arguments.category).values()
    _check(arguments, {folder / name: output_kinds.CHALLENGE_FILE for name in names})
    write_challenge_files(ranking, folder, arguments.participant, arguments.category)
    print(f"Challenge files written to {folder}: {len(names):,}")
    return 0


def _kinds_of_annotations(target: Path, suffix: str) -> dict[Path, Kind]:
    if suffix == _MZTAB:
        return {target: output_kinds.MZTAB, annotation_export.spectra_beside(target): output_kinds.MZTAB_SPECTRA}
    return {target: output_kinds.ANNOTATED_SPECTRA if suffix in SPECTRA_SUFFIXES else output_kinds.ANNOTATIONS}


def _export_annotations(arguments: argparse.Namespace, target: Path, suffix: str) -> int:
    max_q_value = arguments.max_q_value
    if max_q_value is not None and not 0 <= max_q_value <= 1:
        raise InputError(f"--max-q-value is {max_q_value:g}. Give a share from 0 to 1, such as 0.1 for 10%.")
    _check(arguments, _kinds_of_annotations(target, suffix))
    details = Details.of_result(arguments.source)
    annotations = annotation_export.passing(details, max_q_value)
    lines = []
    with delivering(target) as draft:
        if suffix in SPECTRA_SUFFIXES:
            annotations = annotations.dropna(subset="smiles")
            count = annotation_export.export_spectra(details, annotations, draft)
            lines.append(f"Spectra written to {target}: {count:,}")
        elif suffix == _MZTAB:
            beside = annotation_export.spectra_beside(target)
            with delivering(beside) as spectra_draft:
                annotation_export.export_mztab(details, annotations, draft, spectra_draft)
            lines.append(f"The spectra that it refers to: {beside}")
        else:
            write_spreadsheet(annotations, draft, _SEPARATORS[suffix])
    lines.append(f"Molecules written to {target}: {len(annotations):,} of {len(details.annotations):,}")
    print_written("\n".join(lines), target)
    return 0


def _export_spectra(arguments: argparse.Namespace, target: Path) -> int:
    _check(arguments, {target: output_kinds.CONVERTED_SPECTRA})
    log = ProblemLog()
    with delivering(target) as draft:
        count = write_spectra(read_spectra(arguments.source, role="any", on_skip=log), draft)
    log.print_counts()
    print_written(f"Spectra written to {target}: {count:,}", target)
    return int(log.has_unreadable)
