"""What a run gives its jobs: threads and memory by the size of the inputs, and a warm process on this machine."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from casmi_eval.engine.store import path_of
from casmi_eval.engine.warm import SOCKET_VARIABLE, WarmProcess
from casmi_eval.plan.inputs import Source
from casmi_eval.plan.prepare import Prepared
from casmi_eval.support.code_hashes import imports_behind
from casmi_eval.support.steps import Declaration, Resources

_SMALL_INPUT_MB = 2
_MOST_THREADS = 16  # More would keep a cluster job waiting for little gain.
_CORES_PER_THREAD = {"quarter": 4, "half": 2, "all": 1}


class Sizing:
    def __init__(self, prepared: Prepared) -> None:
        self._store = prepared.store
        self._library, self._database = prepared.library, [*prepared.structures, *prepared.candidates]
        self._wide = prepared.wide_structures  # No step's memory grows with it.

    def _size_mb(self, sources: Sequence[Source]) -> float:
        """A download counts once it is there."""
        size_bytes = 0
        for source in sources:
            if isinstance(source, Path):
                size_bytes += self._store.content_of(source).size_bytes
            elif path_of(source).is_file():
                size_bytes += path_of(source).stat().st_size
        return size_bytes / 1e6

    def threads(self, resources: Resources, cores: int) -> int:
        """On small inputs a job is mostly start-up, and more jobs at once are quicker."""
        if isinstance(resources.threads, int):
            return resources.threads
        downloads = any(step.rule == "download" for step in self._store.steps.values())
        is_small = not downloads and self._size_mb([*self._library, *self._database, *self._wide]) <= _SMALL_INPUT_MB
        if is_small or resources.threads == "one":
            return 1
        return min(_MOST_THREADS, max(1, cores // _CORES_PER_THREAD[resources.threads]))

    def mem_mb(self, resources: Resources) -> int:
        for_library_mb = resources.per_library_mb * self._size_mb(self._library)
        for_database_mb = resources.per_database_mb * self._size_mb(self._database)
        return int(resources.base_mb + for_library_mb + for_database_mb)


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
