"""Start the warm process of a run on this machine, with the imports that its steps need."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from casmi_eval.engine.warm import SOCKET_VARIABLE, WarmProcess
from casmi_eval.support.code_hashes import imports_behind
from casmi_eval.support.steps import Declaration

# The large libraries that functions import only when they are called.
_LATE_IMPORTS = ("lightgbm", "sklearn")
_EVERY_JOB = ("pydantic", "threadpoolctl", "casmi_eval.plan.running.publish", "casmi_eval.comparison.versions")


def warm_process_for(steps: Iterable[Declaration]) -> WarmProcess | None:
    """None if there is one already, or can be none. Only on Linux is a fork safe; elsewhere a job starts by itself."""
    if sys.platform != "linux" or SOCKET_VARIABLE in os.environ:
        return None
    modules = {module for step in steps for module in step.modules}
    libraries = {name.rpartition(".")[0] or name for name in imports_behind(*modules) if name.startswith(_LATE_IMPORTS)}
    with suppress(OSError):  # Such as a temporary folder whose path is too long for a socket.
        return WarmProcess([*_EVERY_JOB, *sorted(modules), *sorted(libraries)])
    return None
