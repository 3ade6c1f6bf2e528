"""An outside model, as a step or a predictor gets it. Planning imports this, so it needs no numeric library."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from casmi_eval.support.steps import Record

# Within a frozen model.
OUTSIDE_FOLDER = Path("outside")
FILES_FOLDER, TRAINED_FOLDER = OUTSIDE_FOLDER / "files", OUTSIDE_FOLDER / "trained"
# Within the folders of steps.
MODEL_FOLDER, LIBRARY_FILE, STRUCTURES_FILE = "model", "train.parquet", "structures.smi"
COMMAND_NAME = "score_command"
TRAINING_PLACEHOLDERS, SCORING_PLACEHOLDERS = ("library", "model"), ("input", "output")
_TOKEN = re.compile(r"""\\.|['"]|(?<!\$)\{(\w+)\}""", re.DOTALL)


class Program(Record):
    """One of `scorer` and `command` is given."""

    scorer: str | None = None  # file.py:function or module:function
    command: str | None = None
    options: dict[str, Any] = {}  # noqa: RUF012 (Pydantic copies defaults)
    files: list[Path] = []  # noqa: RUF012
    frozen_files: Path | None = None  # the folder that stands for the user's working folder
    trained: Path | None = None
    watch: str | None = None  # see `read_files.py`

    @property
    def name(self) -> str:
        return self.scorer or COMMAND_NAME


class FrozenOutside(Record):
    """`outside` in `model.json`. Paths are from `FILES_FOLDER`."""

    programs: list[dict[str, Any]]  # each one's `scorer`, `command` and `options`
    weights: list[float] | None  # None if the outside model ranks alone
    requirements: list[str]  # for pip
    missing_files: list[str]  # that it read beside its code, but that `scorer_files` did not name

    def fields(self, model: Path) -> list[dict[str, Any]]:
        """Of each `Program`, for the frozen model in this folder."""
        parts = {"frozen_files": model / FILES_FOLDER, "trained": model / TRAINED_FOLDER}
        return [program | {name: path for name, path in parts.items() if path.exists()} for program in self.programs]


def placeholders(command: str) -> set[str]:
    return set(filter(None, _TOKEN.findall(command)))


def filled(command: str, values: Mapping[str, object]) -> str:
    """Put each value in place of its `{name}`, as text for the shell, within the command's own quotes too."""
    open_quote = ""

    def replacement(token: re.Match[str]) -> str:
        nonlocal open_quote
        if token[0] in ("'", '"') and open_quote in ("", token[0]):
            open_quote = "" if open_quote else token[0]
        if token[1] not in values:
            return token[0]
        return f"{open_quote}{shlex.quote(str(values[token[1]]))}{open_quote}"

    return _TOKEN.sub(replacement, command)
