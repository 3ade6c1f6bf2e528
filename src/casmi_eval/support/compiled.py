"""Numba kernels, with a cache that cannot hand out the wrong code.

Numba keys its cache by one file, and so misses a change to a constant or a kernel in another. And two kinds of
processor that write one cache at once can get each other's code. So each processor has a folder of its own for each
version of a module and all that it imports.
"""

import importlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding

from casmi_eval.support.code_hashes import all_modules, cache_folder, code_hash

Function = TypeVar("Function", bound=Callable[..., Any])
wide: Any = np.int64  # Numba compiles a function again for each width of integer that it is given.
_NUMBA: Any = numba.config  # Its settings are made when it is imported.


@cache
def _target() -> str:
    """The processor that the machine code is for."""
    processor = _NUMBA.CPU_NAME or binding.get_host_cpu_name()
    features = _NUMBA.CPU_FEATURES or binding.get_host_cpu_features().flatten()
    return f"{processor}-{sha256(features.encode()).hexdigest()[:8]}"


def _cache_of(module: str) -> str | None:
    folder = cache_folder()
    if folder is None or module not in all_modules():
        return None
    return str(folder / _target() / code_hash(module, __name__))


def compiler(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options. Without a folder to write to, each process compiles anew."""

    def compile_lazily(function: Function) -> Function:
        folder = _cache_of(function.__module__)
        # Numba reads the setting while it decorates. Other kernels of this process keep their own.
        usual, _NUMBA.CACHE_DIR = _NUMBA.CACHE_DIR, folder
        try:
            dispatcher = numba.njit(cache=folder is not None, nogil=True, **options)(function)
        finally:
            _NUMBA.CACHE_DIR = usual
        return cast(Function, dispatcher)

    return compile_lazily


kernel = compiler(error_model="numpy")


@cache
def start_numba() -> None:
    """Do now what the first call of any kernel would, so that forks of this process need not."""
    from numba.core.registry import cpu_target

    if "scipy.linalg" not in sys.modules:
        # Numba would load SciPy only to learn whether its `np.convolve` may call BLAS.
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        with suppress(ImportError):
            importlib.import_module("numba.np.arraymath")
        del sys.modules["scipy.linalg"]
    cpu_target.target_context.refresh()
