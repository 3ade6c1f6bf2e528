"""How Snakemake's own process meets Ctrl-C and a full disk: with a line, and no traceback."""

import logging
import shutil
import signal
import sys
from pathlib import Path
from types import TracebackType

_OWN_FOLDER = Path(".snakemake")
_LEAST_FREE_BYTES = 2**16


def full_disk_message() -> str | None:
    """Snakemake keeps its log and its records in the working folder, whatever `outdir` is."""
    folder = _OWN_FOLDER.absolute()
    if shutil.disk_usage(folder if folder.exists() else folder.parent).free >= _LEAST_FREE_BYTES:
        return None
    return f"the disk is full, so {folder} could not be written. Free some space, and run again."


def spare_tracebacks() -> None:
    logging.raiseExceptions = False  # A log file that cannot be written is no news beside the full disk.
    usual = sys.excepthook

    def on_exception(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if not issubclass(kind, KeyboardInterrupt):
            usual(kind, error, traceback)

    sys.excepthook = on_exception
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:  # See launcher.py.
        signal.signal(signal.SIGINT, signal.default_int_handler)
