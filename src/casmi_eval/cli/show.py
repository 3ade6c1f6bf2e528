"""`casmi-eval show`: one molecule's page."""

import argparse
import re
from pathlib import Path

from casmi_eval.report.molecule.page import write_molecule_page
from casmi_eval.support.errors import InputError

_MAX_NAME_CHARACTERS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="a method's folder, such as results/default")
    parser.add_argument("molecule_id", metavar="ID", help="a molecule_id of annotations.csv")
    parser.add_argument("--html", type=Path, metavar="FILE", help="the page to write (default: molecule-ID.html)")


def execute(arguments: argparse.Namespace) -> int:
    name = re.sub(r"[^\w.-]", "_", arguments.molecule_id)[:_MAX_NAME_CHARACTERS]
    page = arguments.html or Path(f"molecule-{name}.html")
    if page.is_dir() or page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page} is a folder, or does not end in .html. Name the page to write.")
    write_molecule_page(arguments.result, arguments.molecule_id, page)
    print(f"Written: {page}")
    return 0
