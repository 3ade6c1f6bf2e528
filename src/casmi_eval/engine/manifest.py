"""The list of a finished folder's files, by which a damaged one is found."""

import json
from pathlib import Path
from typing import Any

from casmi_eval.engine.input_files import files_under
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import MANIFEST, check_format_version

STORE_FORMAT_VERSION = 1


def write_manifest(folder: Path) -> None:
    sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in files_under(folder)}
    (folder / MANIFEST).write_text(
        json.dumps({"format_version": STORE_FORMAT_VERSION, "bytes": sizes}), encoding="utf-8"
    )


def damaged_file(folder: Path) -> Path | None:
    """The first file of a finished folder that is missing or not of the size it was written at."""
    try:
        sizes = json.loads((folder / MANIFEST).read_bytes())["bytes"]
    except (OSError, ValueError, KeyError):
        return folder / MANIFEST
    files = ((folder / name, size) for name, size in sizes.items())
    return next((file for file, size in files if not file.is_file() or file.stat().st_size != size), None)


def read_record(path: Path, newest_version: int, what: str) -> dict[str, Any]:
    """The JSON file that describes a stored folder, once that is known to be whole and of a known format."""
    if not path.is_file():
        raise InputError(f"{path.parent} is not {what}: it has no {path.name}.")
    again = f"Copy {path.parent} again, whole."
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged or cut short. {again}") from error
    check_format_version(record, newest_version, path, again)
    if damaged := damaged_file(path.parent):
        raise InputError(f"{damaged} is missing or cut short. {again}")
    return record
