"""See which files a Python scorer opens, imports, or hands to a library that opens them unseen."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePath
from types import FrameType
from typing import Any

from casmi_eval.locations import PACKAGE
from casmi_eval.outside.own_code import code_of_command, is_installed, mentioned_paths, texts_in, words_of
from casmi_eval.outside.read_files import ReadFiles

_tracers: list["Tracer"] = []


@cache
def _listen() -> None:
    """Python never removes a hook, so there is one for all tracers."""
    sys.addaudithook(lambda event, arguments: _tracers[-1].on_event(event, arguments) if _tracers else None)


def _absolute(name: Any) -> Path:
    return Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100


class Tracer:
    def __init__(self, files: ReadFiles, own_folder: Path) -> None:
        self._files, self._own_folder = files, own_folder
        self._texts: set[str] = set()
        self._commands: set[str] = set()
        self._is_own = cache(self._is_own_file)

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            access = arguments[2] & os.O_ACCMODE
            if access != os.O_WRONLY:
                self._files.read.add(_absolute(arguments[0]))
            if access != os.O_RDONLY:
                self._files.written.add(_absolute(arguments[0]))
        elif event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            # Importing lists every folder of the path.
            if "importlib" not in sys._getframe(2).f_code.co_filename:
                self._files.read.add(_absolute(arguments[0] or "."))
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            self._note(arguments[0])
        elif event in ("subprocess.Popen", "os.system"):
            words = arguments[1] if event == "subprocess.Popen" else arguments
            self._commands.add(" ".join(map(os.fsdecode, words if isinstance(words, list | tuple) else [words])))

    def _note(self, value: object) -> None:
        if isinstance(value, str | PurePath):
            self._texts.update(texts_in(str(value)))

    def _is_own_file(self, name: str) -> bool:
        path = _absolute(name)
        is_the_users = path.suffix == ".py" and not (is_installed(path) or path.is_relative_to(PACKAGE))
        return is_the_users and path.is_relative_to(self._own_folder)

    def _on_call(self, frame: FrameType, event: str, result: object) -> None:
        if event in ("call", "return") and frame.f_back and self._is_own(frame.f_back.f_code.co_filename):
            self._note(result)
            if event == "call" or self._is_own(frame.f_code.co_filename):
                for value in list(frame.f_locals.values()):
                    self._note(value)

    @contextmanager
    def following_calls(self) -> Iterator[None]:
        """Note each text that the scorer's own code passes or gets back. It is slow, so it is for the first calls."""
        before = sys.getprofile()
        sys.setprofile(self._on_call)
        try:
            yield
        finally:
            sys.setprofile(before)

    @contextmanager
    def tracing(self) -> Iterator[None]:
        _listen()
        _tracers.append(self)
        modules_before = set(sys.modules)
        try:
            yield
        finally:
            _tracers.pop()
        # A module that was compiled before is imported without opening its source.
        specs = [getattr(sys.modules[name], "__spec__", None) for name in set(sys.modules) - modules_before]
        self._files.read.update(_absolute(spec.origin) for spec in specs if spec and spec.has_location)
        for command in self._commands:
            code = code_of_command(command)
            self._files.suspect([*map(Path, texts_in(words_of(command))), *code, *mentioned_paths(code)], code)
        self._files.suspect(map(Path, self._texts), [self._own_folder])
