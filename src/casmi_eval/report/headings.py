"""A page's title, which names the data that it is about."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from casmi_eval.results.folders import Result

_EXAMPLE = "example:"
_INPUTS_IN_WORDS = {"library": "Library", "structures": "Database", "wide_structures": "Wide database"}


class Heading(NamedTuple):
    title: str
    facts: dict[str, str]


def _paths(run: Mapping[str, Any], role: str) -> list[PurePath]:
    return [PurePath(file["path"]) for file in run.get("inputs", {}).get(role, [])]


def _files(paths: Sequence[PurePath], n_parts: int) -> str:
    """The last parts of the first path, and a count of the others."""
    first = "/".join(paths[0].relative_to(paths[0].anchor).parts[-n_parts:])
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1:,} more"


def _counted(n_molecules: int) -> str:
    return f"{n_molecules:,} molecule{'' if n_molecules == 1 else 's'}"


def _data(run: Mapping[str, Any], n_molecules: int, n_parts: int) -> str:
    role, link = ("library", "held out from") if run.get("scored_on") == "panel" else ("queries", "of")
    if _EXAMPLE in str(run.get("config", {}).get(role)):
        return f"{_counted(n_molecules)} {link} the built-in example"
    paths = _paths(run, role)
    return f"{_counted(n_molecules)} {link} {_files(paths, n_parts)}" if paths else _counted(n_molecules)


def result_heading(run: Mapping[str, Any], n_molecules: int) -> Heading:
    """It names the file's folder too, since every contest calls its queries test.parquet."""
    if "solution" in run:
        return Heading(f"{run['method']} on {_counted(n_molecules)} of {run['solution']}", {})
    inputs = {label: _files(paths, 1) for role, label in _INPUTS_IN_WORDS.items() if (paths := _paths(run, role))}
    return Heading(_data(run, n_molecules, n_parts=2), {"Method": run["method"], **inputs})


def compared_data(results: Sequence[Result], n_molecules: int) -> str:
    """Such as "500 molecules of test.parquet". A comparison shows no folder of the user's machine."""
    return _data(next((result.run for result in results if "inputs" in result.run), {}), n_molecules, n_parts=1)
