"""The config that `casmi-eval run` would use, read without Snakemake."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from casmi_eval.errors import InputError
from casmi_eval.pipeline.config import Config, load_config, merged
from casmi_eval.pipeline.locations import OWN_CONFIG, WORKFLOW_ROOT


def _parse(text: str | bytes, source: object, language: str = "YAML") -> Any:
    try:
        return json.loads(text) if language == "JSON" else yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source} is not valid {language}. Correct it:\n{error}") from None


def _read(path: Path) -> dict[str, Any]:
    keys = _parse(path.read_bytes(), path, "JSON" if path.suffix == ".json" else "YAML")
    if not isinstance(keys, dict):
        raise InputError(f"{path} has no lines of `key: value`. `casmi-eval init` writes a commented config.")
    return keys


def read_config(files: Sequence[Path], assignments: Sequence[str] = ()) -> Config:
    """Later files override earlier ones, and each `KEY=VALUE` overrides them all."""
    files = files or [path for path in [Path(OWN_CONFIG)] if path.exists()]
    raw: dict[str, Any] = {}
    for path in files:
        raw = merged(raw, _read(path))
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--config {assignment}: give it as KEY=VALUE.")
        raw = merged(raw, {key: _parse(value, f"--config {assignment}")})
    if not files and "library" not in raw:
        example = _read(WORKFLOW_ROOT / "config" / "config.yaml")
        raw = merged(example, raw) | {key: raw[key] for key in ("methods",) if key in raw}
    return load_config(raw, ", ".join(map(str, files)) or "config")
