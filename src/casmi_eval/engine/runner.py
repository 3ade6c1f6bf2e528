"""Run one step: `python -P -m casmi_eval.engine.runner THREADS [ERROR_FOLDER]`, with the job on standard input."""

import errno
import gc
import importlib
import json
import os
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from casmi_eval.engine.jobs import Job, run_job
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import SAFE_PATH, allow_forking, end_with_parent

_KEPT = "and run again; finished steps are kept."


def explain(error: Exception, job: Job) -> str:
    """A message for what the user can mend, and a traceback for the rest."""
    if isinstance(error, InputError):
        return str(error)
    place = job.out or job.arguments["folder"]
    if isinstance(error, MemoryError):
        return f"out of memory while making {place}. Raise `shards` in the config, {_KEPT}"
    if isinstance(error, OSError):
        short_write = "requested and" in str(error)  # NumPy's has no errno.
        if short_write or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return f"the disk is full, so {place} could not be written. Free some space, {_KEPT}"
        return str(error)
    return f"{place} could not be made:\n" + "".join(traceback.format_exception(error)).rstrip()


def import_quickly(modules: Iterable[str]) -> None:
    """On small inputs, a job is mostly its imports."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.disable()
    try:
        for module in modules:
            importlib.import_module(module)
        if "casmi_eval.support.compiled" in sys.modules:
            sys.modules["casmi_eval.support.compiled"].start_numba()
    finally:
        gc.freeze()
        gc.enable()


def _tell(message: str, error_folder: str) -> None:
    """The run shows the folder's messages at its end, where other jobs' lines cannot scroll them away."""
    with suppress(OSError):
        if error_folder:
            (Path(error_folder) / f"{os.uname().nodename}-{os.getpid()}.txt").write_text(message, encoding="utf-8")
            return
    sys.stderr.write(message)


def run(job_json: str, threads: str, error_folder: str = "") -> int:
    """In a process that is the job's own. Gives its exit code."""
    job = Job(**json.loads(job_json))
    allow_forking()
    os.environ.pop(SAFE_PATH, None)  # A program of the user's, which a step starts, imports from its own folder.
    try:
        import_quickly([job.function.split(":")[0]])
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
    end_with_parent(os.getppid())
    sys.exit(run(sys.stdin.read(), *sys.argv[1:]))
