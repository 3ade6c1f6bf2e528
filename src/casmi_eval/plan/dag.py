"""A plan in Snakemake's terms: what the Snakefile needs of it. It does not import Snakemake."""

import atexit
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from casmi_eval.engine.locks import locked
from casmi_eval.engine.manifest import damaged_file
from casmi_eval.engine.publishing import is_complete, message_of
from casmi_eval.engine.rules import Rules, shell_command
from casmi_eval.engine.store import Step
from casmi_eval.engine.warm import SOCKET_VARIABLE
from casmi_eval.plan.config_files import whole_config
from casmi_eval.plan.plan import Plan
from casmi_eval.plan.preflight import check_inputs, check_outputs
from casmi_eval.plan.publish import Publications
from casmi_eval.plan.sizing import Sizing
from casmi_eval.plan.warming import warm_process_for
from casmi_eval.support.atomic import remove
from casmi_eval.support.steps import Declaration, Stage

_LOCK_FILE = ".casmi-eval.lock"
_REPORT = {"Report": "report.html"}
_FILES_TO_OPEN = {"Submission": "submission.csv", "Annotations": "annotations.csv", **_REPORT}
_STAGES = {
    "prepare": "Reading and indexing the inputs",
    "fit": "Learning from the library",
    "predict": "Finding and scoring candidates",
}
# The search for analogs can start before the inputs are all read.
_STAGE_BY_RULE = {"search": "", "annotate": "Writing the results"}


class Dag:
    def __init__(
        self, config: Mapping[str, Any], config_files: Sequence[object], timeless: Callable[[str], str] = str
    ) -> None:
        keys = {"k" if key == "_k" else key: value for key, value in config.items()}  # See cli/run.py.
        self.plan = Plan(whole_config(keys, config_files))
        self.publications = Publications(self.plan)
        self.rules = Rules(self.plan.store, timeless)
        self.sizing = Sizing(self.plan.prepared)
        self.targets = [path for publication in self.publications.by_default for path in publication.outputs]
        self._error_folder = self.plan.store.folder / ".casmi-eval-errors"
        self._until_the_end = ExitStack()
        self._marked_before: dict[Path, int] = {}

    def declared_in(self, stage: Stage) -> list[Declaration]:
        return [step for step in self.plan.store.declarations.values() if step.stage == stage]

    @cached_property
    def _summaries(self) -> dict[str, str]:
        summaries = {rule: step.summary for rule, step in self.plan.store.declarations.items()}
        return summaries | {rule: each.summary for rule, each in self.publications.by_rule.items()}

    def describe(self, rule: str) -> str:
        return self._summaries.get(rule, "")

    def stage_of(self, rule: str) -> str:
        """In plain words. Empty for a rule that serves several stages, as finding the answers does."""
        step = self.plan.store.declarations.get(rule)
        return _STAGE_BY_RULE.get(rule, _STAGES.get(step.stage, "") if step else "")

    def command(self, defer_errors: bool) -> str:
        return shell_command(self._error_folder if defer_errors else None)

    def prepare(self, lock: bool) -> None:
        """Check the inputs, wait for other runs in the same folders, and forget what is no longer whole."""
        check_outputs(self.plan)
        check_inputs(self.plan)
        if lock:
            # In one order, so that two runs never wait for each other.
            for folder in sorted({self.plan.outdir.resolve(), self.plan.store.folder.resolve()}):
                self._until_the_end.enter_context(locked(folder / _LOCK_FILE, folder))
            remove(self._error_folder)
            self._error_folder.mkdir()
            self.plan.store.input_hashes.save()
        for step in self.plan.store.steps.values():
            if step.manifest.exists() and (file := damaged_file(step.folder)):
                print(f"{file} is missing or cut short. It will be made again when it is needed.", file=sys.stderr)
                remove(step.manifest)
        for publication in self.publications.by_rule.values():
            if not is_complete(publication.marker):
                remove(publication.marker)
        self._marked_before = self._marked()

    def start_warm_process(self) -> None:
        lasts = [step for method in self.plan.methods.values() for step in (method.result, method.model)]
        steps = [step for last in lasts if isinstance(last, Step) for step in last.lineage()]
        if process := warm_process_for(step.declaration for step in steps if not step.manifest.exists()):
            self._until_the_end.callback(process.close)
            atexit.register(self.close)  # Snakemake calls no handler if it runs no job.

    def forgo_warm_process(self) -> None:
        """A cluster's jobs inherit the environment, but cannot reach a process on this machine."""
        os.environ.pop(SOCKET_VARIABLE, None)

    def close(self) -> None:
        self._until_the_end.close()

    def _marked(self) -> dict[Path, int]:
        published = [*self.publications.results.values(), *self.publications.folders.values()]
        return {each.marker: each.marker.stat().st_mtime_ns for each in published if each.marker.exists()}

    def is_up_to_date(self) -> bool:
        """Whether all that a run publishes by default is there. `prepare` forgets what is not whole."""
        return all(Path(target).exists() for target in self.targets)

    def reports(self, names: Mapping[str, str] = _REPORT) -> str:
        folders = [result.marker.parent for result in self.publications.results.values() if result.marker.exists()]
        files = [(label, folder / name) for folder in folders for label, name in names.items()]
        return "\n".join(f"{label}: {path}" for label, path in files if path.exists())

    def summary(self) -> str:
        """What this run published."""
        fresh = [marker for marker, time_ns in self._marked().items() if self._marked_before.get(marker) != time_ns]
        return "\n" + "\n\n".join(filter(None, [*map(message_of, fresh), self.reports(_FILES_TO_OPEN)]))

    def errors(self, failed_rules: Sequence[str], logs: Sequence[str]) -> str:
        """The messages of this run's failed jobs, each once."""
        messages = dict.fromkeys(path.read_text(encoding="utf-8") for path in sorted(self._error_folder.glob("*.txt")))
        return "\n" + (
            "".join(messages).rstrip()
            or f"error: {', '.join(dict.fromkeys(failed_rules)) or 'the run'} was stopped, by a signal or for lack of "
            f"memory, time or disk space. Run again; finished steps are kept. Details: {', '.join(logs)}"
        )
