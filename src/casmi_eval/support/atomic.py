"""Outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to create, as a file or a folder. It replaces `target` once the block has succeeded."""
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
