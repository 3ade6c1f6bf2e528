"""The log of an output folder: every version, each against the one before, and what they add up to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casmi_eval.comparison.changes import format_changes, run_changes
from casmi_eval.history.looks import Looks, read_looks
from casmi_eval.history.public_scores import Agreement, agreements
from casmi_eval.history.tries import Tries, group_tries
from casmi_eval.history.verdicts import Comparison, judge
from casmi_eval.history.versions import Version, method_folders, read_versions
from casmi_eval.results import layout
from casmi_eval.results.folders import versions_of
from casmi_eval.support.atomic import real_path
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import progress

_MOST_CHANGES_OF_A_KIND = 12


@dataclass
class Entry:
    version: Version
    tries: Tries | None
    previous: Version | None = None  # the method's last version before it that can be read
    changes: list[str] = field(default_factory=list)
    comparison: Comparison | None = None
    why_not_compared: str | None = None


@dataclass(frozen=True)
class Log:
    entries: list[Entry]  # oldest first
    tries: list[Tries]
    agreements: list[Agreement]
    looks: Looks


def logged_methods(outdir: Path) -> list[Path]:
    """The folders of the methods in `outdir`, or `outdir` itself if it is a method's."""
    methods = [outdir] if versions_of(outdir) else method_folders(outdir)
    if not methods:
        fault = "holds no version of a result" if outdir.exists() else "does not exist"
        raise InputError(f"{outdir} {fault}. Give the `outdir` of a finished run, or start one with `casmi-eval run`.")
    return methods


def _compare(entry: Entry, previous: Version) -> None:
    entry.previous = previous
    with entry.version.noting_damage():
        entry.changes = format_changes(run_changes(previous.run, entry.version.run), _MOST_CHANGES_OF_A_KIND)
    outcome = judge(previous, entry.version)
    if isinstance(outcome, Comparison):
        entry.comparison = outcome
    else:
        entry.why_not_compared = outcome


def _outdir_of(method: Path) -> Path:
    return real_path(method).parent if method.name in ("", "..") else method.parent


def read_log(methods: list[Path]) -> Log:
    versions = read_versions(methods)
    all_tries = group_tries(versions)
    tries_of = {version: tries for tries in all_tries for version in tries.versions}
    entries = [Entry(version, tries_of.get(version)) for version in versions]
    latest: dict[str, Version] = {}
    for entry in progress(entries, "Comparing versions"):
        if entry.version.result is not None:
            if previous := latest.get(entry.version.method):
                _compare(entry, previous)
            latest[entry.version.method] = entry.version
    return Log(entries, all_tries, agreements(versions, all_tries), read_looks(_outdir_of(methods[0])))


def kept_code(version: Version) -> Path | None:
    folder = version.folder / layout.SCORER_FILES
    return folder if folder.is_dir() else None


def _tries_record(tries: Tries) -> dict[str, Any]:
    record: dict[str, Any] = {"on": tries.name, "n": len(tries.versions), "n_untrusted": tries.n_untrusted}
    if (best := tries.best) is None:
        return record | {"best": None}
    winner = {"method": best.version.method, "version": best.version.number}
    curse = best.curse._asdict() if best.curse else None
    return record | {"best": winner | {"mrr": best.mrr, "n": best.n_molecules, "choice": curse}}


def _record(entry: Entry, looks: Looks) -> dict[str, Any]:
    version, comparison = entry.version, entry.comparison
    checkouts = version.origin.checkouts if version.origin else []
    code = kept_code(version)
    return {
        "method": version.method,
        "version": version.number,
        "folder": str(version.folder),
        "date": version.origin.date.isoformat() if version.origin else None,
        "commit": checkouts[0].commit if checkouts else None,
        "dirty": checkouts[0].dirty if checkouts else None,
        "checkouts": [checkout.model_dump() for checkout in checkouts],
        "scorer_files": str(code) if code else None,
        "scored_on": version.run.get("scored_on"),
        "k": version.run.get("k"),
        "n": version.n_molecules,
        "mrr": version.mrr,
        "fits": version.fits,
        "estimate_mrr": version.estimate_mrr,
        "forecast_mrr": version.forecast_mrr,
        "simulated": bool(version.run.get("simulated")),
        "n_leaked": version.n_leaked,
        "doubts": version.doubts,
        "previous_version": entry.previous.number if entry.previous else None,
        "changes": entry.changes,
        "verdict": comparison.verdict if comparison else None,
        "comparison": comparison.model_dump(exclude={"verdict"}) if comparison else None,
        "why_not_compared": entry.why_not_compared,
        "note": "\n".join(note.text for note in version.notes if note.text) or None,
        "public_score": version.public_score,
        "notes": [note.model_dump(mode="json", exclude={"format_version"}) for note in version.notes],
        "tries": _tries_record(entry.tries) if entry.tries else None,
        "sealed_looks": [look.date.isoformat() for look in looks.at(version.method, version.number)],
        "n_sealed_looks_in_all": len(looks),
        "problems": version.problems,
    }


def log_records(log: Log) -> list[dict[str, Any]]:
    """What `log --json` prints."""
    return [_record(entry, log.looks) for entry in log.entries]
