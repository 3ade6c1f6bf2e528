"""Copy finished steps from the store to where users look for them.

A marker is written last. It names the steps, and holds what to tell the user.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casmi_eval.engine.jobs import Job
from casmi_eval.engine.manifest import MANIFEST
from casmi_eval.engine.published_files import (
    PublishedFiles,
    copy_file,
    files_to_copy,
    is_claimed,
    refuse_existing,
    refuse_inputs,
)
from casmi_eval.engine.store import Step
from casmi_eval.support.atomic import replacing
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import SUMMARY_FILE, path_of_function

_MARKER_FORMAT_VERSION = 2
EXPORTED = "exported"  # the kind of a publication that is a step's whole folder


def marker_of(folder: Path, kind: str) -> Path:
    return folder / f".{kind}"


@dataclass(frozen=True)
class Publication:
    """`function` takes `folder`, `source`, `stamp` and `arguments`, and ends by calling `mark`."""

    function: Callable[..., None]
    files: PublishedFiles
    source: Step | Path | None
    stamp: str  # It changes whenever what is published does.
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @property
    def marker(self) -> Path:
        return marker_of(self.files.folder, self.files.kind)

    @property
    def source_path(self) -> Path | None:
        return self.source.folder if isinstance(self.source, Step) else self.source

    @property
    def job(self) -> Job:
        common = {"folder": self.files.folder, "source": self.source_path, "stamp": self.stamp}
        return Job(path_of_function(self.function), {**common, **self.arguments})

    def is_current(self) -> bool:
        """Whether this source is what was published last, and none of its files is missing."""
        try:
            stamp = json.loads(self.marker.read_bytes())["stamp"]
        except (OSError, ValueError, KeyError):
            return False
        return stamp == self.stamp and all((self.files.folder / name).exists() for name in self.files.hashes())

    def message(self) -> str:
        return str(json.loads(self.marker.read_bytes())["message"])


def unmark(files: PublishedFiles) -> None:
    """Before the first file changes: going back to an earlier config must publish again, after a kill too."""
    marker_of(files.folder, files.kind).unlink(missing_ok=True)


def mark(files: PublishedFiles, stamp: str, message: str = "") -> None:
    with replacing(marker_of(files.folder, files.kind)) as draft:
        record = {"format_version": _MARKER_FORMAT_VERSION, "stamp": stamp, "message": message}
        draft.write_text(json.dumps(record), encoding="utf-8")


def publish_folder(*, folder: Path, source: Path, stamp: str, inputs: list[Path]) -> None:
    published = PublishedFiles(folder, EXPORTED)
    parts = {path.name: path for path in sorted(source.iterdir()) if path.name not in (MANIFEST, SUMMARY_FILE)}
    files = files_to_copy(parts)
    refuse_inputs((folder / name for name in {*files, *published.hashes()}), inputs)
    if not is_claimed(folder):
        refuse_existing(folder / name for name in files)
    unmark(published)
    published.replace_with(files)
    published.remove_earlier_markers()
    pages = [folder / name for name in files if name.endswith(".html")]
    summary = [(source / SUMMARY_FILE).read_text(encoding="utf-8")] if (source / SUMMARY_FILE).exists() else []
    mark(published, stamp, "\n".join([*summary, *(f"Written: {path}" for path in pages or [folder])]))


def publish_file(*, folder: Path, name: str, source: Path) -> None:
    """Snakemake removes a job's output before the job starts, so a file that is a target is copied again."""
    if not source.is_file():
        raise InputError(f"{folder / name} is no file that this run writes. Check the target's name.")
    copy_file(source, folder / name)
