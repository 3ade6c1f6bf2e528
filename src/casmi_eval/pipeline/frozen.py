"""Read a frozen model's record. `docs/formats.md` describes its folder."""

import json
from pathlib import Path
from typing import Any

from casmi_eval.errors import InputError
from casmi_eval.pipeline.config import Method, Shared
from casmi_eval.pipeline.steps import damaged_file

MODEL_FILE = "model.json"
MODEL_FORMAT_VERSION = 1


def read_record(path: Path, newest_version: int, what: str) -> dict[str, Any]:
    """The JSON file that describes a stored folder, once that is known to be whole and of a known format."""
    if not path.is_file():
        raise InputError(f"{path.parent} is not {what}: it has no {path.name}.")
    if damaged := damaged_file(path.parent):
        raise InputError(f"{damaged} is missing or cut short. Copy {path.parent} again, whole.")
    record: dict[str, Any] = json.loads(path.read_bytes())
    if record["format_version"] > newest_version:
        raise InputError(
            f"{path} has format version {record['format_version']}, but this casmi-eval reads up to {newest_version}. "
            "Upgrade casmi-eval."
        )
    return record


def frozen_method(method: Method, folder: Path) -> Method:
    """A model is used as it is: with the settings that it was fitted with."""
    settings = read_record(folder / MODEL_FILE, MODEL_FORMAT_VERSION, "a model, such as results/default/model")[
        "settings"
    ]
    fitted = Shared.model_validate(settings)
    for key in method.model_fields_set & set(settings):
        if getattr(method, key) != getattr(fitted, key):
            raise InputError(
                f"config: `{key}` differs from that of the model {folder}, which is used as it is. Remove one."
            )
    return method.model_copy(update={key: getattr(fitted, key) for key in settings})
