"""The hashes of a run's input files."""

import json
from pathlib import Path
from typing import TypedDict

from casmi_eval.engine.input_files import InputHashes
from casmi_eval.support.formats import INPUT_HASHES_FILE
from casmi_eval.support.steps import Resources, step


class InputRecord(TypedDict):
    path: str
    sha256: str
    bytes: int


@step("hash_input", Resources(300))
def hash_input(out: Path, *, files: dict[str, list[tuple[str, Path]]]) -> None:
    """`files` has, by role, each input's name in the config and its path."""
    hashes = InputHashes(out.parents[1])

    def record(name: str, path: Path) -> InputRecord:
        content = hashes.content_of(path)
        return {"path": name, "sha256": content.sha256, "bytes": content.size_bytes}

    records = {role: [record(*named) for named in inputs] for role, inputs in files.items()}
    (out / INPUT_HASHES_FILE).write_text(json.dumps(records), encoding="utf-8")
