"""From a config as it is written to the keys of each method, and messages for its faults."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from casmi_eval.plan.sweeps import Points, points_of, with_values
from casmi_eval.settings import Generate, Networks, OutsideResources, Panel, Peaks, Pool, Prior, Search, Wide
from casmi_eval.support.errors import InputError

_SECTIONS: dict[object, type[BaseModel]] = {
    "peaks": Peaks,
    "search": Search,
    "pool": Pool,
    "panel": Panel,
    "networks": Networks,
    "prior": Prior,
    "generate": Generate,
    "wide": Wide,
    "resources": OutsideResources,
}
_UNKNOWN_KEY = ("extra_forbidden", "invalid_key")
_UNION_MEMBERS = ("Generate", "Wide", "bool", "str", "list[str]")  # Pydantic names them in the place of an error.


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    both = {key for key in changes if isinstance(base.get(key), Mapping) and isinstance(changes[key], Mapping)}
    return {**base, **changes, **{key: merged(base[key], changes[key]) for key in both}}


def _unknown_key(place: tuple[int | str, ...], top: type[BaseModel], method: type[BaseModel]) -> str:
    *within, key = place
    section = top
    if len(within) == 2 and within[0] in ("methods", "compared_searches"):
        section = method if within[0] == "methods" else Search
    elif within:
        section = _SECTIONS[within[-1]]
    if section is method and key in top.model_fields:
        return "It holds for all methods: move it to the top level."
    if section is top and key in method.model_fields:
        return "It belongs to one method: move it under `methods.NAME`."
    homes = [name for name, kind in _SECTIONS.items() if key in kind.model_fields and section in (top, method)]
    if homes:
        return f"Did you mean `{homes[0]}.{key}`?"
    close = difflib.get_close_matches(str(key), section.model_fields, 1)
    return f"Did you mean `{close[0]}`?" if close else f"The keys there are {', '.join(section.model_fields)}."


def explain(fault: ValidationError, top: type[BaseModel], method: type[BaseModel]) -> str:
    """`top` has the keys of the top level, and `method` those of a method."""
    # A misspelt key also leaves the right one missing; name the cause.
    error: Any = min(fault.errors(), key=lambda found: found["type"] not in _UNKNOWN_KEY)
    where, kind = tuple(part for part in error["loc"] if part not in _UNION_MEMBERS), error["type"]
    place = ".".join(map(str, where))
    if kind in _UNKNOWN_KEY:
        return f"unknown key `{place}`. {_unknown_key(where, top, method)}"
    if where[:2] == ("panel", "mix") and kind != "value_error":
        return (
            "`panel.mix` needs the shares of classes 1, 2 and 3, none negative. Write it as [25, 60, 15], or as auto."
        )
    if where[:1] == ("methods",) and where[2:3] == ("fuse",):
        return f"`methods.{where[1]}.fuse` is {error['input']!r}. Give a weight greater than 0, or auto."
    if where[:1] == ("mz_offsets",) and where[1:]:
        return f"`mz_offsets.{where[1]}` is no offset. Give a number in Da, or {{positive: NUMBER, negative: NUMBER}}."
    if kind == "missing":
        return f"the key `{place}` is missing. Add it; `casmi-eval init` writes a commented config."
    if kind == "too_short":
        return f"`{place}` has too few entries. Give at least {error['ctx']['min_length']}."
    if kind in ("model_type", "dict_type"):
        return f"`{place}` is {error['input']!r}. Give it keys with values, as `key: value` on indented lines."
    message = error["msg"].removeprefix("Value error, ").removesuffix(".")
    if kind == "value_error" and (isinstance(error["input"], Mapping) or where[-1:] == ("filters",)):
        return f"{place + ': ' if place else ''}{message}{'' if message.endswith('?') else '.'}"
    return f"`{place}` is {error['input']!r}. {message[0].upper()}{message[1:]}."


def spelt_out(block: Mapping[str, Any]) -> dict[str, Any]:
    """YAML reads a section whose lines are all commented out as null. `prior: NAME` is short for its column."""
    empty = ("peaks", "search", "pool", "networks", "panel", "mz_offsets")
    spelt: dict[str, Any] = {key: {} if value is None and key in empty else value for key, value in block.items()}
    return spelt | ({"prior": {"column": block["prior"]}} if isinstance(block.get("prior"), str) else {})


def _method(own: Mapping[str, Any], shared: Mapping[str, Any]) -> dict[str, Any]:
    # What an outside model cannot use, it does not inherit.
    unused: tuple[str, ...] = ()
    if any(own.get(key) for key in ("submission", "scores", "scorer", "score_command")) and not own.get("fuse"):
        unused = ("model", "prior", "generate")
    is_file = (own.get("submission") or own.get("scores")) and not own.get("fuse")
    if is_file or "filters" in own:  # A method's own pipeline is a whole one, however it is written.
        unused += ("filters",)
    return merged({key: value for key, value in shared.items() if key not in unused}, spelt_out(own))


def method_blocks(
    raw: Mapping[str, Any], blocks: Mapping[Any, object], shared_keys: Collection[str]
) -> tuple[dict[Any, object], dict[str, Points]]:
    """Each method's keys, with a method for each point of a sweep. A method's own sweep replaces the top level's."""
    shared = {key: value for key, value in raw.items() if key in shared_keys}
    methods, swept = {}, {}
    for name, block in blocks.items():
        own = {} if block is None else block
        if not isinstance(own, Mapping):
            methods[name] = own
            continue
        sweep, own = own.get("sweep", raw.get("sweep")), {key: value for key, value in own.items() if key != "sweep"}
        if not sweep:
            methods[name] = _method(own, shared)
            continue
        swept[str(name)] = points_of(str(name), sweep)
        for point, values in swept[str(name)].items():
            if point in blocks or point in methods:
                raise InputError(f"the sweep of `{name}` makes a method {point!r}, which exists already. Rename one.")
            methods[point] = _method(with_values(spelt_out(own), values), shared)
    return methods, swept
