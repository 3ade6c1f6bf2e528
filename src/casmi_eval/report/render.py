"""Fill a template into one HTML file that needs nothing else."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader

from casmi_eval.assessment.answer_groups import distinct_answers, shared_answers_note
from casmi_eval.assessment.fit_spread import submitted_fit_sentence
from casmi_eval.assessment.near_misses.means import MEASURES, bounds_in_words
from casmi_eval.assessment.slices import level_in_words, slice_in_words, variable_in_words
from casmi_eval.contest.ties import ties_in_words
from casmi_eval.report.result.sentences import fusion_lines
from casmi_eval.support.atomic import replacing

_LEAST_NOTES_TO_MERGE = 3
_NESTED = re.compile(r"slices|run_\d+")


def _columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        columns[name] = _columns([value or {} for value in values]) if _NESTED.fullmatch(name) else values
    return columns


def packed(data: Mapping[str, Any]) -> dict[str, Any]:
    return {**data, "rows": _columns(data["rows"]), "n_rows": len(data["rows"])}


_MISSING = "\N{EN DASH}"


def plain(value: Any) -> Any:
    """`value` in the types of JSON, with short floats, and None for whatever is missing or infinite."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return round(float(value), 5) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return None if value is pd.NA else value


def _number(value: Any, layout: str = ".3f") -> str:
    if not isinstance(value, int | float | np.number) or not math.isfinite(value):
        return _MISSING
    text = format(value, layout)
    return text.replace("-", "\N{MINUS SIGN}") if text.strip("+-0.%") else text.lstrip("+-")


def merged_notes(notes: Sequence[str], names: Sequence[str]) -> list[str]:
    """What is noted alike of many runs, as "name: text", is said once."""
    merged = list(notes)
    for text in dict.fromkeys(note.removeprefix(f"{name}: ") for note in notes for name in names):
        alike = {f"{name}: {text}": name for name in names if f"{name}: {text}" in notes}
        if len(alike) >= _LEAST_NOTES_TO_MERGE:
            merged = [note for note in merged if note not in alike]
            merged.append(f"Each of {', '.join(alike.values())}: {text}")
    return merged


@cache
def _environment() -> Environment:
    folders = sorted(Path(__file__).parent.rglob("templates"))
    environment = Environment(loader=FileSystemLoader(folders), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(
        packed=packed,
        merged_notes=merged_notes,
        number=_number,
        signed=lambda value: _number(value, "+.3f"),
        count=lambda value: _number(value, ",.0f"),
        percent=lambda value: _number(value, ".0%"),
        p_value=lambda value: "< 0.001" if value is not None and value < 0.001 else _number(value),
        words=lambda name: name.replace("_", " "),
    )
    environment.globals.update(near_miss_measures=MEASURES, bounds_in_words=bounds_in_words, fusion_lines=fusion_lines)
    environment.globals.update(distinct_answers=distinct_answers, shared_answers_note=shared_answers_note)
    environment.globals.update(ties_in_words=ties_in_words, submitted_fit_sentence=submitted_fit_sentence)
    environment.globals.update(
        variable_in_words=variable_in_words, level_in_words=level_in_words, slice_in_words=slice_in_words
    )
    return environment


def rendered(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def as_json(summary: Mapping[str, Any]) -> str:
    return json.dumps(summary, indent=2, allow_nan=False)


def write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_page(path: Path, template: str, **context: Any) -> None:
    write_text(rendered(template, **context), Path(path))
