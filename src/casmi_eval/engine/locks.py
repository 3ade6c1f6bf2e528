"""Locks that the system lifts when their holder dies, so that a killed run leaves nothing to unlock."""

import errno
import fcntl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
