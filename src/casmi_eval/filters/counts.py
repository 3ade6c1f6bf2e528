"""What each filter did to a set of spectra, as a step stores it and as a user is told."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from casmi_eval.filters.functions import LIBRARY_ONLY
from casmi_eval.settings import Filter
from casmi_eval.support.arrays import Array

_FILE = "filters.json"
Role = Literal["library", "queries", "panel"]
# A tally has a row for each filter, and these columns.
TALLIED = ("seen", "changed", "changed_peaks", "dropped", "failed")
_SUBJECTS = {"library": "library spectra", "queries": "query spectra", "panel": "spectra of the reported panel"}


class FilterCount(TypedDict):
    """Numbers of spectra. `changed` is of peaks or metadata, and a filter that `failed` left the spectrum as it was."""

    role: Role
    number: int  # its place in the pipeline, from 1
    filter: str
    applied: bool
    seen: int
    changed: int
    changed_peaks: int
    dropped: int
    failed: int


def counts_of(filters: Sequence[Filter], role: Role, tally: Array) -> list[FilterCount]:
    return [
        FilterCount(
            role=role,
            number=number,
            filter=chosen.name,
            applied=role == "library" or chosen.name not in LIBRARY_ONLY,
            seen=seen,
            changed=changed,
            changed_peaks=changed_peaks,
            dropped=dropped,
            failed=failed,
        )
        for number, (chosen, (seen, changed, changed_peaks, dropped, failed)) in enumerate(
            zip(filters, tally.tolist(), strict=True), 1
        )
    ]


def write_counts(folder: Path, counts: list[FilterCount]) -> None:
    (folder / _FILE).write_text(json.dumps(counts), encoding="utf-8")


def read_counts(folders: Iterable[Path]) -> list[FilterCount]:
    """The shards of a library are added up."""
    totals: dict[tuple[Role, int], Any] = {}
    for row in (row for folder in folders for row in json.loads((folder / _FILE).read_bytes())):
        key = row["role"], row["number"]
        totals[key] = row | {name: row[name] + totals[key][name] for name in TALLIED} if key in totals else row
    return list(totals.values())


def filter_lines(counts: Sequence[FilterCount]) -> Iterator[str]:
    """For the terminal: each set, and under it the filters that did anything to it."""
    for role in dict.fromkeys(row["role"] for row in counts):
        own = [row for row in counts if row["role"] == role and row["applied"]]
        if own:
            yield f"Filters dropped {sum(row['dropped'] for row in own):,} of {own[0]['seen']:,} {_SUBJECTS[role]}"
        for row in own:
            if row["changed"] or row["dropped"]:
                yield f"  {row['filter']}: {row['changed']:,} changed, {row['dropped']:,} dropped"
    if skipping := dict.fromkeys(row["filter"] for row in counts if not row["applied"]):
        yield f"Applied to the library alone, since they need a structure or a name: {', '.join(skipping)}"


def filter_warnings(counts: Sequence[FilterCount]) -> list[str]:
    warnings = []
    for row in counts:
        share = f"of {row['seen']:,} {_SUBJECTS[row['role']]}"
        if row["failed"]:
            warnings.append(f"The filter {row['filter']} failed on {row['failed']:,} {share}. They went on without it.")
        if 2 * row["dropped"] > row["seen"]:
            warnings.append(f"The filter {row['filter']} dropped {row['dropped']:,} {share}.")
    return warnings
