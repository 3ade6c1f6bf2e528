"""Copy finished steps from the store to where users look for them.

A marker, named after the steps, is written last. It lists the files, and holds what to tell the user.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casmi_eval.engine.input_files import files_under
from casmi_eval.engine.jobs import Job
from casmi_eval.engine.manifest import MANIFEST
from casmi_eval.engine.store import Step
from casmi_eval.support.atomic import remove, replacing
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import SUMMARY_FILE, path_of_function

_OURS = ".casmi-eval"  # in each folder that a run has published to
_MARKER_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Publication:
    summary: str  # for the terminal
    inputs: list[str]
    outputs: list[str]
    job: Job

    @property
    def marker(self) -> Path:
        return Path(self.outputs[0])


def publication(
    summary: str,
    function: Callable[..., None],
    folder: Path,
    kind: str,
    names: Sequence[str],
    after: Sequence[str] = (),
    **arguments: Any,
) -> Publication:
    """The marker, named after the steps, is the first output. It makes Snakemake publish exactly when they change."""
    steps = {name: source for name, source in arguments.items() if isinstance(source, Step)}
    marker = folder / "-".join([f".{kind}", *(step.folder.name for step in steps.values())])
    arguments |= {name: step.folder for name, step in steps.items()}
    return Publication(
        summary,
        [*(str(step.manifest) for step in steps.values()), *after],
        [str(marker), *(str(folder / name) for name in names)],
        Job(path_of_function(function), arguments | {"marker": marker}),
    )


def check_targets(folder: Path, names: Iterable[str], inputs: Sequence[Path]) -> None:
    """Refuse to write over an input, or over a file in a folder that no run has published to."""
    is_ours = (folder / _OURS).exists() or any(folder.glob("versions/*/run.json"))
    for target in (folder / name for name in names):
        for path in inputs:
            if path.resolve().is_relative_to(target.resolve()):
                raise InputError(
                    f"{path} is an input, but this run would write {target}. "
                    "Copy the input elsewhere and name the copy, or set another `outdir`."
                )
        if os.path.lexists(target) and not is_ours:
            raise InputError(
                f"{target} was not written by casmi-eval, and this run would replace it. "
                "Move it, or set another `outdir`."
            )


def claim(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _OURS).touch()


def copy_out(source: Path, target: Path) -> None:
    if not source.exists():
        remove(target)  # Left by a run that had answers, say. Its version is kept.
    elif source.resolve() != target.resolve():
        with replacing(target) as draft:
            if source.is_dir():  # Not `copytree`, whose error hides a full disk's errno.
                draft.mkdir()
                for path in sorted(source.iterdir()):
                    copy_out(path, draft / path.name)
            else:
                shutil.copyfile(source, draft)


def unmark(marker: Path) -> None:
    """Before the first file changes: going back to an earlier config must publish again, after a kill too."""
    for other in marker.parent.glob(f"{marker.name.split('-')[0]}-*"):
        remove(other)


def mark(marker: Path, names: Iterable[str], message: str = "") -> None:
    folder = marker.parent
    files = [str(file.relative_to(folder)) for name in names for file in files_under(folder / name) if file.exists()]
    with replacing(marker) as draft:
        record = {"format_version": _MARKER_FORMAT_VERSION, "files": files, "message": message}
        draft.write_text(json.dumps(record), encoding="utf-8")


def is_complete(marker: Path) -> bool:
    try:
        return all((marker.parent / name).exists() for name in json.loads(marker.read_bytes())["files"])
    except (OSError, ValueError, KeyError):
        return False


def message_of(marker: Path) -> str:
    return str(json.loads(marker.read_bytes())["message"])


def publish_folder(*, source: Path, marker: Path, inputs: list[Path]) -> None:
    """Files of the user's own stay."""
    folder = marker.parent
    names = [path.name for path in sorted(source.iterdir()) if path.name not in (MANIFEST, SUMMARY_FILE)]
    check_targets(folder, names, inputs)
    claim(folder)
    unmark(marker)
    for name in names:
        copy_out(source / name, folder / name)
    pages = [folder / page.relative_to(source) for page in sorted(source.rglob("*.html"))]
    summary = [(source / SUMMARY_FILE).read_text(encoding="utf-8")] if (source / SUMMARY_FILE).exists() else []
    mark(marker, names, "\n".join([*summary, *(f"Written: {path}" for path in pages or [folder])]))
