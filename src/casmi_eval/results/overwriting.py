"""The one rule for every file that a command is told to write. `docs/reference/using/faults.md` states it for users.

An output never replaces an input, a file of a result folder, or a file that is not an earlier output of its kind.
Only the last can be forced. Check all outputs before any work, then write each through `atomic.delivering`.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from casmi_eval.results import layout
from casmi_eval.support.atomic import is_stream, real_path
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import MANIFEST

_IN_A_RESULT = (*layout.SUBMITTED, *layout.EVALUATED, layout.MODEL, layout.VERSIONS, layout.FIRST_GUESSES)
# The files in which a run or a step lists what it wrote to a folder, and the key of that list.
_LISTS = {".casmi-eval-*.json": "sha256", ".published-*": "files", ".submitted-*": "files", MANIFEST: "bytes"}


class Kind(NamedTuple):
    description: str  # such as "a diff page"
    recognises: Callable[[Path], bool]


class Output(NamedTuple):
    path: Path
    kind: Kind


class _RecordedInput(NamedTuple):
    """As a result's `run.json` names it: from the folder that the run was started in, which is not recorded."""

    path: Path
    size_bytes: int
    sha256: str


def read_object(path: Path) -> dict[str, Any]:
    """Empty unless the file holds a JSON object."""
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_result(folder: Path) -> bool:
    return {"format_version", "method"} <= read_object(folder / layout.RUN).keys() or layout.was_published_to(folder)


def _listed_files(folder: Path) -> set[str]:
    names: set[str] = set()
    for pattern, key in _LISTS.items():
        for path in folder.glob(pattern):
            listed = read_object(path).get(key)
            if isinstance(listed, dict | list):
                names.update([path.name, *map(str, listed)])
    return names


def _expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:  # The result may come from a machine with other users.
        return path


def _recorded_inputs(result: Path) -> Iterator[_RecordedInput]:
    for path in (result / layout.RUN, *result.glob(f"{layout.VERSIONS}/*/{layout.RUN}")):
        run = read_object(path)
        data_dir = Path(run.get("config", {}).get("data_dir", "."))
        for role, files in run.get("inputs", {}).items():
            for file in files:
                name = file["path"].rsplit(":", 1)[0] if role == "scorer" else file["path"]
                yield _RecordedInput(_expanded(data_dir) / _expanded(Path(name)), file["bytes"], file["sha256"])


def _places_of(recorded: _RecordedInput, result: Path) -> list[Path]:
    """A run was most likely started here, or above its result. Where several files fit, the size decides."""
    tried = (real_path(start / recorded.path) for start in (Path.cwd(), *result.parents))
    # No run writes its result into an input.
    found = [path for path in tried if _identity(path) and not result.is_relative_to(path)]
    return [path for path in found if path.stat().st_size == recorded.size_bytes] or found


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file: links, hard links and, where the file system ignores it, letter case."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _spellings(path: Path) -> set[Path]:
    """A file may lie in a folder by its own name, and a link takes it elsewhere."""
    return {real_path(path), real_path(path.parent) / path.name, Path(os.path.normpath(path.absolute()))}


class _Protected:
    """What no output may touch, even by force."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        self._is_result, self._listed_files = cache(_is_result), cache(_listed_files)
        self._roles: dict[tuple[int, int] | None, str] = {}
        self._by_content: list[tuple[_RecordedInput, str, bool]] = []
        results: set[Path] = set()
        for given in inputs:
            path = real_path(given)
            results.update(folder for folder in (path, *path.parents) if self._is_result(folder))
            if path in results or (path / layout.RANKING).exists():
                for name in _IN_A_RESULT:
                    self._add(path / name, f"an input, in the result folder {given}")
            else:
                self._add(path, "an input")
        for result in sorted(results):
            role = f"an input of the run that wrote {result}"
            for recorded in set(_recorded_inputs(result)):
                places = _places_of(recorded, result)
                self._by_content.append((recorded, role, bool(places)))
                for place in places:
                    self._add(place, role)
        self._roles.pop(None, None)

    def _add(self, path: Path, role: str) -> None:
        for part in (path, *path.rglob("*")):
            self._roles.setdefault(_identity(part), role)

    def _role_by_content(self, path: Path) -> str | None:
        """For a run that was started elsewhere, or an input that has moved."""
        size_bytes = path.stat().st_size
        for recorded, role, is_found in self._by_content:
            may_be_it = recorded.path.name == path.name or not is_found
            if may_be_it and recorded.size_bytes == size_bytes and recorded.sha256 == sha256_of(path):
                return role
        return None

    def _holder_of(self, path: Path) -> Path | None:
        for spelling in _spellings(path):
            for folder in spelling.parents:
                name = spelling.relative_to(folder)
                is_reserved = name.parts[0].casefold() in _IN_A_RESULT and self._is_result(folder)
                if is_reserved or name.as_posix() in self._listed_files(folder):
                    return folder
        return None

    def check(self, path: Path) -> None:
        real, fix = real_path(path), "That is never replaced, even by force. Name another place to write."
        if role := self._roles.get(_identity(real)) or (self._role_by_content(real) if real.is_file() else None):
            raise InputError(f"{path} is {role}. {fix}")
        if holder := self._holder_of(path):
            raise InputError(f"{path} is among the files that casmi-eval keeps in {holder}. {fix}")
        for folder in real.parents:
            if os.path.lexists(folder) and not folder.is_dir():
                raise InputError(f"{path} cannot be written: {folder} is not a folder.")
            if role := self._roles.get(_identity(folder)):
                raise InputError(f"{path} lies in {folder}, which is {role}. {fix}")


def _check_distinct(paths: Sequence[Path]) -> None:
    taken: dict[object, Path] = {}
    for path in paths:
        real = real_path(path)
        for key in filter(None, (str(real).casefold(), _identity(real))):  # Some file systems ignore letter case.
            if key in taken:
                raise InputError(f"{path} is named twice, also as {taken[key]}. Give each output a file of its own.")
            taken[key] = path
    for path in paths:
        for folder in real_path(path).parents:
            if other := taken.get(str(folder).casefold()):
                raise InputError(f"{other} is named twice, as a file and as the folder of {path}. Change one.")


def _check_replaceable(output: Output, *, force: bool) -> None:
    real = real_path(output.path)
    if not os.path.lexists(real):
        return
    if not real.is_file():
        what = "a folder" if real.is_dir() else "neither a file nor a link to one"
        raise InputError(f"{output.path} is {what}. Name a file to write.")
    if force:
        return
    if not os.access(real, os.W_OK):
        raise InputError(f"{output.path} is write-protected. Name another file, or add --force to replace it.")
    if real.stat().st_size and not output.kind.recognises(real_path(output.path.parent) / output.path.name):
        raise InputError(
            f"{output.path} is already there, and is not {output.kind.description} as casmi-eval writes it. "
            "Nothing was written. Move it, write elsewhere, or add --force to replace it."
        )


def check_path(path: Path, inputs: Iterable[Path]) -> None:
    """For the Python API. As with `DataFrame.to_csv`, a program that names a file means to replace it."""
    check_outputs([Output(path, Kind("any file", lambda _: True))], inputs, force=True)


def check_outputs(outputs: Sequence[Output], inputs: Iterable[Path | None], *, force: bool) -> None:
    """Raise unless all `outputs` may be written. A result folder among `inputs` brings the inputs of its run."""
    outputs = [output for output in outputs if not real_path(output.path).is_char_device()]
    if not outputs:
        return
    protected = _Protected(filter(None, inputs))
    for output in outputs:
        protected.check(output.path)
    _check_distinct([output.path for output in outputs])
    for output in outputs:
        if not is_stream(output.path):
            _check_replaceable(output, force=force)


def check_folder(folder: Path, replaced_names: Iterable[str], inputs: Sequence[Path]) -> None:
    """For a command that replaces these files and folders in `folder`, and keeps all else that it holds."""
    _Protected(inputs).check(folder)
    replaced = [real_path(folder) / name for name in replaced_names]
    for path in inputs:
        if any(spelling.is_relative_to(part) for spelling in _spellings(path) for part in replaced):
            raise InputError(f"{path} is an input, but would be replaced in {folder}. Name another folder to write.")
