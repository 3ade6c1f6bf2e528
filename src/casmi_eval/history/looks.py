"""The looks at the sealed keys that an output folder has seen. Each wears them out a little."""

from dataclasses import dataclass, field
from pathlib import Path

from casmi_eval.history.records import Look, read_record, write_record
from casmi_eval.results import layout
from casmi_eval.support.errors import InputError


@dataclass(frozen=True)
class Looks:
    records: list[Look] = field(default_factory=list)  # oldest first
    problems: list[str] = field(default_factory=list)  # one for each look whose record cannot be read

    def __len__(self) -> int:
        return len(self.records) + len(self.problems)

    def at(self, method: str, version: int) -> list[Look]:
        wanted = (method, version)
        return [look for look in self.records if any((own.method, own.version) == wanted for own in look.versions)]


def _files(outdir: Path) -> list[Path]:
    numbered = [path for path in (outdir / layout.LOOKS).glob("*.json") if path.stem.isdecimal()]
    return sorted(numbered, key=lambda path: int(path.stem))


def read_looks(outdir: Path) -> Looks:
    looks = Looks()
    for path in _files(outdir):
        try:
            looks.records.append(read_record(Look, path))
        except InputError as error:
            looks.problems.append(str(error))
    return looks


def record_look(outdir: Path, look: Look) -> None:
    """The run holds the lock of `outdir`, so no other takes the same number."""
    last_number = max((int(path.stem) for path in _files(outdir)), default=0)
    write_record(look, outdir / layout.LOOKS / f"{last_number + 1:04d}.json")


def wear_sentences(looks: Looks) -> list[str]:
    """Empty before the first look."""
    if not looks:
        return []
    if len(looks) == 1:
        return [
            "The sealed keys have been looked at once.",
            "They wear out: once a choice rests on their score, they can no longer confirm it.",
        ]
    n_versions = len({(own.method, own.version) for look in looks.records for own in look.versions})
    return [
        f"The sealed keys have been looked at {len(looks):,} times, for {n_versions:,} "
        f"version{'' if n_versions == 1 else 's'} in all.",
        "They wear out: the best of several looks scores too high, as the best of several tries does.",
    ]


def look_lines(looks: Looks) -> list[str]:
    lines = []
    for look in looks.records:
        versions = ", ".join(f"{own.method} (version {own.version})" for own in look.versions)
        lines.append(f"{look.date.astimezone():%Y-%m-%d %H:%M %Z}: {versions}, on {look.n_molecules:,} molecules")
    return [*lines, *(f"Damaged: {problem}" for problem in looks.problems)]
