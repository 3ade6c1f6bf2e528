"""Find an outside model's own code, and the files that this mentions, without running it."""

import ast
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

_SCRIPT_SUFFIXES = (".py", ".sh", ".r", ".jl", ".pl", ".js", ".jar")
_LONGEST_PATH = 1000


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def words_of(command: str) -> list[str]:
    """As the shell splits them, and the value of each `name=value` too."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # The shell will say what is wrong with it.
        words = command.split()
    return [*words, *(word.partition("=")[2] for word in words if "=" in word)]


def texts_in(value: object) -> Iterator[str]:
    """All that could be a path, at any depth of lists and mappings."""
    if isinstance(value, str) and 0 < len(value) < _LONGEST_PATH and "\0" not in value:
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _tree(path: Path) -> ast.AST:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # Running it will say so.
        return ast.Module([], [])


def imports_of(path: Path) -> Iterator[tuple[int, str]]:
    """Each dotted name that a Python file may import, with its number of leading dots."""
    for node in ast.walk(_tree(path)):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, ".".join(filter(None, [node.module, alias.name]))) for alias in node.names)


def module_files(dotted: str, root: Path) -> list[Path]:
    """The files under `root` that importing this name runs."""
    parts = dotted.split(".")
    stems = [root.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)]
    return [path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py")) if os.path.isfile(path)]  # noqa: PTH113 (a name may be too long)


def with_imports(files: Iterable[Path], root: Path) -> list[Path]:
    """These Python files, and all under `root` that they import."""
    found: dict[Path, None] = {}
    waiting = list(files)
    while waiting:
        if (path := waiting.pop()) not in found:
            found[path] = None
            for level, dotted in imports_of(path):
                waiting += module_files(dotted, path.parents[level - 1] if 0 < level <= len(path.parents) else root)
    return sorted(found)


def _is_script(word: str) -> bool:
    if not os.path.isfile(word):  # noqa: PTH113 (a word may be too long for a name)
        return False
    if Path(word).suffix.lower() in _SCRIPT_SUFFIXES:
        return True
    with Path(word).open("rb") as file:
        return not Path(word).is_absolute() and file.read(2) == b"#!"


def code_of_command(command: str, seen: frozenset[Path] = frozenset()) -> list[Path]:
    """The scripts that a command names, and the scripts and modules beside them that these use in turn."""
    words, found = words_of(command), set()
    for script in {Path(word).absolute() for word in words if _is_script(word)} - seen:
        found.add(script)
        if script.suffix == ".py":
            found.update(with_imports([script], script.parent))
        elif script.suffix in ("", ".sh"):
            found.update(code_of_command(script.read_text("utf-8", "replace"), seen | found))
    for module in re.findall(r"\s-m\s+([\w.]+)", command):
        found.update(with_imports(module_files(f"{module}.__main__", Path.cwd()), Path.cwd()))
    return sorted(found)


def mentioned_paths(code: Iterable[Path]) -> Iterator[Path]:
    """Each piece of text in the code as a path, from the working folder and from the code's own."""
    for path in code:
        if path.suffix == ".py":
            texts = [node.value for node in ast.walk(_tree(path)) if isinstance(node, ast.Constant)]
        elif path.suffix != ".jar":
            texts = re.findall(r"[\w./~-]+", path.read_text("utf-8", "replace"))
        else:
            continue
        for text in texts_in(texts):
            yield from (Path(text), path.parent / text)
