"""Run a machine's jobs as forks of one process, which has imported the numeric libraries once for them all.

A job is still a process of its own, and Snakemake still starts a command for it: `warm_client.py`, which hands the job
over, and ends as the job does.
"""

import json
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

SOCKET_VARIABLE = "CASMI_EVAL_WARM_SOCKET"
# For glibc's allocator, which reads them as a process starts. RDKit frees and takes again thousands of small blocks for
# each structure, and NumPy large ones that would each be mapped anew.
_ALLOCATOR_VARIABLE = "GLIBC_TUNABLES"
_ALLOCATOR_SETTINGS = {"tcache_count": 512, "mxfast": 0, "mmap_threshold": 32 * 2**20, "trim_threshold": 64 * 2**20}
_TUNABLES = ":".join(f"glibc.malloc.{name}={value}" for name, value in _ALLOCATOR_SETTINGS.items())


class WarmProcess:
    """While it is open, the jobs of this process's children go to it."""

    def __init__(self, modules: Iterable[str]) -> None:
        self._folder = TemporaryDirectory(prefix="casmi-eval-")  # which only its owner may enter
        address = str(Path(self._folder.name, "jobs"))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen(socket.SOMAXCONN)
            command = [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *modules]
            # It inherits the mask, so that an early Ctrl-C waits until it can be ignored.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            environment = {_ALLOCATOR_VARIABLE: _TUNABLES, **os.environ}
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=environment
            )
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.environ[SOCKET_VARIABLE] = address

    def keep_across_exec(self) -> None:
        """It then serves the program that this process becomes, and ends when that does."""
        if self._process.stdin:
            os.set_inheritable(self._process.stdin.fileno(), True)

    def close(self) -> None:
        del os.environ[SOCKET_VARIABLE]
        self._process.kill()
        self._process.communicate()
        self._folder.cleanup()


def _run_job(connection: socket.socket) -> NoReturn:
    from casmi_eval.engine import runner
    from casmi_eval.support.parallel import end_after

    code = 2
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with connection.makefile("r", encoding="utf-8") as lines:
            request = json.loads(lines.readline())
        end_after(lambda: connection.recv(1))  # It returns once the client is gone.
        code = runner.run(*request)
        sys.stdout.flush()
        sys.stderr.flush()
        connection.sendall(bytes([code]))
    finally:
        os._exit(code)


def _serve(listener: socket.socket, modules: list[str]) -> None:
    from casmi_eval.engine import runner
    from casmi_eval.support.parallel import end_with_parent

    if os.environ.get(_ALLOCATOR_VARIABLE) == _TUNABLES:
        del os.environ[_ALLOCATOR_VARIABLE]  # A program of the user's, which a step starts, is left as it is.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Ended jobs need no waiting for.
    with suppress(Exception):  # A job that needs the module fails by itself, with its own message.
        runner.import_quickly(modules)
    with selectors.DefaultSelector() as selector:
        selector.register(listener, selectors.EVENT_READ)
        selector.register(sys.stdin, selectors.EVENT_READ)  # It closes when the run ends, in whatever way.
        while all(key.fileobj is listener for key, _ in selector.select()):
            connection, _ = listener.accept()
            server = os.getpid()
            if os.fork() == 0:
                listener.close()
                end_with_parent(server)
                _run_job(connection)
            connection.close()
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
