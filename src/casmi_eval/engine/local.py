"""Run steps in this process, without Snakemake: for notebooks and bundles."""

from pathlib import Path

from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.manifest import damaged_file
from casmi_eval.engine.store import Input, Part, Step, path_of
from casmi_eval.support.parallel import progress


def make(step: Step, threads: int = 1) -> Path:
    """The step's folder, after running it and whatever it needs that is not finished."""
    if damaged_file(step.folder):
        for before in step.before:
            make(before, threads)
        run_job(step.job, threads)
    return step.folder


def finished(source: Input, threads: int) -> Path:
    """Its path, after running whatever is not yet made."""
    last = source.step if isinstance(source, Part) else source
    if isinstance(last, Step):
        if not last.manifest.exists():  # Step by step, to show progress.
            for step in progress([step for step in last.lineage() if not step.manifest.exists()], "Preparing"):
                make(step, threads)
        make(last, threads)
    return path_of(source)
