"""Copy an outside model into a frozen model, so that it runs from there on any machine."""

import json
import os
import re
import shlex
import shutil
import sys
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from casmi_eval.outside.own_code import imports_of, is_installed, module_files, words_of
from casmi_eval.outside.program import FILES_FOLDER, TRAINED_FOLDER, FrozenOutside, Program
from casmi_eval.outside.read_files import READ_FILE
from casmi_eval.support.atomic import copy_keeping_executable
from casmi_eval.support.steps import Record

_ELSEWHERE = Path("elsewhere")  # for the files that do not lie in the working folder
_NOT_COPIED = shutil.ignore_patterns("__pycache__", ".git")
_LARGEST_KEPT_FILE_BYTES, _MOST_KEPT_BYTES = 2**20, 10 * 2**20


class OutsideParts(Record):
    """`scorer_files` and `trained` serve all `programs`. `calls` are steps that called them."""

    programs: list[dict[str, Any]]
    scorer_files: list[Path]
    trained: Path | None
    calls: list[Path]
    weights: list[float] | Path | None


def _absolute(path: Path | str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111 (links stay as they are named)


class _Move:
    """Where each of a model's files goes. They keep their places beside each other."""

    def __init__(self, files: list[Path]) -> None:
        self.files = sorted({path for path in map(_absolute, files) if not is_installed(path)})
        others = [path.parent for path in self.files if not path.is_relative_to(Path.cwd())]
        self._others_root = Path(os.path.commonpath(others)) if others else Path.cwd()
        self.roots = {Path.cwd(), *(path.parent for path in self.files)}

    def holds(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.files))

    def place_of(self, path: Path) -> Path:
        if path.is_relative_to(Path.cwd()):
            return path.relative_to(Path.cwd())
        return _ELSEWHERE / path.relative_to(self._others_root)

    def respelt(self, value: Any) -> Any:
        """The value with each path of a moved file as that file's new place."""
        if isinstance(value, dict):
            return {name: self.respelt(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.respelt(item) for item in value]
        if isinstance(value, str) and value.startswith(("/", "~", "..")) and self.holds(_absolute(value)):
            return f"./{self.place_of(_absolute(value))}"
        return value

    def respelt_command(self, command: str) -> str:
        for word in sorted(set(words_of(command)), key=len, reverse=True):
            if (new := self.respelt(word)) != word:
                spellings = "|".join(map(re.escape, (shlex.quote(word), f'"{word}"', word)))
                command = re.sub(
                    rf"(?<![\w/.])(?:{spellings})(?![\w/.])", shlex.quote(new).replace("\\", r"\\"), command
                )
        return command


def keep_small_files(folder: Path, paths: list[Path]) -> None:
    """Copy the code and other small files, for a version of a result. The smallest come first, up to a total."""
    move = _Move(paths)
    files = {file for path in move.files for file in [path, *path.rglob("*")] if file.is_file()}
    kept_bytes = 0
    for size_bytes, file in sorted(
        (file.stat().st_size, file) for file in files if not _NOT_COPIED("", list(file.parts))
    ):
        kept_bytes += size_bytes
        if size_bytes <= _LARGEST_KEPT_FILE_BYTES and kept_bytes <= _MOST_KEPT_BYTES:
            target = folder / move.place_of(file)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)


def _requirements(code: list[Path], named: list[Path]) -> list[str]:
    """The lines of the requirements files among `named`; without any, the installed packages that the code imports."""
    if lists := [path for path in named if path.match("*requirements*.txt")]:
        lines = (line.partition(" #")[0].strip() for path in lists for line in path.read_text("utf-8-sig").splitlines())
        return [line for line in lines if line and not line.startswith("#")]
    in_wheels = {path.name.split("-")[0].lower() for path in named if path.suffix == ".whl"}
    imported = {
        dotted.partition(".")[0]
        for path in code
        for level, dotted in imports_of(path)
        if not level and not module_files(dotted, path.parent)
    }
    by_module = packages_distributions()
    names = {
        name for module in imported - sys.stdlib_module_names - {"casmi_eval"} for name in by_module.get(module, ())
    }
    return sorted(f"{name}=={version(name)}" for name in names if name.lower().replace("-", "_") not in in_wheels)


def _missing_files(move: _Move, calls: list[Path]) -> list[str]:
    read = {Path(name) for folder in calls for name in json.loads((folder / READ_FILE).read_bytes())}
    near = {path for path in read if any(map(path.is_relative_to, move.roots)) and not is_installed(path)}
    # A command may name its interpreter, in an environment within the project.
    near = {path for path in near if path.parent.name != "bin" and not path.is_relative_to(sys.prefix)}
    return sorted(os.path.relpath(path) for path in near if not move.holds(path))


def freeze_outside(out: Path, parts: OutsideParts, weights: list[float] | None) -> FrozenOutside:
    """`out` is the frozen model's folder."""
    move = _Move(parts.scorer_files)
    (out / FILES_FOLDER).mkdir(parents=True)
    for path in move.files:
        target = out / FILES_FOLDER / move.place_of(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            shutil.copytree(path, target, ignore=_NOT_COPIED, copy_function=copy_keeping_executable, dirs_exist_ok=True)
        elif not target.exists():
            copy_keeping_executable(path, target)
    if parts.trained:
        shutil.copytree(parts.trained, out / TRAINED_FOLDER)
    programs = []
    for program in map(Program.model_validate, parts.programs):
        if program.command:
            programs.append({"command": move.respelt_command(program.command)})
        else:
            place, function = program.name.rsplit(":", 1)
            programs.append({"scorer": f"{move.respelt(place)}:{function}", "options": move.respelt(program.options)})
    code = [path for path in move.files if path.suffix == ".py"]
    return FrozenOutside(
        programs=programs,
        weights=weights,
        requirements=_requirements(code, sorted((out / FILES_FOLDER).rglob("*"))),
        missing_files=_missing_files(move, parts.calls),
    )
