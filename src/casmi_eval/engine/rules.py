"""A store's steps in Snakemake's terms. It does not import Snakemake.

A rule's wildcards are `step`, which is the rule's own name, and `job`, which is the name of one of its folders.
"""

import re
import shlex
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casmi_eval.engine.manifest import MANIFEST
from casmi_eval.engine.store import LOG_FOLDER, Step, Store
from casmi_eval.support.errors import InputError

USER = "the user"  # who gives an input as a path, as an address, or by naming a file of the example
_RULES_THAT_FETCH = ("example", "example_run", "download")
# Snakemake takes these in a path for a wildcard or a path variable.
PLACEHOLDER = re.compile(r"[{}]|<[a-z][a-z0-9_]*>")
_JOB = "{job,[^/]+-[0-9a-f]+-[0-9a-f]+}"


def maker_of(source: Step | Path) -> str:
    return source.rule if isinstance(source, Step) and source.rule not in _RULES_THAT_FETCH else USER


def _snakemake_can_take(path: Path) -> bool:
    """Else the job reads the file all the same, and its name holds the file's hash."""
    is_from_the_future = path.stat().st_mtime > time.time()  # as one unzipped from another time zone can be
    return not (is_from_the_future or PLACEHOLDER.search(str(path)))


@dataclass
class NamedInput:
    """An input function, with the rules that a Snakefile says the input comes from."""

    rules: "Rules"
    makers: tuple[str, ...]
    name: str = ""  # Snakemake does not tell a function its name; `Rules.check` does.

    def __call__(self, wildcards: Any) -> list[str]:
        return self.rules.paths(self.rules.step_of(wildcards).inputs(self.name))


@dataclass(frozen=True)
class WrittenRule:
    """What a Snakefile says of a step."""

    inputs: Mapping[str, object]
    outputs: list[str]
    docstring: str | None


class Rules:
    def __init__(self, store: Store, timeless: Callable[[str], str]) -> None:
        """`timeless` marks an input file whose time Snakemake should ignore: a step's name already holds its hash."""
        self._store, self._timeless = store, timeless
        self.log = str(store.folder / LOG_FOLDER / "{step}" / "{job}.log")

    def step_of(self, wildcards: Any) -> Step:
        key = "-".join(wildcards.job.split("-")[-2:])
        if key not in self._store.steps:  # A cluster job plans anew.
            folder = self._store.folder / wildcards.step / wildcards.job
            raise InputError(f"{folder} is not in the plan: the config, an input or the code has changed. Run again.")
        return self._store.steps[key]

    def folder(self, rule: str) -> str:
        """The output of a rule: the file that is written last into each of its folders."""
        return str(self._store.folder / f"{{step,{rule}}}" / _JOB / MANIFEST)

    def made_by(self, *makers: str) -> NamedInput:
        return NamedInput(self, makers)

    def paths(self, sources: list[Step | Path]) -> list[str]:
        manifests = [str(source.manifest) for source in sources if isinstance(source, Step)]
        files = [str(path) for path in sources if isinstance(path, Path) and _snakemake_can_take(path)]
        return [*dict.fromkeys(manifests), *map(self._timeless, dict.fromkeys(files))]

    def job(self, wildcards: Any) -> str:
        return self.step_of(wildcards).job.as_json()

    def check(self, written: Mapping[str, WrittenRule]) -> None:
        """Refuse rules that say anything but what the plan runs, and give each input its name."""
        declared = self._store.declarations
        faults = [f"the step {rule} has no rule" for rule in declared if rule not in written]
        faults += [f"the rule {rule} has no step" for rule in written if rule not in declared]
        for rule in written.keys() & declared.keys():
            faults += [f"the rule {rule} {fault}" for fault in self._faults(rule, written[rule])]
        if faults:
            raise InputError(f"workflow/rules/ disagrees with casmi_eval.plan: {'; '.join(sorted(set(faults)))}.")

    def _faults(self, rule: str, written: WrittenRule) -> list[str]:
        faults = [] if written.docstring else ["has no docstring"]
        if written.outputs != [self.folder(rule)]:
            faults.append(f'must have the output folder("{rule}")')
        makers_by_name = {}
        for name, function in written.inputs.items():
            if not isinstance(function, NamedInput) or name not in self._store.declarations[rule].inputs:
                faults.append(f"has the input `{name}`, which its step does not read")
                continue
            function.name, makers_by_name[name] = name, function.makers
            unknown = set(function.makers) - {USER, *self._store.declarations}
            faults += [f"takes `{name}` from {maker}, which is no rule" for maker in unknown]
        for step in (step for step in self._store.steps.values() if step.rule == rule):
            named = [source for name in step.fields for source in step.inputs(name)]
            faults += [f"has two inputs of one name, which hides {own.rule}" for own in step.before if own not in named]
            for name in step.fields:
                unstated = set(map(maker_of, step.inputs(name))) - set(makers_by_name.get(name, ()))
                faults += [f"does not say that it reads `{name}` from {maker}" for maker in unstated]
        return faults


def _word(text: object) -> str:
    """Safe from the shell, and from Snakemake's formatting."""
    return shlex.quote(str(text)).replace("{", "{{").replace("}", "}}")


def shell_command(error_folder: Path | None) -> str:
    """With `exec`, a job sees Snakemake die. With many shards, a job is too long for an argument."""
    words = ["exec", _word(sys.executable), "-I", "-S", _word(Path(__file__).with_name("warm_client.py")), "{threads}"]
    if error_folder:
        words.append(_word(error_folder))
    return " ".join([*words, "<<< {params.job:q}"])
