"""The records that a step could not use."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from casmi_eval.io.schema import MIXED_MOLECULE, OF_A_FILE, OnSkip, Skipped, describe

SKIPPED_FILE = "skipped.csv"


@contextmanager
def skip_log(folder: Path, role: str) -> Iterator[OnSkip]:
    """List skipped records in `folder` as they come."""
    with (folder / SKIPPED_FILE).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["role", *Skipped._fields])

        def on_skip(record: Skipped) -> None:
            writer.writerow([role, *record._replace(detail=record.detail[:500])])

        yield on_skip


def ignore(record: Skipped) -> None:
    """For a second reading of a file whose skipped records the first one has listed."""


def place_name(path: Path, place: int) -> str:
    """In a folder or an archive, a place only counts records."""
    unit = "record" if path.is_dir() or {".tar", ".tgz"} & set(path.suffixes) else "line"
    return f"{'row' if path.suffix.lower() == '.parquet' else unit} {place}"


def input_warnings(skipped: Iterable[Skipped]) -> list[str]:
    """The doubts about inputs that a row of skipped.csv would not tell loudly enough."""
    records = list(skipped)
    of_files = {(record.file, record.cause): record for record in reversed(records) if record.cause in OF_A_FILE}
    return [*(f"{describe(record)}." for record in reversed(of_files.values())), *_mixed_molecule_warnings(records)]


def _mixed_molecule_warnings(skipped: Iterable[Skipped]) -> list[str]:
    mixed = [record for record in skipped if record.cause == MIXED_MOLECULE]
    if not mixed:
        return []
    n_ids = len({record.molecule_id for record in mixed})
    ids = "1 query id" if n_ids == 1 else f"{n_ids} query ids"
    return [
        f"The spectra of {ids} cannot be one molecule's, but were ranked together as given. First: {mixed[0].detail}."
    ]
