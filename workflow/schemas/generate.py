"""Write config.schema.json, for editors: `python workflow/schemas/generate.py`. The pipeline checks by the model."""

import json
from pathlib import Path
from typing import Any

from casmi_eval.plan.config import Config

SCHEMA_FILE = Path(__file__).with_name("config.schema.json")
_NULL = {"type": "null"}


def _with_short_forms(name: str, field: dict[str, Any]) -> dict[str, Any]:
    """What the config accepts beyond the model's own types."""
    forms: list[dict[str, Any]] = []
    if name == "mix":
        return field
    if name == "filters":
        return {"type": ["array", "object", "string", "null"]}
    if field.get("type") == "array":
        forms = [field["items"]] + [_NULL] * ("minItems" not in field)
    elif name == "prior":
        forms = [{"type": "string"}]
    elif name in ("peaks", "search", "pool", "networks", "panel", "mz_offsets"):
        forms = [_NULL]
    elif name == "methods":
        field = field | {"additionalProperties": {"anyOf": [field["additionalProperties"], _NULL]}}
        forms = [_NULL]
    return {"anyOf": [field, *forms]} if forms else field


def schema_text() -> str:
    schema = Config.model_json_schema()
    for model in (schema, *schema["$defs"].values()):
        if "properties" not in model:  # JsonValue, which is any value
            continue
        # Defaults are left to config/template.yaml, which explains them.
        bare = {
            name: {key: value for key, value in field.items() if key not in ("title", "default")}
            for name, field in model["properties"].items()
        }
        model["properties"] = {name: _with_short_forms(name, field) for name, field in bare.items()}
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=1) + "\n"


if __name__ == "__main__":
    SCHEMA_FILE.write_text(schema_text(), encoding="utf-8")
