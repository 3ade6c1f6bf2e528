"""`casmi-eval show`: one molecule's page."""

import argparse
from pathlib import Path

from casmi_eval.cli.options import add_force_argument, print_written
from casmi_eval.report.molecule.page import MoleculePages
from casmi_eval.results.output_kinds import MOLECULE_PAGE
from casmi_eval.results.overwriting import Output, check_outputs
from casmi_eval.support.atomic import delivering, is_stream
from casmi_eval.support.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="a method's folder, such as results/default")
    parser.add_argument("molecule_id", metavar="ID", help="a molecule_id of annotations.csv")
    parser.add_argument("--html", type=Path, metavar="FILE", help="the page to write (default: molecule-ID.html)")
    add_force_argument(parser)


def execute(arguments: argparse.Namespace) -> int:
    pages = MoleculePages(arguments.result)
    molecule_id = pages.find(arguments.molecule_id)
    page = arguments.html or Path(pages.file_name(molecule_id))
    if page.suffix.lower() not in (".html", ".htm") and not is_stream(page):
        raise InputError(f"{page} does not end in .html. Name the page to write.")
    check_outputs([Output(page, MOLECULE_PAGE)], [arguments.result], force=arguments.force)
    with delivering(page) as draft:
        pages.write(molecule_id, draft)
    print_written(f"Written: {page}", page)
    return 0
