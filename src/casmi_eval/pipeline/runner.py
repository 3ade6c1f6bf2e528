"""Run one step: `python -m casmi_eval.pipeline.runner JOB THREADS`."""

import errno
import importlib
import inspect
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from casmi_eval.atomic import remove, replacing
from casmi_eval.errors import InputError

ERROR_FILE = "error.txt"


def run_job(job: dict[str, Any], threads: int) -> None:
    """A job with an `out` fills that folder, whole or not at all."""
    from pydantic import validate_call
    from threadpoolctl import threadpool_limits

    from casmi_eval.pipeline.steps import write_manifest

    module, name = job["function"].split(":")
    function = getattr(importlib.import_module(f"casmi_eval.{module}"), name)
    arguments = job["arguments"] | ({"threads": threads} if "threads" in inspect.signature(function).parameters else {})
    if "out" not in job:
        validate_call(function)(**arguments)
        return
    out = Path(job["out"])
    # A matrix product's rounding depends on BLAS's threads. Steps share out whole tasks instead.
    with replacing(out) as draft, threadpool_limits(1, "blas"):
        draft.mkdir()
        validate_call(function)(draft, **arguments)
        write_manifest(draft)
    for other in out.parent.glob(f"*{out.name.split('-')[0]}-*"):  # Those of older code or inputs are of no more use.
        if other != out:
            remove(other)


def main(job: str, threads: str = "1") -> int:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        run_job(json.loads(job), int(threads))
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory. Raise `shards` in the config, and run again; finished steps are kept."
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        message = f"{error}." + " The disk is full. Free some space and run again; finished steps are kept." * full
    else:
        return 0
    print(f"\nerror: {message}\n", file=sys.stderr)
    with suppress(OSError, KeyError):  # On a full disk, the line above must do.
        Path(json.loads(job)["out"]).with_name(ERROR_FILE).write_text(f"\nerror: {message}\n", encoding="utf-8")
    return 2


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
