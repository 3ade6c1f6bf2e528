"""What runs are called in tables and figures: the name that a user gave, or else what tells their paths apart."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class NamedPath(NamedTuple):
    path: str  # as it was typed
    name: str | None = None


def named_path(text: str) -> NamedPath:
    """`NAME=path`, or a path. Either part may hold a `=`, so what exists decides where to split."""
    if Path(text).exists():
        return NamedPath(text)
    signs = [at for at, character in enumerate(text) if character == "="]
    splits = [NamedPath(text[at + 1 :], text[:at].strip()) for at in signs]
    return next((split for split in splits if split.name and split.path and Path(split.path).exists()), NamedPath(text))


def by_name(runs: Sequence[NamedPath]) -> list[list[NamedPath]]:
    """Runs that were given one name are the repeats of one method. In the order of each one's first."""
    groups: defaultdict[str | int, list[NamedPath]] = defaultdict(list)
    for place, run in enumerate(runs):
        groups[run.name or place].append(run)
    return list(groups.values())


def _differing_parts(paths: Sequence[Path]) -> list[str]:
    """The fewest neighbouring parts that tell the paths apart, as near to their ends as can be."""
    backwards = [path.absolute().parts[:0:-1] for path in paths]
    depth = max(map(len, backwards))
    for width in range(1, depth):
        for start in range(depth - width + 1):
            names = ["/".join(reversed(parts[start : start + width])) for parts in backwards]
            if all(names) and len(set(names)) == len(names):
                return names
    return ["/".join(reversed(parts)) for parts in backwards]


def distinct_names(given: Sequence[str | None], usual: Sequence[str], paths: Sequence[Path | None]) -> list[str]:
    """Each run's given name, else its usual one, such as its method's or its file's.

    Runs whose usual names agree are called by the part of their paths that differs. A DataFrame has no path.
    """
    names = [name or default for name, default in zip(given, usual, strict=True)]
    unnamed = {run: path for run, path in enumerate(paths) if path is not None and not given[run]}
    namesakes: defaultdict[str, list[int]] = defaultdict(list)
    for run in unnamed:
        namesakes[names[run]].append(run)
    # Where parts that differ within a group recur in another, only more of every path helps.
    for runs in [*namesakes.values(), list(unnamed)]:
        if len({names[run] for run in runs}) < len(runs):
            for run, part in zip(runs, _differing_parts([unnamed[run] for run in runs]), strict=True):
                names[run] = part
    taken = set(filter(None, given))
    for run in (run for run, name in enumerate(given) if not name):
        name, number = names[run], 1
        while names[run] in taken:
            number += 1
            names[run] = f"{name} ({number})"
        taken.add(names[run])
    return names


def shown_path(text: str) -> str:
    """For a table or page, which may be shared: nothing of an absolute path but its last part."""
    return Path(text).name if Path(text).is_absolute() else text
