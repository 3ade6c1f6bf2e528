"""A plan in Snakemake's terms: the files, job and resources of each rule. It does not import Snakemake."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casmi_eval.atomic import remove
from casmi_eval.errors import InputError
from casmi_eval.pipeline.config_files import whole_config
from casmi_eval.pipeline.locks import locked
from casmi_eval.pipeline.plan import Plan
from casmi_eval.pipeline.preflight import check_inputs, check_outputs, input_paths
from casmi_eval.pipeline.publish import SUBMITTED, is_complete, message_of
from casmi_eval.pipeline.steps import MANIFEST, Step, damaged_file, files_under, path_of

_SMALL_INPUT_MB = 2
_LOCK_FILE = ".casmi-eval.lock"


@dataclass(frozen=True)
class Publication:
    inputs: list[str]
    outputs: list[str]
    job: str

    @property
    def marker(self) -> Path:
        return Path(self.outputs[0])


def _publication(
    function: str, folder: Path, kind: str, names: Sequence[str], after: Sequence[str] = (), **arguments: Any
) -> Publication:
    """The marker, named after the steps, is the first output. It makes Snakemake publish exactly when they change."""
    steps = {name: source for name, source in arguments.items() if isinstance(source, Step)}
    marker = folder / "-".join([f".{kind}", *(step.folder.name for step in steps.values())])
    arguments |= {name: path_of(step) for name, step in steps.items()} | {"marker": marker}
    return Publication(
        [*(str(step.manifest) for step in steps.values()), *after],
        [str(marker), *(str(folder / name) for name in names)],
        json.dumps({"function": f"pipeline.publish:{function}", "arguments": arguments}, default=str),
    )


class Dag:
    def __init__(
        self, config: Mapping[str, Any], config_files: Sequence[object], timeless: Callable[[str], str] = str
    ) -> None:
        """`timeless` marks an input file whose time Snakemake should ignore: a step's name already holds it."""
        self._timeless = timeless
        keys = {"k" if key == "_k" else key: value for key, value in config.items()}  # See cli/run.py.
        self.plan = plan = Plan(whole_config(keys, config_files))
        self.submissions, self.results = {}, {}
        answered = ("molecules.csv", "metrics.json") if plan.solution or not plan.queries else ()
        for name, method in plan.methods.items():
            folder = plan.outdir / name
            self.submissions[name] = submission = _publication(
                "publish_submission", folder, "submitted", SUBMITTED, ranking=method.ranking
            )
            self.results[name] = _publication(
                "publish_result",
                folder,
                "published",
                ("report.html", *answered),
                after=[str(submission.marker)],
                result=method.result,
                model=method.model,
            )
        steps = {"diffs": plan.diff(), "panel": plan.exported_panel(), "search_comparison": plan.compared_searches()}
        inputs = input_paths(plan)
        self.folders = {
            name: _publication("publish_folder", plan.outdir / name, "published", (), source=step, inputs=inputs)
            for name, step in steps.items()
            if step
        }
        self._publications = [*self.submissions.values(), *self.results.values(), *self.folders.values()]
        optional = [self.folders["panel"], self.folders["search_comparison"]]
        self.targets = [path for shown in self._publications if shown not in optional for path in shown.outputs]
        self._input_mb = {
            role: sum(
                file.stat().st_size
                for path in getattr(plan, role)
                if isinstance(path, Path)
                for file in files_under(path)
            )
            / 1e6
            for role in ("library", "structures", "candidates")
        }
        self._error_folder = plan.store.folder / ".casmi-eval-errors"
        self._locks = ExitStack()
        self._marked_before: dict[Path, int] = {}

    def prepare(self, lock: bool) -> None:
        """Check the inputs, wait for other runs in the same folders, and forget what is no longer whole."""
        check_outputs(self.plan)
        check_inputs(self.plan)
        if lock:
            # In one order, so that two runs never wait for each other. They are held until this process ends.
            for folder in sorted({self.plan.outdir.resolve(), self.plan.store.folder.resolve()}):
                self._locks.enter_context(locked(folder / _LOCK_FILE, folder))
            remove(self._error_folder)
            self._error_folder.mkdir()
        for step in self.plan.store.steps.values():
            if step.manifest.exists() and (file := damaged_file(step.folder)):
                print(f"{file} is missing or cut short. It will be made again when it is needed.", file=sys.stderr)
                remove(step.manifest)
        for publication in self._publications:
            if not is_complete(publication.marker):
                remove(publication.marker)
        self._marked_before = self._marked()

    def _marked(self) -> dict[Path, int]:
        markers = [publication.marker for publication in (*self.results.values(), *self.folders.values())]
        return {marker: marker.stat().st_mtime_ns for marker in markers if marker.exists()}

    def reports(self) -> str:
        folders = [result.marker.parent for result in self.results.values() if result.marker.exists()]
        return "\n".join(f"Report: {folder / 'report.html'}" for folder in folders)

    def summary(self) -> str:
        """What this run published."""
        fresh = [marker for marker, time_ns in self._marked().items() if self._marked_before.get(marker) != time_ns]
        return "\n" + "\n\n".join(filter(None, [*map(message_of, fresh), self.reports()]))

    def errors(self, failed_rules: Sequence[str], logs: Sequence[str]) -> str:
        """The messages of this run's failed jobs, each once."""
        messages = dict.fromkeys(path.read_text(encoding="utf-8") for path in sorted(self._error_folder.glob("*.txt")))
        return "\n" + (
            "".join(messages).rstrip()
            or f"error: {', '.join(dict.fromkeys(failed_rules)) or 'the run'} was stopped, by a signal or for lack of "
            f"memory, time or disk space. Run again; finished steps are kept. Details: {', '.join(logs)}"
        )

    def command(self, defer_errors: bool) -> str:
        """With `exec`, a job sees Snakemake die. With many shards, a job is too long for an argument."""
        python, errors = (
            shlex.quote(str(path)).replace("{", "{{").replace("}", "}}")
            for path in (sys.executable, self._error_folder)
        )
        return f"exec {python} -m casmi_eval.pipeline.runner {{threads}} {errors * defer_errors} <<< {{params.job:q}}"

    def _step(self, rule: str, wildcards: Any) -> Step:
        folder = self.plan.store.folder / rule / wildcards.key
        if folder not in self.plan.store.steps:  # A cluster job plans anew.
            raise InputError(f"{folder} is not in the plan: the config, an input or the code has changed. Run again.")
        return self.plan.store.steps[folder]

    def output(self, rule: str) -> str:
        return str(self.plan.store.folder / rule / "{key,[0-9a-f]+-[0-9a-f]+}" / MANIFEST)

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        def paths(wildcards: Any) -> list[str]:
            step = self._step(rule, wildcards)
            manifests = dict.fromkeys(str(before.manifest) for before in step.before)
            # Snakemake fails a job whose input is dated in the future, as one unzipped from another time zone can be.
            files = dict.fromkeys(str(path) for path in step.files if path.stat().st_mtime <= time.time())
            return [*manifests, *map(self._timeless, files)]

        return paths

    def job(self, rule: str) -> Callable[[Any], str]:
        return lambda wildcards: self._step(rule, wildcards).job

    def threads(self, most: int) -> int:
        """On small inputs a job is mostly start-up, and more jobs at once are quicker."""
        downloads = any(step.rule == "download" for step in self.plan.store.steps.values())
        return most if downloads or sum(self._input_mb.values()) > _SMALL_INPUT_MB else 1

    def mem_mb(self, base: int, per_library_mb: float = 0.0) -> int:
        return int(base + per_library_mb * self._input_mb["library"])
