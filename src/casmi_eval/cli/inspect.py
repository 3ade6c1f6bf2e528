"""`casmi-eval inspect`: show how a file of spectra or structures is read."""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path

from casmi_eval.io.inspection import Reading, spectrum_readings, structure_readings
from casmi_eval.io.problems import ProblemLog, printable
from casmi_eval.io.spectra.reading import place_unit, spectra_format
from casmi_eval.support.errors import InputError

_COLUMN_WIDTH = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="spectra or structures: a file, folder or archive")
    parser.add_argument("--json", action="store_true", help="print a JSON list, with an object for each record")
    parser.add_argument("--group-by", metavar="FIELD", help="the field that holds a molecule's id, as in the config")


def execute(arguments: argparse.Namespace) -> int:
    path, log = arguments.file, ProblemLog()
    unit = place_unit(path)
    try:
        kind = _format_of(path, as_json=arguments.json)
        readings = (
            spectrum_readings(path, log, unit, arguments.group_by) if kind else structure_readings(path, log, unit)
        )
        count = _print_json(readings) if arguments.json else _print_table(readings, unit)
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 1
    noun = f"{'spectrum' if count == 1 else 'spectra'} ({kind})" if kind else "structure" + "s" * (count != 1)
    print(f"{count:,} {noun} read from {path}", file=sys.stderr)
    log.print_counts()
    return int(log.has_unreadable or count == 0)


def _format_of(path: Path, *, as_json: bool) -> str | None:
    try:
        return spectra_format(path)
    except InputError:
        if as_json:
            _print_json([])  # A program that reads the output gets a list, whatever went wrong.
        raise


def _print_json(readings: Iterable[Reading]) -> int:
    count = 0
    print("[", end="")
    try:
        for count, reading in enumerate(readings, 1):
            print("," * (count > 1) + "\n " + json.dumps(reading.values), end="")
    finally:
        print("\n]")
    return count


def _print_table(readings: Iterable[Reading], unit: str) -> int:
    count = 0
    for count, reading in enumerate(readings, 1):
        if count == 1:
            _print_row(unit, reading.values, "name")
        _print_row(reading.place, reading.values.values(), printable(reading.title))
    return count


def _print_row(place: object, values: Iterable[object], title: str) -> None:
    cells = ("-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value) for value in values)
    print(f"{place:>7}  " + " ".join(printable(cell).ljust(_COLUMN_WIDTH) for cell in cells), title)
