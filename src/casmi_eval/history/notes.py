"""A user's notes on a version. Each is a file of its own, so that none can replace another."""

import math
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from casmi_eval.history.records import Note, write_record
from casmi_eval.results import layout
from casmi_eval.results.folders import is_version, version_number, versions_of
from casmi_eval.support.atomic import real_path
from casmi_eval.support.errors import InputError

_DIGITS = 6


def note_files(version: Path) -> list[Path]:
    """Oldest first."""
    return sorted((version / layout.NOTES).glob("[0-9]" * _DIGITS + "-*.json"))


def _numbered_version(named: Path) -> Path:
    """Of a path such as `versions/3`, or one whose digest is wrong."""
    versions = versions_of(named.parent.parent)
    for version in versions:
        if named.name.isdecimal() and int(named.name) == version_number(version):
            return version
    hint = f"The latest is {versions[-1]}." if versions else "Give a method's folder, which is <outdir>/<method>."
    raise InputError(f"{named} is no version of a result. {hint}")


def _latest_version(method_folder: Path) -> Path:
    versions = versions_of(method_folder)
    if not versions:
        inside = sorted(path.parent for path in method_folder.glob(f"*/{layout.VERSIONS}"))
        hint = f"such as {inside[0]}" if inside else "which is <outdir>/<method>"
        fault = "holds no version of a result" if method_folder.exists() else "does not exist"
        raise InputError(f"{method_folder} {fault}. Give a method's folder, {hint}, or one of its versions.")
    current, kept = method_folder / layout.SUBMISSION, versions[-1] / layout.SUBMISSION
    is_unfinished = current.exists() and not (method_folder / layout.RUN).exists()
    if is_unfinished and kept.exists() and current.read_bytes() != kept.read_bytes():
        raise InputError(
            f"{current} has no version yet, since its run ended before the report. Finish it with `casmi-eval run`, "
            f"or name the version that you mean, such as {versions[-1]}."
        )
    return versions[-1]


def version_named(result: Path) -> Path:
    """The version that `result` is, or the latest of the method that it is."""
    if result.is_dir() and is_version(real_path(result)):
        return result if is_version(result) else real_path(result)
    if result.parent.name == layout.VERSIONS and not versions_of(result):
        return _numbered_version(result)
    return _latest_version(result)


def add_note(result: Path, text: str, public_score: float | None = None) -> Path:
    """Returns the version that was noted."""
    if public_score is not None and not math.isfinite(public_score):
        raise InputError(f"the public score is {public_score}. Give a finite number, such as 0.412.")
    if not text.strip() and public_score is None:
        raise InputError("the note is empty. Give some text, or --public-score X.")
    try:
        text.encode("utf-8")
    except UnicodeError:
        raise InputError("the note is not UTF-8 text. Set your terminal to UTF-8, and type it again.") from None
    version, now = version_named(result), datetime.now(UTC)
    # The number keeps the order where a clock was set back. The random part keeps two notes at once apart.
    last_number = max((int(path.name[:_DIGITS]) for path in note_files(version)), default=0)
    name = f"{last_number + 1:0{_DIGITS}d}-{uuid4().hex}.json"
    write_record(Note(date=now, text=text, public_score=public_score), version / layout.NOTES / name)
    return version
