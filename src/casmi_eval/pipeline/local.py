"""Run steps in this process, without Snakemake: for notebooks and bundles."""

import json
from pathlib import Path

from casmi_eval.pipeline.runner import run_job
from casmi_eval.pipeline.steps import Step, damaged_file


def make(step: Step, threads: int = 1) -> Path:
    """The step's folder, after running it and whatever it needs that is not finished."""
    if damaged_file(step.folder):
        for before in step.before:
            make(before, threads)
        run_job(json.loads(step.job), threads)
    return step.folder
