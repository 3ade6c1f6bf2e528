"""Hashes of the package's code, so that an edit reruns and recompiles just what it can change."""

import os
import re
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile

from casmi_eval.locations import PACKAGE

_IMPORT = re.compile(r"^\s*from (casmi_eval[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DATA = {
    "casmi_eval.candidates.generation.edit_table": "candidates/generation/*.csv",
    "casmi_eval.report.render": "report/**/templates/*",
    "casmi_eval.example.molecules": "example/*.csv",
}
# Settings reach a step by value, and the others cannot change what a step writes.
_INERT = {
    f"casmi_eval.{name}"
    for name in (
        "settings",
        "support.steps",
        "support.compiled",
        "support.parallel",
        "support.errors",
        "support.atomic",
    )
}


def _file(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def all_modules() -> list[str]:
    paths = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
    return [".".join(["casmi_eval", *path.with_suffix("").parts]) for path in paths if path.parts[0] != "_workflow"]


@cache
def source_of(module: str) -> str:
    return _file(module).read_text(encoding="utf-8")


@cache
def _imports(module: str) -> set[str]:
    names = set()
    for origin, imported in _IMPORT.findall(source_of(module)):
        names.add(origin)
        names.update(f"{origin}.{name}" for name in re.findall(r"\w+", imported))
    return names.intersection(all_modules()) - _INERT


def modules_behind(*modules: str) -> set[str]:
    found, waiting = set(), set(modules)
    while waiting:
        found |= waiting
        waiting = {name for reached in waiting for name in _imports(reached)} - found
    return found


@cache
def code_hash(*modules: str) -> str:
    """Of modules of the package, and all that they import from it."""
    digest = sha256()
    for name in sorted(modules_behind(*modules)):
        digest.update(source_of(name).encode())
        if name in _DATA:
            for path in sorted(PACKAGE.glob(_DATA[name])):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


@cache
def package_hash() -> str:
    return sha256("".join(map(source_of, all_modules())).encode()).hexdigest()[:12]


def _choices() -> list[Path]:
    """Numba's own order."""
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (a user may have no home)
    folders = [os.environ.get("NUMBA_CACHE_DIR"), PACKAGE / "__pycache__", users]
    return [Path(folder, "casmi-eval") for folder in folders if folder and not str(folder).startswith("~")]


@cache
def cache_folder() -> Path | None:
    """The first folder that can be written to; None in a read-only container."""
    for folder in _choices():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None
