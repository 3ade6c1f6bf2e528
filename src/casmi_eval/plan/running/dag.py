"""A plan in Snakemake's terms: what the Snakefile needs of it. It does not import Snakemake."""

import atexit
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from casmi_eval.engine.jobs import Job, locked
from casmi_eval.engine.manifest import damaged_file
from casmi_eval.engine.publishing import EXPORTED, Publication
from casmi_eval.engine.rules import Rules, WrittenRule, shell_command
from casmi_eval.engine.store import Step
from casmi_eval.engine.terminal import RuleText, full_disk_message
from casmi_eval.engine.warm import SOCKET_VARIABLE
from casmi_eval.plan.config_files import whole_config
from casmi_eval.plan.plan import Plan
from casmi_eval.plan.preflight import check_inputs, check_outputs
from casmi_eval.plan.running.publish import DIFFS, EVALUATED, FITTED, SUBMITTED, Publications
from casmi_eval.plan.running.resources import Sizing, warm_process_for
from casmi_eval.plan.sealed import CONFIRM_KEY, methods_to_confirm, sealed_steps
from casmi_eval.results import layout
from casmi_eval.support.atomic import remove
from casmi_eval.support.errors import InputError

_LOCK_FILE = ".casmi-eval.lock"
_CONFIRM = "casmi_eval.history.confirming:confirm"  # By name, since planning imports no numeric library.
_REPORT = {"Report": layout.REPORT}
_FILES_TO_OPEN = {"Submission": layout.SUBMISSION, "Annotations": layout.ANNOTATIONS, **_REPORT}
# By the file in workflow/rules/.
_HEADINGS = {
    "prepare": "Reading and indexing the inputs",
    "fit": "Learning from the library",
    "predict": "Finding and scoring candidates",
}
# The search for analogs can start before the inputs are all read.
_HEADING_BY_RULE = {"search": "", "annotate": "Writing the results"}
_PREPARING_RULES = ("index", "folds", "database", "priors", "read_queries", "filter_queries", "group_features")


def rule_texts(rules: Iterable[Any]) -> dict[str, RuleText]:
    """By name, of Snakemake's rules."""
    texts = {}
    for rule in rules:
        heading = _HEADING_BY_RULE.get(rule.name, _HEADINGS.get(Path(str(rule.snakefile)).stem, ""))
        texts[rule.name] = RuleText((rule.docstring or "").partition("\n")[0], heading)
    return texts


class Dag:
    def __init__(
        self, config: Mapping[str, Any], config_files: Sequence[object], timeless: Callable[[str], str] = str
    ) -> None:
        keys = {"k" if key == "_k" else key: value for key, value in config.items()}  # See cli/run.py.
        to_confirm = keys.pop(CONFIRM_KEY, [])
        self.plan = Plan(whole_config(keys, config_files))
        names = methods_to_confirm(self.plan.config, to_confirm)
        self._sealed = {name: sealed_steps(self.plan.methods[name]) for name in names}
        self.publications = Publications(self.plan)
        self.rules = Rules(self.plan.store, timeless)
        self.sizing = Sizing(self.plan.prepared)
        self._timeless = timeless
        self._error_folder = self.plan.store.folder / ".casmi-eval-errors"
        self._until_the_end = ExitStack()
        atexit.register(self._until_the_end.close)  # Snakemake calls no handler if it runs no job.
        self._marked_before: dict[Path, int] = {}

    def check_rules(self, rules: Mapping[str, Any]) -> None:
        """`rules` are Snakemake's, by the names that they are written under."""
        written = {}
        for name, rule in rules.items():
            outputs = list(map(str, rule.ruleinfo.output.paths)) if rule.ruleinfo.output else []
            if name != "step" and any("{step," in output for output in outputs):
                inputs = rule.ruleinfo.input
                unnamed = {str(path): path for path in inputs.paths} if inputs else {}
                written[name] = WrittenRule(unnamed | (inputs.kwpaths if inputs else {}), outputs, rule.docstring)
        self.rules.check(written)

    def command(self, defer_errors: bool) -> str:
        return shell_command(self._error_folder if defer_errors else None)

    def _needed_steps(self) -> list[Step]:
        lasts = [step for method in self.plan.methods.values() for step in (method.result, method.model)]
        seen: set[Path] = set()
        return [step for last in lasts if isinstance(last, Step) for step in last.lineage(seen)]

    def prepared(self) -> list[str]:
        """The targets of the first stage."""
        return [str(step.manifest) for step in self._needed_steps() if step.rule in _PREPARING_RULES]

    def compared(self) -> list[str]:
        """The diffs' marker, if there are several methods."""
        diffs = self.publications.all.get((DIFFS, EXPORTED))
        return [str(diffs.marker)] if diffs else []

    def to_confirm(self) -> list[str]:
        """The inputs of a look at the sealed keys. A look names versions, so the methods' results come first."""
        if not self._sealed:
            raise InputError("name the methods to confirm, as in `casmi-eval confirm METHOD [METHOD ...]`.")
        steps = [step for own in self._sealed.values() for step in (*own.fits, *own.audits)]
        results = [self.publications.all[name, EVALUATED].marker for name in self._sealed]
        return list(dict.fromkeys(map(str, [*(step.manifest for step in steps), *results])))

    @cached_property
    def _confirmation(self) -> Path:
        """What a look found. It is printed at the end, and no file in `outdir` keeps it."""
        return Path(self._until_the_end.enter_context(NamedTemporaryFile(prefix="casmi-eval-confirmation-")).name)

    def confirming_job(self) -> Job:
        methods = {
            name: {"fits": [step.folder for step in own.fits], "audits": [step.folder for step in own.audits]}
            for name, own in self._sealed.items()
        }
        arguments = {"folder": self.plan.outdir, "methods": methods, "message_file": self._confirmation}
        return Job(_CONFIRM, arguments)

    @cached_property
    def _newest_file(self) -> str:
        """Snakemake judges by times, so this input has it publish anew, with no change to `outdir` in a dry run."""
        return self._until_the_end.enter_context(NamedTemporaryFile(prefix="casmi-eval-published-is-out-of-date-")).name

    def source_of(self, folder: str, kind: str) -> list[str]:
        """The inputs of a publication."""
        publication = self.publications.all[folder, kind]
        paths = self.rules.paths([publication.source] if publication.source else [])
        return paths if publication.is_current() else [*paths, self._newest_file]

    def marker_behind(self, nested_file: str) -> str:
        publication, _ = self.publications.holding(nested_file)
        marker = str(publication.marker)
        return self._timeless(marker) if publication.is_current() else marker

    def check(self) -> None:
        """Stop on bad input, and name what is damaged. Nothing is written."""
        check_outputs(self.plan)
        check_inputs(self.plan)
        for file in self._damaged().values():
            print(f"{file} is missing or cut short. It will be made again when it is needed.", file=sys.stderr)

    def _damaged(self) -> dict[Step, Path]:
        finished = [step for step in self.plan.store.steps.values() if step.manifest.exists()]
        return {step: file for step in finished if (file := damaged_file(step.folder))}

    def lock(self) -> None:
        """Wait for other runs in the same folders."""
        # In one order, so that two runs never wait for each other.
        for folder in sorted({self.plan.outdir.resolve(), self.plan.store.folder.resolve()}):
            self._until_the_end.enter_context(locked(folder / _LOCK_FILE, folder))
        remove(self._error_folder)
        self._error_folder.mkdir()
        self.plan.store.input_hashes.save()

    def make_way(self) -> None:
        """Forget damaged steps, and save what the user changed before Snakemake removes a job's outputs."""
        for step in self._damaged():
            remove(step.manifest)
        for publication in self.publications.all.values():
            publication.files.keep_users_copies({*publication.files.hashes(), *self.publications.outputs(publication)})
        self._marked_before = self._marked()

    def start_warm_process(self) -> None:
        if process := warm_process_for(step.declaration for step in self._needed_steps() if not step.manifest.exists()):
            self._until_the_end.callback(process.close)

    def forgo_warm_process(self) -> None:
        """A cluster's jobs inherit the environment, but cannot reach a process on this machine."""
        os.environ.pop(SOCKET_VARIABLE, None)

    def close(self) -> None:
        self._until_the_end.close()

    def _marked(self) -> dict[Path, int]:
        markers = (publication.marker for publication in self.publications.all.values())
        return {marker: marker.stat().st_mtime_ns for marker in markers if marker.exists()}

    def reports(self, names: Mapping[str, str] = _REPORT) -> str:
        """The files to open, but none that another config left."""
        lines = []
        for method in self.plan.methods:
            for label, name in names.items():
                publication = self.publications.all[method, SUBMITTED if name in layout.SUBMITTED else EVALUATED]
                if publication.is_current() and (path := publication.files.folder / name).exists():
                    lines.append(f"{label}: {path}")
        return "\n".join(lines)

    def summary(self) -> str:
        """What this run published."""
        fresh = {marker for marker, time_ns in self._marked().items() if self._marked_before.get(marker) != time_ns}
        published = [each for each in self.publications.all.values() if each.marker in fresh]
        messages = [each.message() for each in published if not self._is_in_a_result(each)]
        confirmation = self._confirmation.read_text(encoding="utf-8") if self._sealed else ""
        return "\n" + "\n\n".join(filter(None, [*messages, self.reports(_FILES_TO_OPEN), confirmation]))

    def _is_in_a_result(self, publication: Publication) -> bool:
        """A model is named only when it is all that was asked for."""
        folder = publication.files.folder.name
        return publication.files.kind == FITTED and self.publications.all[folder, EVALUATED].is_current()

    def errors(self, failed_rules: Sequence[str], logs: Sequence[str]) -> str:
        """The messages of this run's failed jobs, each once."""
        messages = dict.fromkeys(path.read_text(encoding="utf-8") for path in sorted(self._error_folder.glob("*.txt")))
        if messages:
            return "\n" + "".join(messages).rstrip()
        if full_disk := full_disk_message():
            return f"\nerror: {full_disk}"
        stopped = ", ".join(dict.fromkeys(failed_rules)) or "the run"
        return (
            f"\nerror: {stopped} was stopped, by a signal or for lack of memory, time or disk space. "
            f"Run again; finished steps are kept. Details: {', '.join(logs)}"
        )
