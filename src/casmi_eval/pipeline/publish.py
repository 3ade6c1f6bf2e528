"""Copy finished steps from the store to where users look for them.

A marker, named after the steps, is written last. It lists the files, and holds what to tell the user.
"""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from casmi_eval.atomic import remove, replacing
from casmi_eval.errors import InputError
from casmi_eval.pipeline.steps import MANIFEST, files_under

SUMMARY_FILE = "summary.txt"
SUBMITTED = ("submission.csv", "ranking.parquet")
EVALUATED = ("molecules.csv", "metrics.json", "views", "skipped.csv", "findings.json", "run.json", "report.html")
_OURS = ".casmi-eval"  # in each folder that a run has published to
_MARKER_FORMAT_VERSION = 1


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


def _claim(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _OURS).touch()


def _copy(source: Path, target: Path) -> None:
    if not source.exists():
        remove(target)  # Left by a run that had answers, say. Its version is kept.
    elif source.resolve() != target.resolve():
        with replacing(target) as draft:
            if source.is_dir():  # Not `copytree`, whose error hides a full disk's errno.
                draft.mkdir()
                for path in sorted(source.iterdir()):
                    _copy(path, draft / path.name)
            else:
                shutil.copyfile(source, draft)


def _unmark(marker: Path) -> None:
    """Before the first file changes: going back to an earlier config must publish again, after a kill too."""
    for other in marker.parent.glob(f"{marker.name.split('-')[0]}-*"):
        remove(other)


def _mark(marker: Path, names: Iterable[str], message: str = "") -> None:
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


def publish_submission(*, ranking: Path, marker: Path) -> None:
    folder = marker.parent
    _claim(folder)
    # Should the run stop here, the old scores must not pass for the new submission's. Their version is kept.
    for path in [*folder.glob(".published-*"), *(folder / name for name in EVALUATED)]:
        remove(path)
    _unmark(marker)
    for name in SUBMITTED:
        _copy(ranking / name, folder / name)
    _mark(marker, SUBMITTED)


def publish_result(*, result: Path, model: Path | None, marker: Path) -> None:
    from casmi_eval.evaluation.results import archive_version, what_moved

    folder = marker.parent
    _claim(folder)
    _unmark(marker)
    before = sorted(folder.glob("versions/[0-9]*"))
    is_new = archive_version(result, folder) not in before
    for name in EVALUATED:
        _copy(result / name, folder / name)
    _copy(model or result / "model", folder / "model")
    moved = what_moved(folder) if is_new else None
    since = "\n  Since the previous version: " + moved.replace("\n", "\n  ") if moved else ""
    _mark(marker, [*EVALUATED, "model"], (result / SUMMARY_FILE).read_text(encoding="utf-8") + since)


def publish_folder(*, source: Path, marker: Path, inputs: list[Path]) -> None:
    """Files of the user's own stay."""
    folder = marker.parent
    names = [path.name for path in sorted(source.iterdir()) if path.name not in (MANIFEST, SUMMARY_FILE)]
    check_targets(folder, names, inputs)
    _claim(folder)
    _unmark(marker)
    for name in names:
        _copy(source / name, folder / name)
    pages = [folder / page.relative_to(source) for page in sorted(source.rglob("*.html"))]
    summary = [(source / SUMMARY_FILE).read_text(encoding="utf-8")] if (source / SUMMARY_FILE).exists() else []
    _mark(marker, names, "\n".join([*summary, *(f"Written: {path}" for path in pages or [folder])]))
