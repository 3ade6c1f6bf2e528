"""What an input file or folder holds, as a hash. Reading gigabytes at each start is too slow, so hashes are kept."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

from casmi_eval.support.atomic import write_at_once
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import INPUT_HASHES_FILE
from casmi_eval.support.steps import Resources, step

_HASH_FOLDER = "input_hashes"
# A file system's clock may tick this slowly, so a second change within it would leave the same times.
_COARSEST_TICK_NS = 2 * 10**9


class Content(NamedTuple):
    sha256: str  # For a folder, the hash of its files' hashes.
    size_bytes: int
    names: str  # A hash of the names within a folder, which readers take ids and sources from.


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:
        raise InputError(f"{folder} links to a folder that holds it. Remove the link.")
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            yield from _walk(path, (*above, real))
        elif path.is_file():
            yield path


def files_under(path: Path) -> list[Path]:
    """Links are followed, to folders too, as the readers follow them."""
    return list(_walk(path, ())) if path.is_dir() else [path]


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _read(path: Path, files: list[Path]) -> Content:
    digests = []
    for file in files:
        if not file.is_file():
            raise InputError(f"{file} is a pipe, a device or a broken link. Inputs are read twice, so give a file.")
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    size_bytes = sum(file.stat().st_size for file in files)
    if not path.is_dir():
        return Content(digests[0], size_bytes, "")
    names = [path.resolve().name, *(str(file.relative_to(path)) for file in files)]
    return Content(_sha256("".join(digests)), size_bytes, _sha256("\0".join(names)))


class InputHashes:
    """A hash holds while each file keeps its real path, inode, size, and times of modification and of change.

    No program can set the time of change, so even `cp -p` of a file of the same size shows.
    """

    def __init__(self, store_folder: Path) -> None:
        self._folder = store_folder / _HASH_FOLDER
        self._unsaved: dict[Path, str] = {}

    def content_of(self, path: Path) -> Content:
        started_ns = time.time_ns()
        files = files_under(path)
        stats = [file.stat() for file in files]
        states = [(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
        state = _sha256(json.dumps([str(path.resolve()), [*map(str, files)], states]))
        record = self._folder / f"{_sha256(str(path.absolute()))[:24]}.json"
        with suppress(OSError, ValueError, TypeError):
            kept_state, *kept = json.loads(record.read_bytes())
            if kept_state == state:
                return Content(*kept)
        content = _read(path, files)
        if all(stat.st_ctime_ns < started_ns - _COARSEST_TICK_NS for stat in stats):
            self._unsaved[record] = json.dumps([state, *content])
        return content

    def save(self) -> None:
        """Apart from hashing, since a dry run writes nothing."""
        while self._unsaved:
            write_at_once(*self._unsaved.popitem())


class InputRecord(TypedDict):
    path: str
    sha256: str
    bytes: int


@step("hash_input", Resources(300))
def hash_input(out: Path, *, files: dict[str, list[tuple[str, Path]]]) -> None:
    """`files` has, by role, each input's name in the config and its path."""
    hashes = InputHashes(out.parents[1])

    def record(name: str, path: Path) -> InputRecord:
        content = hashes.content_of(path)
        return {"path": name, "sha256": content.sha256, "bytes": content.size_bytes}

    records = {role: [record(*named) for named in inputs] for role, inputs in files.items()}
    (out / INPUT_HASHES_FILE).write_text(json.dumps(records), encoding="utf-8")
