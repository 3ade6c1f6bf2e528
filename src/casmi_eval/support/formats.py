"""Names and versions that a stored format's writer and reader share. See `docs/reference/stored-formats.md`."""

from pathlib import Path

from casmi_eval.support.errors import InputError

MANIFEST = "manifest.json"
INPUT_HASHES_FILE = "input.json"
EDITS_FOLDER, FORMULAS_FOLDER = "edits", "formulas"
MODEL_FILE = "model.json"
MODEL_FORMAT_VERSION = 3
RESULT_FORMAT_VERSION = 1  # Here, since `evaluate` gives a result's metrics without any folder.


def check_format_version(record: object, newest_version: int, path: Path, fix: str) -> None:
    """Refuse the JSON `record`, read from `path`, unless this release knows its format.

    `fix` is the sentence that tells what to do about a record that has no version.
    """
    version = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} has no format_version, so it is damaged or casmi-eval did not write it. {fix}")
    if version > newest_version:
        raise InputError(
            f"{path} has format version {version}, but this casmi-eval reads up to {newest_version}. "
            "Upgrade casmi-eval."
        )
