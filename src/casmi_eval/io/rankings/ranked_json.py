"""Judgements and runs as ranx saves them in JSON: `{query: {document: number}}`."""

import json
import re
from collections import Counter
from functools import partial
from typing import Any

from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.members import Member
from casmi_eval.support.errors import InputError

# A brace alone may start an id in a TREC file.
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\[])')
_FORM = "Give {query: {document: number}}."


def is_json(member: Member) -> bool:
    return _JSON_START.match(member.head_text()) is not None


def read_ranked_json(member: Member) -> dict[str, Any]:
    try:
        content = json.load(member.text(), object_pairs_hook=partial(_without_repeats, member.name))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{member.name} is not one whole JSON object in UTF-8 ({error}). {_FORM}") from error
    if not isinstance(content, dict):
        raise InputError(f"{member.name} holds a JSON list. {_FORM}")
    for query, entries in content.items():
        if isinstance(entries, list) and any(isinstance(entry, list | dict) for entry in entries):
            raise InputError(f"{member.name}: the list of query {quoted(query)} holds more than document ids. {_FORM}")
    return content


def _without_repeats(file: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Left to itself, `json` keeps the last value of a repeated key."""
    content = dict(pairs)
    if len(content) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"{file}: the id {quoted(repeated)} is repeated within one object. Give it once.")
    return content
