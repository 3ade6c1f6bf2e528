"""Read a frozen model's record. `docs/formats.md` describes its folder."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from casmi_eval.errors import InputError
from casmi_eval.pipeline.config import Method, Shared
from casmi_eval.pipeline.steps import damaged_file

MODEL_FILE = "model.json"
MODEL_FORMAT_VERSION = 1


def read_record(path: Path, newest_version: int, what: str) -> dict[str, Any]:
    """The JSON file that describes a stored folder, once that is known to be whole and of a known format."""
    if not path.is_file():
        raise InputError(f"{path.parent} is not {what}: it has no {path.name}.")
    again = f"Copy {path.parent} again, whole."
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = record["format_version"] > newest_version
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or cut short. {again}") from error
    if is_newer:
        raise InputError(
            f"{path} has format version {record['format_version']}, but this casmi-eval reads up to {newest_version}. "
            "Upgrade casmi-eval."
        )
    if damaged := damaged_file(path.parent):
        raise InputError(f"{damaged} is missing or cut short. {again}")
    return record


def frozen_method(method: Method, folder: Path) -> Method:
    """A model is used as it is: with the settings that it was fitted with."""
    record = read_record(folder / MODEL_FILE, MODEL_FORMAT_VERSION, "a model, such as results/default/model")
    try:
        settings = record["settings"]
        fitted = Shared.model_validate(settings)
    except (KeyError, ValidationError) as error:
        raise InputError(
            f"{folder / MODEL_FILE} holds settings that cannot be read. Upgrade casmi-eval, or fit the model again."
        ) from error
    for key in sorted(method.model_fields_set & set(settings)):
        if getattr(method, key) != getattr(fitted, key):
            raise InputError(
                f"config: `{key}` differs from that of the model {folder}, which is used as it is. Remove one."
            )
    return method.model_copy(update={key: getattr(fitted, key) for key in settings})
