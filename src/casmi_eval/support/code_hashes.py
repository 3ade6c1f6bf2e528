"""Hashes of the package's code, so that an edit reruns and recompiles just what it can change.

Code counts by its syntax tree. So comments, docstrings and layout change no hash.
"""

import ast
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import resolve_name
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from casmi_eval.locations import PACKAGE
from casmi_eval.support.atomic import write_at_once

_ROOT = "casmi_eval"
# By module, the files beside the code that it reads.
DATA_FILES = {
    "casmi_eval.candidates.generation.edit_table": "candidates/generation/*.csv",
    "casmi_eval.report.render": "report/**/templates/*",
    "casmi_eval.example.molecules": "example/*.csv",
}
# Nearly every step imports something of this module, so each of its names counts apart.
_SETTINGS = "casmi_eval.settings"


class Code(NamedTuple):
    """A module, or one name of the settings."""

    digest: str
    imports: list[str]  # dotted names, of modules or of what they hold


@cache
def _files() -> dict[str, Path]:
    """By module."""
    files = {}
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        if parts[0] != "_workflow":
            files[".".join([_ROOT, *parts]).removesuffix(".__init__")] = path
    return files


def all_modules() -> list[str]:
    return list(_files())


@cache
def source_of(module: str) -> str:
    return _files()[module].read_text(encoding="utf-8")


def _does_nothing(node: object, parent: ast.AST) -> bool:
    """A docstring, or the empty text that only some versions of Python put into an f-string."""
    if isinstance(parent, ast.JoinedStr):
        return isinstance(node, ast.Constant) and node.value == ""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _shape(node: object) -> object:
    """Unlike `ast.dump`, it is the same in each version of Python, so that a bundle knows its code on another."""
    if not isinstance(node, ast.AST):
        return repr(node)
    fields: dict[str, object] = {}
    for name, value in ast.iter_fields(node):
        items = value if isinstance(value, list) else [value]
        kept = [_shape(item) for item in items if not _does_nothing(item, node)]
        if kept and value is not None:
            fields[name] = kept
    return [type(node).__name__, fields]


def _digest(tree: ast.AST) -> str:
    return sha256(json.dumps(_shape(tree), sort_keys=True).encode()).hexdigest()


def _imports(tree: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    """Each name that an import binds, with the dotted name that it stands for."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name.split(".")[0], alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((alias.asname or alias.name, f"{origin}.{alias.name}") for alias in node.names)


def _by_name(tree: ast.Module, module: str, package: str) -> dict[str, Code]:
    """Each class, function and constant, with the names that it uses as its imports."""
    definitions: dict[str, ast.Module] = {}
    for statement in tree.body:
        if isinstance(statement, ast.ClassDef | ast.FunctionDef):
            names = [statement.name]
        else:
            mentioned = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            names = [node.id for node in mentioned if isinstance(node.ctx, ast.Store)]
        for name in names:
            definitions.setdefault(name, ast.Module([], [])).body.append(statement)
    meanings = dict(_imports(tree, package)) | {name: f"{module}.{name}" for name in definitions}
    parts = {}
    for name, definition in definitions.items():
        used = {node.id for node in ast.walk(definition) if isinstance(node, ast.Name)}
        imports = {meanings[name] for name in used & meanings.keys()}
        imports |= {dotted for _, dotted in _imports(definition, package)}
        parts[f"{module}.{name}"] = Code(_digest(definition), sorted(imports))
    return parts


def _parse(module: str) -> dict[str, Code]:
    tree = ast.parse(source_of(module), _files()[module])
    package = module if _files()[module].stem == "__init__" else module.rpartition(".")[0]
    parts = {module: Code(_digest(tree), sorted({dotted for _, dotted in _imports(tree, package)}))}
    return parts | _by_name(tree, module, package) if module == _SETTINGS else parts


@cache
def _parsed(module: str) -> dict[str, Code]:
    """Parsing all of the package takes seconds, so each version of a file is parsed once."""
    folder = cache_folder()
    if folder is None:
        return _parse(module)
    version = sha256("\0".join([module, source_of(module), source_of(__name__)]).encode()).hexdigest()
    kept = folder / "syntax" / f"{version[:24]}.json"
    with suppress(OSError, ValueError):
        return {name: Code(*code) for name, code in json.loads(kept.read_bytes()).items()}
    parts = _parse(module)
    write_at_once(kept, json.dumps(parts))
    return parts


def _code(name: str) -> Code:
    return _parsed(name if name in _files() else _SETTINGS)[name]


@cache
def _needed_for(dotted: str) -> list[str]:
    """The code of this package that an import runs: what holds the name, and the subpackages around that."""
    if dotted.startswith(f"{_SETTINGS}.") and dotted in _parsed(_SETTINGS):
        return [dotted]
    parts = dotted.split(".")
    prefixes = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    modules = [prefix for prefix in prefixes if prefix in _files()]
    return modules[1:] or modules  # The root names the whole API, but imports none of it for a submodule.


def modules_behind(*modules: str) -> set[str]:
    found: set[str] = set()
    imports = set(modules)
    while imports:
        new = {name for dotted in imports for name in _needed_for(dotted)} - found
        found |= new
        imports = {dotted for name in new for dotted in _code(name).imports}
    return found


def imports_behind(*modules: str) -> set[str]:
    """All dotted names that these modules import, those of other libraries too, however deep or late."""
    return {dotted for name in modules_behind(*modules) for dotted in _code(name).imports}


@cache
def code_hash(*modules: str) -> str:
    """Of modules of the package, and all that they import from it."""
    digest = sha256()
    for name in sorted(modules_behind(*modules)):
        digest.update(f"{name} {_code(name).digest}".encode())
        for path in sorted(PACKAGE.glob(DATA_FILES[name])) if name in DATA_FILES else ():
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


@cache
def package_hash() -> str:
    """Of the text of every module."""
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
