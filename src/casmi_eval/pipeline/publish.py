"""Copy finished steps from the store to where users look for them."""

import shutil
from pathlib import Path

from casmi_eval.atomic import remove, replacing
from casmi_eval.pipeline.steps import MANIFEST

SUMMARY_FILE = "summary.txt"
SUBMITTED = ("submission.csv", "ranking.parquet")
_EVALUATED = ("molecules.csv", "metrics.json", "views", "skipped.csv", "findings.json", "run.json", "report.html")


def _copy(source: Path, target: Path) -> None:
    if not source.exists():
        remove(target)  # Left by a run that had answers, say. Its version is kept.
    elif source.resolve() != target.resolve():
        with replacing(target) as draft:
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, draft)


def _mark(marker: Path, message: str = "") -> None:
    """Name the step that a folder now shows, and no other: going back to an earlier config must publish again."""
    for other in marker.parent.glob(f"{marker.name.split('-')[0]}-*"):
        remove(other)
    marker.write_text(message, encoding="utf-8")


def publish_submission(*, ranking: Path, marker: Path) -> None:
    for name in SUBMITTED:
        _copy(ranking / name, marker.parent / name)
    _mark(marker)


def publish_result(*, result: Path, model: Path | None, marker: Path) -> None:
    """The marker holds what to tell the user."""
    from casmi_eval.evaluation.results import archive_version, what_moved

    folder = marker.parent
    before = sorted(folder.glob("versions/[0-9]*"))
    is_new = archive_version(result, folder) not in before
    for name in _EVALUATED:
        _copy(result / name, folder / name)
    _copy(model or result / "model", folder / "model")
    moved = what_moved(folder) if is_new else None
    since = "\n  Since the previous version: " + moved.replace("\n", "\n  ") if moved else ""
    _mark(marker, (result / SUMMARY_FILE).read_text(encoding="utf-8") + since)


def publish_folder(*, source: Path, marker: Path) -> None:
    """Files of the user's own stay."""
    for path in sorted(source.iterdir()):
        if path.name not in (MANIFEST, SUMMARY_FILE):
            _copy(path, marker.parent / path.name)
    pages = [marker.parent / page.relative_to(source) for page in sorted(source.rglob("*.html"))]
    summary = [(source / SUMMARY_FILE).read_text(encoding="utf-8")] if (source / SUMMARY_FILE).exists() else []
    _mark(marker, "\n".join([*summary, *(f"Written: {path}" for path in pages or [marker.parent])]))
