"""A store's steps in Snakemake's terms: the files, job and command of each rule. It does not import Snakemake."""

import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from casmi_eval.engine.manifest import MANIFEST
from casmi_eval.engine.store import LOG_FOLDER, Step, Store
from casmi_eval.support.errors import InputError

_KEY = "{key,[0-9a-f]+-[0-9a-f]+}"


class Rules:
    def __init__(self, store: Store, timeless: Callable[[str], str]) -> None:
        """`timeless` marks an input file whose time Snakemake should ignore: a step's name already holds its hash."""
        self._store, self._timeless = store, timeless

    def _step(self, rule: str, wildcards: Any) -> Step:
        folder = self._store.folder / rule / wildcards.key
        if folder not in self._store.steps:  # A cluster job plans anew.
            raise InputError(f"{folder} is not in the plan: the config, an input or the code has changed. Run again.")
        return self._store.steps[folder]

    def output(self, rule: str) -> str:
        return str(self._store.folder / rule / _KEY / MANIFEST)

    def log(self, rule: str) -> str:
        return str(self._store.folder / LOG_FOLDER / rule / f"{_KEY}.log")

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        def paths(wildcards: Any) -> list[str]:
            step = self._step(rule, wildcards)
            manifests = dict.fromkeys(str(before.manifest) for before in step.before)
            # Snakemake fails a job whose input is dated in the future, as one unzipped from another time zone can be.
            files = dict.fromkeys(str(path) for path in step.files if path.stat().st_mtime <= time.time())
            return [*manifests, *map(self._timeless, files)]

        return paths

    def job(self, rule: str) -> Callable[[Any], str]:
        return lambda wildcards: self._step(rule, wildcards).job.as_json()


def _word(text: object) -> str:
    """Safe from the shell, and from Snakemake's formatting."""
    return shlex.quote(str(text)).replace("{", "{{").replace("}", "}}")


def shell_command(error_folder: Path | None) -> str:
    """With `exec`, a job sees Snakemake die. With many shards, a job is too long for an argument."""
    words = ["exec", _word(sys.executable), "-I", "-S", _word(Path(__file__).with_name("warm_client.py")), "{threads}"]
    if error_folder:
        words.append(_word(error_folder))
    return " ".join([*words, "<<< {params.job:q}"])
