"""What changed since a method's previous version."""

from pathlib import Path

from casmi_eval.comparison.changes import format_changes, run_changes
from casmi_eval.comparison.diff import diff_results
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.comparison.pairing import common_ids
from casmi_eval.results.folders import load_result, versions_of
from casmi_eval.support.errors import InputError


def what_moved(method_folder: Path) -> str | None:
    """A few lines on the change since the previous version, or None if there is none."""
    versions = versions_of(method_folder)
    if len(versions) < 2:
        return None
    new = load_result(versions[-1])
    try:
        old = load_result(versions[-2])
    except InputError as error:  # An unreadable old version must not fail the new run.
        return f"{new.name} is not compared with its previous version: {error}"
    if common_ids(old, new):
        return format_diff(diff_results(old, new, common=True, seed=new.run.get("seed", 0)).summary, brief=True)
    lines = [f"{old.name} -> {new.name}: no molecule in common", *format_changes(run_changes(old.run, new.run), 4)]
    return "\n  ".join(lines)
