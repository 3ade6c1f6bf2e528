"""A step is a function that fills a folder. The folder's name says all that shaped it.

The name is `<label>-<settings>-<stamp>`. The label is for people. The two hashes are the step's key: one of its
settings, and one of its code and its input files' contents, each with those of the steps before it. So methods that
agree on a step share it, and a stale result never passes for a fresh one.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import BaseModel

from casmi_eval.engine.input_files import Content, InputHashes
from casmi_eval.engine.jobs import Job
from casmi_eval.engine.manifest import MANIFEST, STORE_FORMAT_VERSION
from casmi_eval.support.code_hashes import code_hash
from casmi_eval.support.steps import Declaration

LOG_FOLDER, MEMO_FOLDER = "logs", "memos"


@dataclass(frozen=True)
class Part:
    """A file within a step's folder."""

    step: "Step"
    name: str


@dataclass(frozen=True)
class Memo:
    """A folder in which a rule's steps leave each other what was slow to find out about `subject`.

    It may only spare a step work, never change what the step writes. So it is no part of a step's name.
    """

    subject: "Step"


@dataclass(frozen=True)
class Version:
    """A setting whose new value makes the step's earlier results useless, as new code does."""

    text: str


class Fields(dict[str, Any]):
    """The values of a step's `Record`, by name."""


Input: TypeAlias = "Step | Part | Path"


def _replace(value: Any, leaf: Callable[[Any], Any]) -> Any:
    """`value` in JSON's types, with `leaf` applied to each step, part, input file and version."""
    if isinstance(value, Step | Part | Path | Version):
        return leaf(value)
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, dict):
        return {name: _replace(item, leaf) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace(item, leaf) for item in value]
    return value


def _digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:12]


def path_of(source: Input) -> Path:
    if isinstance(source, Part):
        return source.step.folder / source.name
    return source if isinstance(source, Path) else source.folder


def plain_spelling(path: Path) -> str:
    """Absolute, and without `..`. Links stay, since a cluster's nodes may lead them to different places."""
    return os.path.abspath(path)  # noqa: PTH100


class Step:
    def __init__(self, store: "Store", declaration: Declaration, arguments: dict[str, Any]) -> None:
        self.store, self.declaration = store, declaration
        self.rule = declaration.rule
        self._memos = {name: value for name, value in arguments.items() if isinstance(value, Memo)}
        self.arguments = {name: value for name, value in arguments.items() if name not in self._memos}
        self.before: list[Step] = []
        self.files: list[Path] = []
        self._versions: list[str] = []
        self.resources = declaration.resources  # A plan may ask for others, which is no part of the name.
        self.code = code_hash(*declaration.modules)
        self.settings: str = _digest([self.rule, _replace(self.arguments, self._note_input)])
        stamps_before = [step.stamp for step in self.before]
        contents = [store.content_of(path) for path in self.files]
        made_with = [STORE_FORMAT_VERSION, store.environment, self.code, *self._versions]
        self.stamp: str = _digest([*made_with, stamps_before, contents])
        self.key = f"{self.settings}-{self.stamp}"
        self.label = store.label_of(self)
        # A folder keeps the label that it was made under, so that a method's new name reruns nothing.
        made = (store.folder / self.rule).glob(f"[!.]*-{self.key}")
        self.folder: Path = min(made, default=store.folder / self.rule / f"{self.label}-{self.key}")

    def _note_input(self, source: "Input | Version") -> Any:
        """What stands for the input among the settings."""
        if isinstance(source, Version):
            self._versions.append(source.text)
            return None
        if isinstance(source, Path):
            self.files.append(source)
            return plain_spelling(source)
        step, name = (source.step, source.name) if isinstance(source, Part) else (source, None)
        self.before.append(step)
        return [step.settings, name]

    @property
    def fields(self) -> dict[str, Any]:
        """The arguments, with a record's values in its place."""
        flat: dict[str, Any] = {}
        for name, value in self.arguments.items():
            flat |= value if isinstance(value, Fields) else {name: value}
        return flat

    def inputs(self, name: str) -> list["Step | Path"]:
        """The steps and the user's files that one of `fields` holds."""
        found: list[Input | Version] = []
        _replace(self.fields.get(name), found.append)
        return [each.step if isinstance(each, Part) else each for each in found if not isinstance(each, Version)]

    @property
    def manifest(self) -> Path:
        return self.folder / MANIFEST

    def _folder_of(self, memo: Memo) -> Path:
        stamp = _digest([memo.subject.stamp, self.code])
        return self.store.folder / MEMO_FOLDER / self.rule / f"{memo.subject.label}-{memo.subject.settings}-{stamp}"

    @property
    def job(self) -> Job:
        return Job(
            function=self.declaration.function,
            arguments=_replace(
                self.arguments, lambda each: each.text if isinstance(each, Version) else str(path_of(each))
            ),
            out=str(self.folder),
            log=str(self.store.folder / LOG_FOLDER / self.rule / f"{self.folder.name}.log"),
            contents={str(path): self.store.content_of(path).sha256 for path in self.files},
            memos={name: str(self._folder_of(memo)) for name, memo in self._memos.items()},
        )

    def lineage(self, seen: set[Path] | None = None) -> Iterator["Step"]:
        """This step and all before it, each once, in an order in which they can run."""
        seen = set() if seen is None else seen
        if self.folder not in seen:
            seen.add(self.folder)
            for step in self.before:
                yield from step.lineage(seen)
            yield self


class Store:
    """The folder of all steps' results. When `environment` changes, every step is made again."""

    def __init__(
        self, folder: Path, declarations: Mapping[str, Declaration], environment: str, label_of: Callable[[Step], str]
    ) -> None:
        self.folder, self.declarations, self.environment = folder, declarations, environment
        self.label_of = label_of
        self.steps: dict[str, Step] = {}  # by key
        self.input_hashes = InputHashes(folder)
        self._contents: dict[Path, Content] = {}

    def step(self, rule: str, **arguments: Any) -> Step:
        step = Step(self, self.declarations[rule], arguments)
        return self.steps.setdefault(step.key, step)

    def labelled_by(self, label_of: Callable[[Step], str]) -> "Store":
        """The same store, with other labels for the steps that are first asked of it."""
        view = copy(self)
        view.label_of = label_of
        return view

    def content_of(self, path: Path) -> Content:
        if path not in self._contents:
            self._contents[path] = self.input_hashes.content_of(path)
        return self._contents[path]
