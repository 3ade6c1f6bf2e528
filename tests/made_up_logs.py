"""Made-up versions for the tests of the log."""

import json
import shutil

from made_up_results import molecules, write_folder

from casmi_eval.history.log import log_records, logged_methods, read_log
from casmi_eval.history.recording import record_version


def add_version(method_folder, ranks, *, findings=None, answers=True, **run_changes):
    """Publish a result with these ranks, or this table, as a run does. Returns its version."""
    source = method_folder.parent / "_work" / "report" / "step"
    shutil.rmtree(source, ignore_errors=True)
    table = molecules(ranks) if isinstance(ranks, list) else ranks
    write_folder(source, table, answers=answers, method=method_folder.name, **run_changes)
    (source / "findings.json").write_text(json.dumps({"format_version": 1, "doubts": [], **(findings or {})}))
    version = record_version(source, method_folder)
    shutil.copytree(source, method_folder, dirs_exist_ok=True)
    return version


def leaks(numbers):
    return {"leaks": [{"kind": "query_in_library", "molecule_id": f"m{number}", "detail": ""} for number in numbers]}


def log_of(outdir):
    return read_log(logged_methods(outdir))


def records(outdir):
    return log_records(log_of(outdir))
