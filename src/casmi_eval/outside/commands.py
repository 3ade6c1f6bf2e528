"""Run a `train_command` or a `score_command`, with its output in a log."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from casmi_eval.outside.own_code import code_of_command, mentioned_paths, texts_in, words_of
from casmi_eval.outside.program import filled
from casmi_eval.outside.read_files import ReadFiles
from casmi_eval.support.errors import InputError

_SHOWN_BYTES, _SHOWN_LINES = 4000, 20
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
PYTHON_VARIABLE = "CASMI_EVAL_PYTHON"  # It names the Python of frozen commands, whatever they name.
_PYTHON = re.compile(r"""^\s*((?:[^\s'"]*/)?python[\d.]*|'[^']*/python[\d.]*'|"[^"]*/python[\d.]*")(?=\s)""")


class Surroundings(NamedTuple):
    threads: int
    log: Path | None  # Without one, the output is shown only if the command fails.
    scratch: Path | None = None  # for the batch's files; by default the system's temporary folder


def _environment(threads: int) -> dict[str, str]:
    return {
        **os.environ,
        **dict.fromkeys(_THREAD_VARIABLES, str(threads)),
        "PYTHONDONTWRITEBYTECODE": "1",  # Its folders are inputs.
        # Last, so that `python` is found where no environment is active.
        "PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)]),
    }


@contextmanager
def _process_group() -> Iterator[int]:
    """A group whose processes all end with the block, or with this process if it is killed outright."""
    with subprocess.Popen(["sh", "-c", "read line; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0) as guard:
        try:
            yield guard.pid
        finally:
            guard.communicate(b"\n")


def _end_of(log: Path, start_byte: int) -> str:
    with log.open("rb") as file:
        file.seek(max(start_byte, log.stat().st_size - _SHOWN_BYTES))
        lines = file.read().decode("utf-8", "replace").splitlines()
    return "".join(f"\n    {line}" for line in lines[-_SHOWN_LINES:]) or " it printed nothing."


def _with_its_python(command: str) -> str:
    """A frozen command may name the Python of an environment that this machine lacks. The running one stands in."""

    def found(named: re.Match[str]) -> str:
        own = os.environ.get(PYTHON_VARIABLE) or shutil.which(Path(named[1].strip("'\"")).expanduser())
        return shlex.quote(str(Path(own or sys.executable).absolute()))

    return _PYTHON.sub(found, command)


def run_command(
    key: str, command: str, paths: Mapping[str, Path], surroundings: Surroundings, frozen_files: Path | None = None
) -> None:
    """`key` is the command's name in the config, and `paths` fill its placeholders."""
    command = _with_its_python(command) if frozen_files else command
    text = filled(command, {"threads": surroundings.threads, **{name: path.absolute() for name, path in paths.items()}})
    with TemporaryDirectory(prefix="casmi-eval-") as scratch, _process_group() as group:
        log, folder = surroundings.log or Path(scratch, "log"), None
        if frozen_files:  # It may write beside its files, which may be read-only.
            folder = shutil.copytree(frozen_files.absolute(), Path(scratch, "files"), copy_function=os.symlink)
            for parent, _, _ in os.walk(folder):
                Path(parent).chmod(0o700)
        with log.open("a", encoding="utf-8") as output:
            print(f"$ {text}", file=output, flush=True)
            start_byte = log.stat().st_size
            code = subprocess.call(
                ["bash", "-o", "pipefail", "-c", text],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env=_environment(surroundings.threads),
                process_group=group,
            )
        if code:
            ending = f"was ended by signal {-code}" if code < 0 else f"failed with exit code {code}"
            where = f"Its log is {log}, which ends" if surroundings.log else "Its output ends"
            raise InputError(f"`{key}` {ending}: {text}\n{where}:{_end_of(log, start_byte)}")


def note_named_files(command: str, files: ReadFiles) -> None:
    """Another program cannot be traced. So all that the command and its scripts name counts as read."""
    code, words = code_of_command(command), [Path(word) for word in texts_in(words_of(command))]
    files.suspect([*words, *mentioned_paths(code)], code)
    files.named.update(files.suspected.intersection(word.absolute() for word in words))
