"""Run one step: `python -m casmi_eval.engine.runner THREADS [ERROR_FOLDER]`, with the job on standard input."""

import errno
import gc
import importlib
import json
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from casmi_eval.engine.jobs import Job, run_job
from casmi_eval.errors import InputError

_KEPT = "and run again; finished steps are kept."


def explain(error: Exception, job: Job) -> str:
    """A message for what the user can mend, and a traceback for the rest."""
    if isinstance(error, InputError):
        return str(error)
    place = job.out or Path(job.arguments["marker"]).parent
    if isinstance(error, MemoryError):
        return f"out of memory while making {place}. Raise `shards` in the config, {_KEPT}"
    if isinstance(error, OSError):
        short_write = "requested and" in str(error)  # NumPy's has no errno.
        if short_write or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return f"the disk is full, so {place} could not be written. Free some space, {_KEPT}"
        return str(error)
    return f"{place} could not be made:\n" + "".join(traceback.format_exception(error)).rstrip()


def _import_quickly(job: Job) -> None:
    """On small inputs, a job is mostly its imports."""
    gc.disable()
    job.load_function()
    if "numba" in sys.modules and "scipy.linalg" not in sys.modules:
        # Numba would load SciPy only to learn whether its `np.convolve` may call BLAS.
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        with suppress(ImportError):
            importlib.import_module("numba.np.arraymath")
        del sys.modules["scipy.linalg"]
    gc.freeze()
    gc.enable()


def _tell(message: str, error_folder: str) -> None:
    """The run shows the folder's messages at its end, where other jobs' lines cannot scroll them away."""
    with suppress(OSError):
        if error_folder:
            (Path(error_folder) / f"{os.uname().nodename}-{os.getpid()}.txt").write_text(message, encoding="utf-8")
            return
    sys.stderr.write(message)


def main(threads: str, error_folder: str = "") -> int:
    from casmi_eval.parallel import end_with_parent

    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    end_with_parent(os.getppid())
    job = Job(**json.load(sys.stdin))
    try:
        _import_quickly(job)
        run_job(job, int(threads))
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        _tell(f"error: {explain(error, job)}\n", error_folder)
        return 2
    finally:
        gc.freeze()  # Spares the collections at exit.
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
