"""The git commit that a run's code came from, and whether that commit holds all of it."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from casmi_eval.history.records import Checkout
from casmi_eval.outside.own_code import is_installed
from casmi_eval.support.atomic import real_path

_TIMEOUT_S = 60
# Within a git hook these are set, and would lead from every folder to the hook's repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_WRITTEN_BY_TOOLS = {".snakemake", "__pycache__"}
_STATUS_WIDTH = len("XY ")


def _git(folder: Path, *words: str) -> str | None:
    """What git prints; None if it is not installed or fails. It takes no lock, so it never disturbs the user's own."""
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(folder), *words]
    variables = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    try:
        done = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout).removesuffix("\n")


def _repository_of(folder: Path) -> Path | None:
    root = _git(folder, "rev-parse", "--show-toplevel")
    return real_path(Path(root)) if root else None


def _is_dirty(root: Path, scorer_files: list[Path], outputs: Sequence[Path]) -> bool | None:
    """Whether a tracked file has changed or a file of the scorer was never added. A run's outputs never count."""
    changed = _git(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    own = [str(path) for path in scorer_files]
    never_added = _git(root, "ls-files", "-z", "--others", "--exclude-standard", "--", *own) if own else ""
    if changed is None or never_added is None:
        return None
    names = [*(line[_STATUS_WIDTH:] for line in changed.split("\0")), *never_added.split("\0")]
    files = [root / name for name in names if name and _WRITTEN_BY_TOOLS.isdisjoint(Path(name).parts)]
    # A store may be a folder around the code, such as the working folder itself.
    code_places = [root, Path.cwd(), *scorer_files]
    apart = [folder for folder in outputs if not any(place.is_relative_to(folder) for place in code_places)]
    return any(not any(map(file.is_relative_to, apart)) for file in files)


def checkouts(scorer_files: Sequence[Path], outputs: Sequence[Path]) -> list[Checkout]:
    """Of each other repository that holds a file of the scorer, and then of the working folder's.

    A folder without a repository, or without a commit yet, has none.
    """
    files_by_folder: dict[Path, list[Path]] = {}
    for path in map(real_path, scorer_files):
        if not is_installed(path):  # Its environment may lie in a repository that does not hold it.
            files_by_folder.setdefault(path if path.is_dir() else path.parent, []).append(path)
    files_by_root: dict[Path | None, list[Path]] = {}
    for folder, files in files_by_folder.items():
        files_by_root.setdefault(_repository_of(folder), []).extend(files)
    working = _repository_of(Path.cwd())
    files_by_root[working] = files_by_root.pop(working, [])
    found = []
    for root, files in files_by_root.items():
        if root and (commit := _git(root, "rev-parse", "--verify", "--quiet", "HEAD")):
            dirty = _is_dirty(root, files, [real_path(path) for path in outputs])
            found.append(Checkout(of="working folder" if root == working else "scorer", commit=commit, dirty=dirty))
    return found
