"""What changed since a method's previous version."""

from pathlib import Path

from casmi_eval.assessment.summary import two_stages
from casmi_eval.comparison.changes import format_changes, run_changes
from casmi_eval.comparison.diff import diff_results
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.comparison.pairing import are_different_panels, common_ids
from casmi_eval.results.folders import Result, load_result, versions_of
from casmi_eval.support.errors import InputError

_LEAST_SHARE_IN_COMMON = 0.5  # of the larger set; a score on fewer would pass for that of the run


def _own_score(result: Result) -> str:
    if not result.has_answers:
        return f"{result.name}: {len(result.molecules)} molecules, without answers"
    mrr = two_stages(result.molecules)["mrr"]
    return f"{result.name}: MRR@{result.run['k']} {mrr:.3f} on its own {len(result.molecules)} molecules"


def _why_not_compared(old: Result, new: Result) -> str | None:
    if are_different_panels(old, new):
        return "the panels differ"
    n_common = len(common_ids(old, new))
    if n_common >= _LEAST_SHARE_IN_COMMON * max(len(old.molecules), len(new.molecules)):
        return None
    return f"the queries differ, with only {n_common} in common" if n_common else "no molecule in common"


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
    reason = _why_not_compared(old, new)
    if reason is None:
        return format_diff(diff_results(old, new, common=True, seed=new.run.get("seed", 0)).summary, brief=True)
    title = f"{old.name} -> {new.name}: {reason}, so they are not compared"
    lines = [title, _own_score(old), _own_score(new), *format_changes(run_changes(old.run, new.run), 4)]
    return "\n  ".join(lines)
