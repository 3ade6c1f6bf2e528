"""An input given by its address."""

from functools import partial
from pathlib import Path

from casmi_eval.io.files.download import download
from casmi_eval.io.labelled_solution import read_any_solution
from casmi_eval.io.spectra.reading import check_spectra_file
from casmi_eval.io.structures.reading import check_structures_file
from casmi_eval.support.steps import Resources, step


def _check(path: Path, holds: str | None) -> None:
    if holds == "spectra":
        check_spectra_file(path, "any")
    elif holds == "structures":
        check_structures_file(path, [])
    elif holds == "answers":
        read_any_solution(path, None)


# A cluster's nodes often have no network.
@step("download", "Fetch an input that is given by its address.", "prepare", Resources(500), priority=9, is_local=True)
def fetch(out: Path, *, url: str, name: str, holds: str | None) -> None:
    download(url, out / name, check=partial(_check, holds=holds))
