"""What differs between two runs' config, code, inputs and versions."""

import json
from typing import Any


def flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Nested settings as dotted names, with their values as text."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            flat.update(flatten(value, f"{prefix}{name}."))
        else:
            flat[f"{prefix}{name}"] = value if isinstance(value, str) else json.dumps(value, default=str)
    return flat


def _files(files: list[dict[str, Any]]) -> str:
    return ", ".join(f"{file['path']} ({file['sha256'][:10]})" for file in files) or "unset"


def run_changes(old: dict[str, Any], new: dict[str, Any]) -> list[dict[str, str]] | None:
    """A row per change; None if a side, such as a bare submission, does not record how it was made."""
    if "config" not in old or "config" not in new:
        return None
    changes = []
    for kind in ("config", "versions", "code"):
        before, after = flatten(old.get(kind, {})), flatten(new.get(kind, {}))
        for name in sorted(before.keys() | after.keys()):
            if before.get(name) != after.get(name):
                changes.append((kind, name, before.get(name, "unset"), after.get(name, "unset")))
    old_inputs, new_inputs = old.get("inputs", {}), new.get("inputs", {})
    for role in sorted(old_inputs.keys() | new_inputs.keys()):
        sides = [inputs.get(role, []) for inputs in (old_inputs, new_inputs)]
        # A file that only moved has not changed.
        if [file["sha256"] for file in sides[0]] != [file["sha256"] for file in sides[1]]:
            changes.append(("inputs", role, _files(sides[0]), _files(sides[1])))
    return [dict(zip(("kind", "name", "old", "new"), change, strict=True)) for change in changes]


def format_changes(changes: list[dict[str, str]] | None, limit: int) -> list[str]:
    """A line for each kind of change, naming at most `limit` of each."""
    if changes is None:
        return []
    lines = []
    for kind in dict.fromkeys(change["kind"] for change in changes):
        items = [
            change["name"] if kind in ("code", "inputs") else "{name} {old} -> {new}".format(**change)
            for change in changes
            if change["kind"] == kind
        ]
        more = f", and {len(items) - limit} more" if len(items) > limit else ""
        lines.append(f"{kind} changed: {', '.join(items[:limit])}{more}")
    return lines or ["config, code and inputs are the same"]
