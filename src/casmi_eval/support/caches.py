"""Where the package keeps what it derives from its own code."""

import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

from casmi_eval.locations import PACKAGE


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
