"""Outputs that appear whole or not at all."""

import gzip
import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

_MAX_LINKS = 40
_GZIP_LEVEL = 6


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to create, as a file or a folder. It replaces `target` once the block has succeeded.

    It is for folders of our own. For a path that a user names, see `delivering`.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".partial-{target.name}")
    retired = target.with_name(f".retired-{target.name}")
    remove(draft)  # Both may be left by a killed run.
    remove(retired)
    try:
        yield draft
        if draft.is_dir() and target.exists():
            # A folder cannot be renamed over another, and a half-deleted one must never bear the name.
            target.rename(retired)
        draft.replace(target)
        remove(retired)
    finally:
        remove(draft)


@contextmanager
def writing_text(target: Path) -> Iterator[TextIO]:
    """As `replacing`, for text in UTF-8. Under a name that ends in `.gz` it is gzipped."""
    with replacing(target) as draft, draft.open("wb") as raw:
        # With no name and no time in its header, a gzip file is the same each time.
        packed: Any = gzip.GzipFile("", "wb", _GZIP_LEVEL, raw, mtime=0) if target.suffix.lower() == ".gz" else raw
        with io.TextIOWrapper(packed, encoding="utf-8", newline="\n") as text:
            yield text


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, it raises no error for a loop of links."""
    return Path(os.path.realpath(path))


def _descriptor_of(path: Path) -> int | None:
    """The open file that a name such as `/dev/stdout` stands for. The shell may have given it a plain file."""
    descriptors = real_path(Path("/dev/fd"))
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and real_path(path.parent) == descriptors:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device such as `/dev/null`, or an open file such as `/dev/stdout`."""
    return _descriptor_of(path) is not None or real_path(path).is_fifo() or real_path(path).is_char_device()


def _pour(draft: Path, target: Path) -> None:
    sys.stdout.flush()
    descriptor = _descriptor_of(target)
    # To open a descriptor's file anew would empty it, even after `>>`.
    opened = real_path(target).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")
    with opened as stream, draft.open("rb") as content:
        shutil.copyfileobj(content, stream)


def _take_over(draft: Path, target: Path) -> None:
    if not target.exists():
        draft.replace(target)
        return
    with suppress(OSError):  # Only root may give a file away, and some file systems have no owners.
        os.chown(draft, -1, target.stat().st_gid)
        os.chown(draft, target.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copymode(target, draft)
    if not draft.is_dir():
        draft.replace(target)
        return
    retired = target.rename(draft.with_name(f".retired-{draft.name}"))
    try:
        draft.rename(target)
    finally:
        if not target.exists():
            retired.rename(target)


@contextmanager
def delivering(target: Path) -> Iterator[Path]:
    """As `replacing`, for a path that a user names. The draft has its name, in a new folder where it harms nothing.

    A link is written through, a pipe or device is written to, and what is replaced hands on its permissions.
    """
    if is_stream(target):
        with TemporaryDirectory(prefix="casmi-eval-") as scratch:
            yield Path(scratch, target.name)
            _pour(Path(scratch, target.name), target)
        return
    real = real_path(target)
    real.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=real.parent) as scratch:
        yield Path(scratch, target.name)
        _take_over(Path(scratch, target.name), real)


def write_at_once(target: Path, text: str) -> None:
    """For a cache, which several processes may write at once, and which may as well stay unwritten."""
    draft = target.with_name(f".partial-{os.uname().nodename}-{os.getpid()}-{target.name}")
    with suppress(OSError):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def copy_keeping_executable(source: Path | str, target: Path | str) -> None:
    """A script stays one, but a read-only source does not give a read-only copy."""
    shutil.copyfile(source, target)
    if os.stat(source).st_mode & 0o100:  # noqa: PTH116
        Path(target).chmod(Path(target).stat().st_mode | 0o111)
