"""A plan in Snakemake's terms: the files, job and resources of each rule. It does not import Snakemake."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from casmi_eval.atomic import remove
from casmi_eval.pipeline.config import load_config, merged
from casmi_eval.pipeline.locations import WORKFLOW_ROOT
from casmi_eval.pipeline.plan import Plan
from casmi_eval.pipeline.preflight import check_inputs
from casmi_eval.pipeline.publish import SUBMITTED
from casmi_eval.pipeline.runner import ERROR_FILE
from casmi_eval.pipeline.steps import MANIFEST, Step, damaged_file, files_under, path_of

COMMAND = f"{shlex.quote(sys.executable)} -m casmi_eval.pipeline.runner {{params.job:q}} {{threads}}"
_SMALL_INPUT_MB = 2


@dataclass(frozen=True)
class Publication:
    inputs: list[str]
    outputs: list[str]
    job: str


def _job(function: str, **arguments: object) -> str:
    return json.dumps({"function": f"pipeline.publish:{function}", "arguments": arguments}, default=str)


def _publication(function: str, folder: Path, kind: str, names: Sequence[str], **sources: Any) -> Publication:
    """The marker, named after the steps, is the first output. It makes Snakemake publish exactly when they change."""
    steps = [source for source in sources.values() if isinstance(source, Step)]
    marker = folder / "-".join([f".{kind}", *(step.folder.name for step in steps)])
    job = _job(function, marker=marker, **{name: source and path_of(source) for name, source in sources.items()})
    return Publication(
        [str(step.manifest) for step in steps], [str(marker), *(str(folder / name) for name in names)], job
    )


class Dag:
    def __init__(self, config: Mapping[str, Any], config_files: Sequence[object], check: bool = True) -> None:
        """With neither a config file nor a library, `config` only adjusts the example."""
        if not config_files and "library" not in config:
            example = yaml.safe_load((WORKFLOW_ROOT / "config" / "config.yaml").read_text(encoding="utf-8"))
            config = merged(example, config) | {key: config[key] for key in ("methods",) if key in config}
        self.plan = plan = Plan(load_config(config, ", ".join(map(str, config_files)) or "config"))
        self.submissions, self.results = {}, {}
        for name, method in plan.methods.items():
            folder = plan.outdir / name
            answered = ("molecules.csv", "metrics.json") if plan.solution or not plan.queries else ()
            self.submissions[name] = _publication(
                "publish_submission", folder, "submitted", SUBMITTED, ranking=method.ranking
            )
            self.results[name] = _publication(
                "publish_result",
                folder,
                "published",
                ("report.html", *answered),
                result=method.result,
                model=method.model,
            )
        diff = plan.diff()
        self.folders = {
            name: _publication("publish_folder", plan.outdir / name, "published", (), source=step)
            for name, step in (
                ("diffs", diff),
                ("panel", plan.exported_panel()),
                ("search_comparison", plan.compared_searches()),
            )
            if step
        }
        shown = [*self.submissions.values(), *self.results.values(), *([self.folders["diffs"]] if diff else [])]
        self.targets = [path for publication in shown for path in publication.outputs]
        self._started_s = time.time()
        sizes = {
            role: [source for source in getattr(plan, role) if isinstance(source, Path)]
            for role in ("library", "structures", "candidates")
        }
        self._input_mb = {
            role: sum(file.stat().st_size for path in paths for file in files_under(path)) / 1e6
            for role, paths in sizes.items()
        }
        if check:
            self._forget_damaged_steps()
            check_inputs(plan)

    def summary(self) -> str:
        """What this run published."""
        markers = [Path(publication.outputs[0]) for publication in (*self.results.values(), *self.folders.values())]
        fresh = [marker for marker in markers if marker.exists() and marker.stat().st_mtime >= self._started_s - 1]
        reports = [f"Report: {marker.parent / 'report.html'}" for marker in fresh if marker.parent.name in self.results]
        return (
            "\n" + "\n\n".join([*(marker.read_text(encoding="utf-8") for marker in fresh), "\n".join(reports)]) + "\n"
        )

    def errors(self) -> str:
        """The messages of this run's failed jobs, which Snakemake's own have scrolled away."""
        files = [
            path
            for path in self.plan.store.folder.glob(f"*/{ERROR_FILE}")
            if path.stat().st_mtime >= self._started_s - 1
        ]
        return "".join(dict.fromkeys(path.read_text(encoding="utf-8") for path in files))

    def _forget_damaged_steps(self) -> None:
        for step in self.plan.store.steps.values():
            if step.manifest.exists() and (file := damaged_file(step.folder)):
                print(f"{file} is missing or cut short. It will be made again when it is needed.", file=sys.stderr)
                remove(step.manifest)

    def _step(self, rule: str, wildcards: Any) -> Step:
        return self.plan.store.steps[self.plan.store.folder / rule / wildcards.key]

    def output(self, rule: str) -> str:
        return str(self.plan.store.folder / rule / "{key,[0-9a-f]+-[0-9a-f]+}" / MANIFEST)

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        def paths(wildcards: Any) -> list[str]:
            step = self._step(rule, wildcards)
            return list(dict.fromkeys(map(str, [*(before.manifest for before in step.before), *step.files])))

        return paths

    def job(self, rule: str) -> Callable[[Any], str]:
        return lambda wildcards: self._step(rule, wildcards).job

    def threads(self, most: int) -> int:
        """On small inputs a job is mostly start-up, and more jobs at once are quicker."""
        downloads = any(step.rule == "download" for step in self.plan.store.steps.values())
        return most if downloads or sum(self._input_mb.values()) > _SMALL_INPUT_MB else 1

    def mem_mb(self, base: int, per_library_mb: float = 0.0) -> int:
        return int(base + per_library_mb * self._input_mb["library"])
