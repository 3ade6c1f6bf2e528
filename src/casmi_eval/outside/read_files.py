"""Notice a change to any file that an outside model read, though no config names it.

A step's name is fixed before it runs, so what it read cannot be a part of that. Each step therefore leaves a record of
those files and their state. The next plan compares them, and on any change starts a new generation, which is part of
the name of every step of that model. A `watch` is `<model>-<generation>`.
"""

import json
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from casmi_eval.locations import PACKAGE
from casmi_eval.support.atomic import replacing

READ_FILE = "read_files.json"  # in a step's folder: those that it is known to have needed
_RECORDS_FOLDER = "read_files"
_FIRST_GENERATION = "0"
_NO_FILES_OF_A_MODEL = (Path("/proc"), Path("/sys"), Path("/dev"), PACKAGE)
_SUFFIXES_OF_LOGS = ("", ".log", ".txt", ".out", ".err", ".json", ".jsonl", ".csv", ".tsv")
_FILE_NAME = re.compile(r"[\w.-]{1,100}\.[a-z]\w{0,11}")
_MOST_FILES_OF_A_FOLDER = 1000


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _state(path: Path) -> str:
    """No program can set a file's time of change. A folder counts by the names in it."""
    try:
        if path.is_dir():
            return _digest(sorted(own.name for own in path.iterdir() if not own.name.startswith((".", "__pycache__"))))
        stat = path.stat()
    except OSError:
        return "absent"
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _records(store: Path) -> list[dict[str, Any]]:
    records = []
    for path in store.glob(f"{_RECORDS_FOLDER}/[!.]*.json"):
        with suppress(FileNotFoundError):  # A job may just have replaced it.
            records.append(json.loads(path.read_bytes()))
    return sorted(records, key=lambda record: record["time_ns"])


def current_watch(store: Path, model: object) -> str:
    """`model` is all that tells one outside model's steps from another's."""
    name, everyones = _digest(model), _records(store)
    own = [record for record in everyones if record["watch"].startswith(name)]
    if not own:
        return f"{name}-{_FIRST_GENERATION}"
    watch = str(own[-1]["watch"])
    outputs = {path for record in everyones for path in record["outputs"]}
    states = [item for record in own if record["watch"] == watch for item in record["states"].items()]
    changed = {path: now for path, state in states if path not in outputs and (now := _state(Path(path))) != state}
    return f"{name}-{_digest([watch, changed])}" if changed else watch


class ReadFiles:
    """What a model has touched since this was made."""

    def __init__(self) -> None:
        self._started_ns = time.time_ns()
        self.read: set[Path] = set()
        self.written: set[Path] = set()
        self.suspected: set[Path] = set()  # They may have been read, in a way that cannot be seen.
        self.named: set[Path] = set()  # those of them that a command itself names

    def suspect(self, paths: Iterable[Path], beside: Iterable[Path] = ()) -> None:
        """Of a folder all files count, unless it is large or holds the working folder or one of `beside`."""
        too_wide = [Path.cwd(), *beside]
        for path in {Path(os.path.abspath(os.path.expanduser(path))) for path in paths}:  # noqa: PTH100, PTH111
            may_appear = _FILE_NAME.fullmatch(path.name) and os.path.isdir(path.parent) and not os.path.isdir(path)  # noqa: PTH112
            if may_appear or os.path.isfile(path):  # noqa: PTH113 (a name may be too long)
                self.suspected.add(path)
            elif os.path.isdir(path) and not any(own.is_relative_to(path) for own in too_wide):  # noqa: PTH112
                within = list(islice(path.rglob("*"), _MOST_FILES_OF_A_FOLDER))
                if len(within) < _MOST_FILES_OF_A_FOLDER:
                    self.suspected.update(filter(Path.is_file, within))

    def _has_changed(self, path: Path) -> bool:
        try:
            return path.is_file() and path.stat().st_ctime_ns >= self._started_ns
        except OSError:
            return False

    def save(self, out: Path, watch: str | None) -> None:
        """`out` is the folder that the step fills."""
        store = out.absolute().parents[1]
        ignored = (store, store.resolve(), *_NO_FILES_OF_A_MODEL)
        paths = {
            path
            for path in self.read | self.suspected
            if "__pycache__" not in path.parts and not any(map(path.is_relative_to, ignored))
        }
        changed = set(filter(self._has_changed, paths))
        logs = {path for path in changed if path.suffix in _SUFFIXES_OF_LOGS}
        outputs = (changed & self.written) | (logs - self.read) | (self.written - self.read)
        states = {str(path): "changed while in use" if path in changed else _state(path) for path in paths - outputs}
        needed = sorted(str(path) for path in (paths & (self.read | self.named)) - outputs if path.is_file())
        (out / READ_FILE).write_text(json.dumps(needed), encoding="utf-8")
        if watch:
            record = {"watch": watch, "time_ns": time.time_ns(), "states": states, "outputs": [*map(str, outputs)]}
            _keep(store / _RECORDS_FOLDER, watch, record, out.name)


def _keep(folder: Path, watch: str, record: dict[str, Any], step_name: str) -> None:
    with replacing(folder / f"{watch}-{_digest(step_name)}.json") as draft:
        draft.write_text(json.dumps(record), encoding="utf-8")
    for other in folder.glob(f"{watch.partition('-')[0]}-*.json"):
        if not other.name.startswith(f"{watch}-"):
            other.unlink(missing_ok=True)
