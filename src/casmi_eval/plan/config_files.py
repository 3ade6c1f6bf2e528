"""Which config a command uses, and its files read without Snakemake."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from casmi_eval.locations import OWN_CONFIG, WORKFLOW_ROOT
from casmi_eval.plan.config import Config, load_config
from casmi_eval.plan.config_loading import merged
from casmi_eval.support.errors import InputError


def _parse(text: str, source: object, language: str = "YAML") -> Any:
    try:
        return json.loads(text) if language == "JSON" else yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        hint = "Indent with spaces, and put a value with special characters in 'single quotes'."
        raise InputError(
            f"{source} is not valid {language}: {' '.join(str(error).split())}. "
            + (hint if language == "YAML" else "Correct it.")
        ) from None


def read_keys(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    keys = _parse(text, path, "JSON" if path.suffix == ".json" else "YAML")
    if not isinstance(keys, dict):
        raise InputError(f"{path} has no keys, such as `library: FILE`. `casmi-eval init` writes a commented config.")
    return keys


def given_or_own(files: Sequence[Path] | None) -> Sequence[Path]:
    return files or [path for path in [Path(OWN_CONFIG)] if path.exists()]


def whole_config(keys: Mapping[str, Any], files: Sequence[object]) -> Config:
    """With neither a config file nor a library, `keys` only adjust the example."""
    if not files and "library" not in keys:
        example = read_keys(WORKFLOW_ROOT / "config" / "config.yaml")
        keys = merged(example, keys) | {key: keys[key] for key in ("methods",) if key in keys}
    return load_config(keys, ", ".join(map(str, files)) or "config")


def read_config(files: Sequence[Path], assignments: Sequence[str] = ()) -> Config:
    """Later files override earlier ones, and each `KEY=VALUE` overrides them all."""
    files = given_or_own(files)
    keys: dict[str, Any] = {}
    for path in files:
        keys = merged(keys, read_keys(path))
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--config {assignment}: give it as KEY=VALUE.")
        keys = merged(keys, {key: _parse(value, f"--config {assignment}")})
    return whole_config(keys, files)
