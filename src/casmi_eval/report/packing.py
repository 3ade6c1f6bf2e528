"""A page's rows as columns, so that each name is written once. `unpacking.js` undoes it."""

from collections.abc import Mapping, Sequence
from typing import Any

_NESTED = ("slices",)


def _columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        columns[name] = _columns([value or {} for value in values]) if name in _NESTED else values
    return columns


def packed(data: Mapping[str, Any]) -> dict[str, Any]:
    return {**data, "rows": _columns(data["rows"]), "n_rows": len(data["rows"])}
