"""What differs between two runs' config, code, inputs and versions."""

import json
import re
from typing import Any, NamedTuple

from casmi_eval.comparison.names import shown_path

KINDS_IN_WORDS = {"config": "settings", "inputs": "inputs", "versions": "packages", "code": "casmi-eval's own code"}
_UNSET = "unset"
_EMPTY = (_UNSET, "null", "{}", "[]")
_FOLDERS_IN_A_COMMAND = re.compile(r"""(?<=["'])/[^"']*/|(?<![^\s=])/\S*/""")
# In the order of a run, each with a pattern of its rules.
_STAGES = {
    "reading the inputs": "example.*|download|read_queries|catalog|clean_library|index|folds|database|priors",
    "drawing panels": "panels",
    "fitting": "train_.*|training_library|mine_edits|find_unseen|weigh_scorers|tune|freeze|adapt_model",
    "finding candidates": "group_features|enumerate_formulas|rank_formulas|search|pool",
    "scoring candidates": ".*_evidence|score",
    "ranking": "rank|rank_outside",
    "evaluation": "read_solution|control|find_.*answers|audit.*|assess.*|annotate",
}
_OTHER_STAGE = "other steps"


class _Change(NamedTuple):
    kind: str
    name: str
    old: str
    new: str


def flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Nested settings as dotted names, with their values as text."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, dict) and value:
            flat.update(flatten(value, f"{prefix}{name}."))
        else:
            flat[f"{prefix}{name}"] = value if isinstance(value, str) else json.dumps(value, default=str)
    return flat


def _without_folders(value: Any, name: str = "") -> Any:
    """Settings in which an absolute path keeps only its last part."""
    if isinstance(value, dict):
        return {key: _without_folders(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item, name) for item in value]
    if not isinstance(value, str):
        return value
    return _FOLDERS_IN_A_COMMAND.sub("", value) if name.endswith("_command") else shown_path(value)


def _changed_values(kind: str, old: dict[str, Any], new: dict[str, Any]) -> list[_Change]:
    """A setting that a later release adds, and that is left empty, is no change."""
    before, after = flatten(old.get(kind, {})), flatten(new.get(kind, {}))
    shown = [flatten(_without_folders(run.get(kind, {}))) for run in (old, new)]
    changes = []
    for name in sorted(before.keys() | after.keys()):
        values = before.get(name, _UNSET), after.get(name, _UNSET)
        if values[0] == values[1] or (_UNSET in values and all(value in _EMPTY for value in values)):
            continue
        old_text, new_text = (texts.get(name, _UNSET) for texts in shown)
        if old_text != new_text:
            changes.append(_Change(kind, name, old_text, new_text))
        elif name not in new.get("inputs", {}):  # An input is compared by its content.
            changes.append(_Change(kind, name, old_text, f"{new_text} in another folder"))
    return changes


def _changed_inputs(old: dict[str, Any], new: dict[str, Any]) -> list[_Change]:
    """A file that only moved has not changed. Of a role's files, only those that differ are named."""
    changes = []
    for role in sorted(old.keys() | new.keys()):
        before, after = (
            [(shown_path(file["path"]), file["sha256"]) for file in run.get(role, [])] for run in (old, new)
        )
        old_hashes, new_hashes = ([digest for _, digest in files] for files in (before, after))
        if old_hashes == new_hashes:
            continue
        gone = [name for name, digest in before if digest not in new_hashes]
        added = [
            f"{name} with other content" if name in gone else name for name, digest in after if digest not in old_hashes
        ]
        if gone or added:
            changes.append(_Change("inputs", role, ", ".join(gone) or "none", ", ".join(added) or "none"))
        else:
            changes.append(
                _Change("inputs", role, *(", ".join(name for name, _ in files) for files in (before, after)))
            )
    return changes


def _stage_of(rule: str) -> str:
    return next((stage for stage, rules in _STAGES.items() if re.fullmatch(rules, rule)), _OTHER_STAGE)


def _changed_code(old: dict[str, str], new: dict[str, str]) -> list[_Change]:
    """Of the hashes by rule. A rule that only one side ran follows from its settings, and is no change of code."""
    stages = {_stage_of(rule) for rule in old.keys() & new.keys() if old[rule] != new[rule]}
    return [_Change("code", stage, "", "") for stage in (*_STAGES, _OTHER_STAGE) if stage in stages]


def run_changes(old: dict[str, Any], new: dict[str, Any]) -> list[dict[str, str]] | None:
    """A row per change; None if a side, such as a bare submission, does not record how it was made."""
    if "config" not in old or "config" not in new:
        return None
    changes = [
        *_changed_values("config", old, new),
        *_changed_inputs(old.get("inputs", {}), new.get("inputs", {})),
        *_changed_values("versions", old, new),
        *_changed_code(old.get("code", {}), new.get("code", {})),
    ]
    return [change._asdict() for change in changes]


def _in_words(change: dict[str, str]) -> str:
    if change["kind"] == "code":
        return change["name"]
    old, new = (_UNSET if change[side] == "null" else change[side] for side in ("old", "new"))
    if change["kind"] != "inputs":
        return f"{change['name']} {old} -> {new}"
    return f"{change['name']} ({new})" if new.startswith(f"{old} with") else f"{change['name']} ({old} -> {new})"


def format_changes(changes: list[dict[str, str]] | None, limit: int) -> list[str]:
    """A line for each kind of change, naming at most `limit` of each."""
    if changes is None:
        return []
    lines = []
    for kind in dict.fromkeys(change["kind"] for change in changes):
        items = [_in_words(change) for change in changes if change["kind"] == kind]
        more = f", and {len(items) - limit} more" if len(items) > limit else ""
        lines.append(f"{KINDS_IN_WORDS[kind]} changed: {', '.join(items[:limit])}{more}")
    return lines or ["settings, inputs and code are the same"]
