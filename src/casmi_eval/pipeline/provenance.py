"""The hashes of a run's input files."""

import hashlib
import json
from pathlib import Path

from casmi_eval.pipeline.steps import files_under

HASH_FILE = "input.json"


def hash_input(out: Path, *, files: dict[str, list[tuple[str, Path]]]) -> None:
    """`files` has, by role, each input's name in the config and its path. A folder's hash is of its files' hashes."""

    def record(name: str, path: Path) -> dict[str, object]:
        digests, members = [], files_under(path)
        for member in members:
            with member.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        digest = hashlib.sha256("".join(digests).encode()).hexdigest() if path.is_dir() else digests[0]
        return {"path": name, "sha256": digest, "bytes": sum(member.stat().st_size for member in members)}

    records = {role: [record(*named) for named in inputs] for role, inputs in files.items()}
    (out / HASH_FILE).write_text(json.dumps(records), encoding="utf-8")
