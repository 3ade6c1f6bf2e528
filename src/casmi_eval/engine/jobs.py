"""A job is one call of a function, in a form that another process can take. Locks keep two from doing the same."""

import errno
import fcntl
import inspect
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from casmi_eval.engine.input_files import InputHashes
from casmi_eval.engine.manifest import damaged_file, write_manifest
from casmi_eval.support.atomic import remove, replacing, write_at_once
from casmi_eval.support.errors import InputError

_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)  # Lustre and NFS, by how they are mounted


@contextmanager
def locked(file: Path, guarded: Path) -> Iterator[None]:
    """Wait until no other process holds `file`, which stands for `guarded`."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another run, which is using {guarded}.", file=sys.stderr, flush=True)
            fcntl.flock(handle, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            print(f"warning: {guarded} cannot be locked, so start only one run at a time there.", file=sys.stderr)
        yield


@dataclass(frozen=True)
class Job:
    function: str  # module:name
    arguments: dict[str, Any]  # in JSON's types
    out: str | None = None  # the folder that a step fills
    log: str | None = None
    contents: dict[str, str] = field(default_factory=dict)  # each input file's hash when the job was planned
    memos: dict[str, str] = field(default_factory=dict)  # further arguments, each the folder of a `store.Memo`

    def as_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    def load_function(self) -> Callable[..., object]:
        function: Callable[..., object] = resolve_name(self.function)
        return function


def _append_to_log(job: Job, *lines: str) -> None:
    with suppress(OSError):  # A full disk is told of by the step's own files.
        if job.log:
            with Path(job.log).open("a", encoding="utf-8") as log:
                print(*lines, sep="\n", file=log)


@contextmanager
def _logged(job: Job, threads: int) -> Iterator[None]:
    """A step that takes a `log` may append to it meanwhile."""
    started_s, used_before_s, outcome = time.perf_counter(), sum(os.times()[:4]), "Finished."
    if job.log:
        write_at_once(Path(job.log), f"{job.function}\n{json.dumps(job.arguments, indent=1, default=str)}\n")
    try:
        yield
    except BaseException:
        outcome = traceback.format_exc()
        raise
    finally:
        cost = f"{time.perf_counter() - started_s:.1f} s on {threads} threads"
        _append_to_log(job, f"{cost}, {sum(os.times()[:4]) - used_before_s:.1f} s of processor time", outcome)


def _refuse_changed_inputs(job: Job, store_folder: Path) -> None:
    """Else the new file's result would be stored under the old one's name."""
    hashes = InputHashes(store_folder)
    for path, planned in job.contents.items():
        if hashes.content_of(Path(path)).sha256 != planned:
            raise InputError(f"{path} changed during the run. Run again.")
    hashes.save()


def _hashes(path: Path) -> list[str]:
    """The settings and the stamp in the name of a step's folder, log or memo."""
    return path.name.split("-")[-2:]


def _remove_older(newest: Path) -> None:
    """Those of older code or inputs are of no more use."""
    settings, stamp = _hashes(newest)
    for other in newest.parent.glob(f"*-{settings}-*"):
        if _hashes(other)[1] != stamp:
            remove(other)


def run_job(job: Job, threads: int) -> None:
    """A job with an `out` fills that folder, whole or not at all, unless it is finished."""
    from pydantic import validate_call
    from threadpoolctl import threadpool_limits

    function, arguments = job.load_function(), job.arguments | job.memos
    offered = {"threads": threads, "log": job.log}
    arguments |= {name: offered[name] for name in inspect.signature(function).parameters if name in offered}
    if job.out is None:
        validate_call(function)(**arguments)
        return
    out = Path(job.out)
    settings, _ = _hashes(out)
    with locked(out.with_name(f".lock-{settings}"), out):
        if not damaged_file(out):
            return
        remove(out)  # Before its successor is written, which may need the space.
        # A matrix product's rounding depends on BLAS's threads. Steps share out whole tasks instead.
        with _logged(job, threads), replacing(out) as draft, threadpool_limits(1, "blas"):
            draft.mkdir()
            validate_call(function)(draft, **arguments)
            _refuse_changed_inputs(job, out.parents[1])
            write_manifest(draft)
        _remove_older(out)
        if job.log:
            _remove_older(Path(job.log))
        for memo in job.memos.values():
            _remove_older(Path(memo))
