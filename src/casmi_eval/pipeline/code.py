"""A hash of the code behind each step, so that an edit reruns just what it can change."""

import re
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from casmi_eval.pipeline.locations import PACKAGE

_IMPORT = re.compile(r"^\s*from casmi_eval\.?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DATA = {"report.render": "report/templates/*", "example.molecules": "example/*.csv"}
# Settings reach a step by value, and the others cannot change what a step writes.
_INERT = {"settings", "pipeline.config", "parallel", "errors", "atomic"}


def _file(module: str) -> Path:
    return PACKAGE / f"{module.replace('.', '/')}.py"


@cache
def _imports(module: str) -> set[str]:
    names = set()
    for origin, imported in _IMPORT.findall(_file(module).read_text(encoding="utf-8")):
        names |= {origin, *(f"{origin}.{name}".lstrip(".") for name in re.findall(r"\w+", imported))}
    return {name for name in names - _INERT if name and _file(name).is_file()}


def modules_behind(module: str) -> set[str]:
    found, waiting = set(), {module}
    while waiting:
        found |= waiting
        waiting = {name for reached in waiting for name in _imports(reached)} - found
    return found


@cache
def code_hash(module: str) -> str:
    """Of a module within the package, all that it imports from there, and RDKit's version."""
    digest = sha256(version("rdkit").encode())
    for name in sorted(modules_behind(module)):
        for path in [_file(name), *sorted(PACKAGE.glob(_DATA[name]) if name in _DATA else ())]:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
