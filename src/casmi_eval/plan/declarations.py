"""All steps and kinds of evidence that the package declares.

Finding them imports every numeric library, which planning has no other use for. So they are kept for each version of
the code.
"""

import importlib
import inspect
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from types import UnionType
from typing import get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from casmi_eval.evidence.registry import KINDS
from casmi_eval.stored.formats import earlier_plugins
from casmi_eval.support.atomic import write_at_once
from casmi_eval.support.code_hashes import all_modules, cache_folder, package_hash, source_of
from casmi_eval.support.steps import DECLARED, Declaration, Record, path_of_function

_DECLARES_A_STEP = re.compile(r"^@step\(", re.MULTILINE)
# On a panel these run under rules of their own. So the rule graph shows that no fit depends on the solution.
_RULE_ON_A_PANEL = {
    "find_answers": "find_panel_answers",
    "find_wide_answers": "find_wide_panel_answers",
    "audit": "audit_panel",
    "assess": "assess_panel",
}


@dataclass(frozen=True)
class KindDeclaration:
    path: str  # module:class
    feature_version: int
    trains: bool
    uses_analogs: bool
    search_keys: tuple[str, ...]


@dataclass(frozen=True)
class Declarations:
    steps: dict[str, Declaration]  # by rule
    kinds: dict[str, KindDeclaration]  # by name


def _add_kind(found: Declarations, name: str, path: str) -> None:
    from casmi_eval.evidence.applying import score_kind
    from casmi_eval.evidence.kind import kind_at
    from casmi_eval.evidence.trained_kind import LearningKind
    from casmi_eval.evidence.training import train_kind

    kind = kind_at(path)
    plugins = (kind.__module__,)
    steps = [Declaration(f"{name}_evidence", path_of_function(score_kind), kind.resources, plugins=plugins)]
    if issubclass(kind, LearningKind):
        steps.append(
            Declaration(f"train_{name}", path_of_function(train_kind), kind.training_resources, plugins=plugins)
        )
    found.steps.update({step.rule: step for step in steps})
    trains = issubclass(kind, LearningKind)
    found.kinds[name] = KindDeclaration(path, kind.feature_version, trains, kind.uses_analogs, kind.search_keys)


def _holds_paths(annotation: object) -> bool:
    return annotation is Path or any(map(_holds_paths, get_args(annotation)))


def _input_names(function_or_record: object) -> list[str]:
    names = []
    for name, annotation in get_type_hints(function_or_record).items():
        options = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
        if records := [each for each in options if inspect.isclass(each) and issubclass(each, Record)]:
            names += _input_names(records[0])
        elif name not in ("out", "log") and _holds_paths(annotation):
            names.append(name)
    return names


def _discover() -> Declarations:
    for module in all_modules():
        if _DECLARES_A_STEP.search(source_of(module)):
            importlib.import_module(module)
    found = Declarations(dict(sorted(DECLARED.items())), {})
    for rule, on_a_panel in _RULE_ON_A_PANEL.items():
        found.steps[on_a_panel] = replace(DECLARED[rule], rule=on_a_panel)
    for name, path in KINDS.items():
        _add_kind(found, name, path)
    for rule, step in found.steps.items():
        inputs = tuple(_input_names(resolve_name(step.function)))
        found.steps[rule] = replace(step, inputs=inputs, plugins=step.plugins + earlier_plugins(rule))
    return found


@cache
def declarations() -> Declarations:
    folder = cache_folder()
    if folder is None:
        return _discover()
    kept, adapter = folder / "declarations" / f"{package_hash()}.json", TypeAdapter(Declarations)
    with suppress(OSError, ValidationError):
        return adapter.validate_json(kept.read_bytes())
    found = _discover()
    write_at_once(kept, adapter.dump_json(found).decode())
    return found
