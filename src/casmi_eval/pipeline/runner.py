"""Run one step: `python -m casmi_eval.pipeline.runner THREADS [ERROR_FOLDER]`, with the job on standard input."""

import errno
import gc
import importlib
import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from casmi_eval.atomic import remove, replacing
from casmi_eval.errors import InputError
from casmi_eval.pipeline.locks import locked

_KEPT = "and run again; finished steps are kept."


def _function(job: dict[str, Any]) -> Callable[..., object]:
    module, name = job["function"].split(":")
    return getattr(importlib.import_module(f"casmi_eval.{module}"), name)


def run_job(job: dict[str, Any], threads: int) -> None:
    """A job with an `out` fills that folder, whole or not at all, unless it is finished."""
    from pydantic import validate_call
    from threadpoolctl import threadpool_limits

    from casmi_eval.pipeline.steps import damaged_file, write_manifest

    function = _function(job)
    arguments = job["arguments"] | ({"threads": threads} if "threads" in inspect.signature(function).parameters else {})
    if "out" not in job:
        validate_call(function)(**arguments)
        return
    out = Path(job["out"])
    settings = out.name.split("-")[0]
    with locked(out.with_name(f".lock-{settings}"), out):
        if not damaged_file(out):
            return
        remove(out)  # Before its successor is written, which may need the space.
        # A matrix product's rounding depends on BLAS's threads. Steps share out whole tasks instead.
        with replacing(out) as draft, threadpool_limits(1, "blas"):
            draft.mkdir()
            validate_call(function)(draft, **arguments)
            write_manifest(draft)
        for other in out.parent.glob(f"*{settings}-*"):  # Those of older code or inputs are of no more use.
            if other != out:
                remove(other)


def explain(error: Exception, job: dict[str, Any]) -> str:
    """A message for what the user can mend, and a traceback for the rest."""
    if isinstance(error, InputError):
        return str(error)
    place = job.get("out") or Path(job["arguments"]["marker"]).parent
    if isinstance(error, MemoryError):
        return f"out of memory while making {place}. Raise `shards` in the config, {_KEPT}"
    if isinstance(error, OSError):
        short_write = "requested and" in str(error)  # NumPy's has no errno.
        if short_write or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return f"the disk is full, so {place} could not be written. Free some space, {_KEPT}"
        return str(error)
    return f"{place} could not be made:\n" + "".join(traceback.format_exception(error)).rstrip()


def _import_quickly(job: dict[str, Any]) -> None:
    """On small inputs, a job is mostly its imports."""
    gc.disable()
    _function(job)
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
    job = json.load(sys.stdin)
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
