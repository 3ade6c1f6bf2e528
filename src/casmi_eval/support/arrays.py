"""Folders of memory-mapped NumPy arrays, and ragged arrays as offsets into flat ones."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def save_arrays(folder: Path, batches: Iterable[Mapping[str, Array]]) -> None:
    """Append each batch to `<name>.npy`, holding only one batch in memory."""
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, BinaryIO] = {}
    headers: dict[str, dict[str, Any]] = {}
    with ExitStack() as stack:
        for batch in batches:
            for name, values in batch.items():
                if name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.npy").open("wb"))
                    headers[name] = {"descr": values.dtype.str, "fortran_order": False, "shape": (0, *values.shape[1:])}
                    np.lib.format.write_array_header_1_0(files[name], headers[name])
                rows, *rest = headers[name]["shape"]
                headers[name]["shape"] = (rows + len(values), *rest)
                files[name].write(np.ascontiguousarray(values, headers[name]["descr"]).reshape(-1).view(np.uint8).data)
        for name, file in files.items():
            file.seek(0)  # NumPy pads the header so that the first axis can grow in place.
            np.lib.format.write_array_header_1_0(file, headers[name])


def load_arrays(folder: Path) -> dict[str, Array]:
    """Map every array of a folder. Copy-on-write, so that Numba sees ordinary arrays and compiles once."""
    return {path.stem: np.asarray(np.load(path, mmap_mode="c")) for path in sorted(folder.glob("*.npy"))}


def offsets_of(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)]).astype(np.int64)


def expand_ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Every position within the ranges, and the number of the range that it lies in."""
    counts = np.asarray(stops - starts, np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(owners)) + (starts - offsets_of(counts)[:-1])[owners], owners
