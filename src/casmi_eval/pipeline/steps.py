"""A step is a function that fills a folder. The folder's name says all that shaped it.

The name is `<settings>-<stamp>`: a hash of the step's settings, and one of its code and input files, each with those
of the steps before it. So methods that agree on a step share it, and a stale result never passes for a fresh one.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from casmi_eval.pipeline.code import code_hash

MANIFEST = "manifest.json"
STORE_FORMAT_VERSION = 1

# Each rule's function, within the package.
FUNCTIONS = {
    "example": "example.generate:write_example",
    "download": "pipeline.fetch:fetch",
    "read_queries": "retrieval.query_files:prepare_queries",
    "catalog": "retrieval.catalog:build_catalog",
    "clean_library": "retrieval.index_build:clean_library",
    "index": "retrieval.index_build:build_index",
    "database": "retrieval.database:build_database",
    "folds": "retrieval.folds:assign_folds",
    "panels": "validation.panels:build_panels",
    "train_fingerprint": "ranking.fingerprint:train_fingerprint",
    "train_cleavage": "ranking.cleavage:train_cleavage",
    "train_ranker": "ranking.ranker:train_ranker",
    "tune": "validation.tuning:tune_policy",
    "freeze": "pipeline.freeze:freeze_model",
    "search": "retrieval.hits:search_analogs",
    "pool": "retrieval.pool:build_pools",
    "library_evidence": "ranking.library_match:match_library",
    "analog_evidence": "ranking.analogs:score_analogs",
    "fragments_evidence": "ranking.fragments:score_fragments",
    "formula_evidence": "ranking.formulas:score_formulas",
    "fingerprint_evidence": "ranking.fingerprint:score_fingerprint",
    "cleavage_evidence": "ranking.cleavage:score_cleavage",
    "placement_evidence": "ranking.placement:score_placement",
    "outside_evidence": "ranking.outside:call_scorer",
    "score": "ranking.scoring:score_candidates",
    "rank": "ranking.predict:rank_candidates",
    "rank_outside": "ranking.outside:rank_outside",
    "read_solution": "evaluation.answers:prepare_solution",
    "find_answers": "evaluation.answers:find_answers",
    "control": "validation.control:add_controls",
    "audit": "validation.audit:audit_leaks",
    "assess": "validation.assessment:assess_method",
    "assess_outside": "validation.assessment:assess_outside",
    "hash_input": "pipeline.provenance:hash_input",
    "report": "pipeline.result:write_result",
    "diff": "pipeline.comparisons:diff_methods",
    "compare_searches": "pipeline.comparisons:write_compared_searches",
    "write_panel": "validation.panel_export:export_panel",
}


@dataclass(frozen=True)
class Part:
    """A file within a step's folder."""

    step: "Step"
    name: str


def files_under(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def _replace(value: Any, leaf: Callable[["Step | Part | Path"], Any]) -> Any:
    """`value` in JSON's types, with `leaf` applied to each step, part and input file."""
    if isinstance(value, Step | Part | Path):
        return leaf(value)
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, dict):
        return {name: _replace(item, leaf) for name, item in value.items()}
    return [_replace(item, leaf) for item in value] if isinstance(value, list | tuple) else value


def _digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:12]


def path_of(source: "Step | Part | Path") -> Path:
    if isinstance(source, Part):
        return source.step.folder / source.name
    return source if isinstance(source, Path) else source.folder


class Step:
    def __init__(self, store: "Store", rule: str, arguments: dict[str, Any]) -> None:
        self.rule, self.arguments = rule, arguments
        self.before: list[Step] = []
        self.files: list[Path] = []

        def settings(source: Step | Part | Path) -> Any:
            if isinstance(source, Path):
                self.files.append(source)
                return str(source.absolute())
            step = source.step if isinstance(source, Part) else source
            self.before.append(step)
            return [step.settings, source.name if isinstance(source, Part) else None]

        self.code = code_hash(FUNCTIONS[rule].split(":")[0])
        self.settings: str = _digest([rule, _replace(arguments, settings)])
        stamps = [[step.stamp for step in self.before], [store.file_stamp(path) for path in self.files]]
        self.stamp: str = _digest([STORE_FORMAT_VERSION, self.code, *stamps])
        self.folder: Path = store.folder / rule / f"{self.settings}-{self.stamp}"

    @property
    def manifest(self) -> Path:
        return self.folder / MANIFEST

    @property
    def job(self) -> str:
        """What `runner.run_job` takes."""
        arguments = _replace(self.arguments, lambda source: str(path_of(source)))
        return json.dumps({"function": FUNCTIONS[self.rule], "out": str(self.folder), "arguments": arguments})

    def lineage(self, seen: set[Path] | None = None) -> Iterator["Step"]:
        """This step and all before it, each once, in an order in which they can run."""
        seen = set() if seen is None else seen
        if self.folder not in seen:
            seen.add(self.folder)
            for step in self.before:
                yield from step.lineage(seen)
            yield self


class Store:
    """The folder of all steps' results."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.steps: dict[Path, Step] = {}
        self._file_stamps: dict[Path, str] = {}

    def step(self, rule: str, **arguments: Any) -> Step:
        step = Step(self, rule, arguments)
        return self.steps.setdefault(step.folder, step)

    def file_stamp(self, path: Path) -> str:
        """Sizes and times: a change to an older file counts too. Hashing gigabytes at each start is too slow."""
        if path not in self._file_stamps:
            stats = [(str(file.relative_to(path)), file.stat()) for file in files_under(path)]
            self._file_stamps[path] = _digest([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats])
        return self._file_stamps[path]


def write_manifest(folder: Path) -> None:
    sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in files_under(folder)}
    (folder / MANIFEST).write_text(
        json.dumps({"format_version": STORE_FORMAT_VERSION, "bytes": sizes}), encoding="utf-8"
    )


def damaged_file(folder: Path) -> Path | None:
    """The first file of a finished folder that is missing or not of the size it was written at."""
    try:
        sizes = json.loads((folder / MANIFEST).read_bytes())["bytes"]
    except (OSError, ValueError, KeyError):
        return folder / MANIFEST
    files = ((folder / name, size) for name, size in sizes.items())
    return next((file for file, size in files if not file.is_file() or file.stat().st_size != size), None)
