"""Find a config's input files, and stop early on those that cannot be read."""

import importlib.machinery
import sys
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from casmi_eval.engine.store import Part, Store
from casmi_eval.outside.own_code import module_files, with_imports
from casmi_eval.support.errors import InputError

EXAMPLE = "example:"
_RULE_BY_EXAMPLE_FILE = {
    **dict.fromkeys(("train.parquet", "test.parquet", "solution.csv", "structures.csv.gz"), "example"),
    **dict.fromkeys(("run.mgf", "run_solution.csv"), "example_run"),
}
# What a download must be readable as, by the config's key.
_HOLDS = {
    **dict.fromkeys(("library", "queries", "tune_like"), "spectra"),
    **dict.fromkeys(("structures", "training_structures"), "structures"),
    "solution": "answers",
}
Source = Part | Path


class Inputs:
    def __init__(self, data_dir: str, store: Store) -> None:
        self._data_dir, self._store = Path(data_dir).expanduser(), store

    def one(self, text: str, key: str) -> Source:
        if text.startswith(EXAMPLE) and (rule := _RULE_BY_EXAMPLE_FILE.get(text.removeprefix(EXAMPLE))):
            return Part(self._store.step(rule), text.removeprefix(EXAMPLE))
        if urlsplit(text).scheme in ("http", "https"):
            name = PurePosixPath(urlsplit(text).path).name or "download"
            return Part(self._store.step("download", url=text, name=name, holds=_HOLDS.get(key)), name)
        path = self._data_dir / Path(text).expanduser()
        if not path.exists():
            raise InputError(
                f"{path}: no such file, for the config's `{key}`. Correct the path; it is taken from "
                f"{self._data_dir.resolve()}, which `data_dir` changes."
            )
        return path

    def optional(self, text: str | None, key: str) -> Source | None:
        return self.one(text, key) if text else None

    def several(self, texts: list[str], key: str) -> list[Source]:
        if len(set(texts)) < len(texts):
            raise InputError(f"config: `{key}` names a file twice. Remove one.")
        return [self.one(text, key) for text in texts]

    def scorer_code(self, scorer: str) -> list[Path]:
        """The file that holds a scorer, and then those beside it that it imports. They are found without running it."""
        target = scorer.rsplit(":", 1)[0]
        if target.endswith(".py"):
            file = self.local(target, "scorer").absolute()
            return list(dict.fromkeys([file, *with_imports([file], file.parent)]))
        search: list[str] = [str(Path.cwd()), *sys.path]
        for name in target.split("."):
            spec = importlib.machinery.PathFinder.find_spec(name, search)
            search = list(spec.submodule_search_locations or ()) if spec else []
        if spec is None or spec.origin is None:
            raise InputError(
                f"config: `scorer` names the module {target!r}, which is not found. Install it, or name its file."
            )
        return list(dict.fromkeys([Path(spec.origin), *with_imports(module_files(target, Path.cwd()), Path.cwd())]))

    def local(self, text: str, key: str) -> Path:
        source = self.one(text, key)
        if not isinstance(source, Path):
            raise InputError(f"config: `{key}` is {text}, but it must be a path on this machine.")
        return source
