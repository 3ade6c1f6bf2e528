"""A user's folder, with a store that is warmed in this process so that Snakemake runs only the steps under test."""

import json
import shutil
import subprocess
import sys

import pytest

from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.local import make
from casmi_eval.plan.running.dag import Dag


class Project:
    def __init__(self, folder, config):
        self.folder, self.config = folder, config
        self.results = folder / config["outdir"] / "default"
        self.save()

    def save(self, **changes):
        (self.folder / "casmi-eval.yaml").write_text(json.dumps(self.config | changes))

    def dag(self, **changes):
        return Dag(self.config | changes, ["casmi-eval.yaml"])

    def warm(self, **changes):
        """Make every step of the default targets, but publish none."""
        dag = self.dag(**changes)
        for method in dag.plan.methods.values():
            make(method.result)
            make(method.model)
        return dag

    def publish(self, **changes):
        dag = self.warm(**changes)
        dag.make_way()
        for (name, _), publication in dag.publications.all.items():
            if name in dag.plan.methods:
                run_job(publication.job, 1)
        return dag

    def start(self, *options, program=("casmi_eval", "run"), cwd=None, **popen):
        command = [sys.executable, "-m", *program, *options]
        popen = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | popen
        return subprocess.Popen(command, cwd=cwd or self.folder, **popen)

    def run(self, *options, fails=False, **start):
        """All that the user sees, in order."""
        with self.start(*options, **start) as process:
            try:
                output = process.communicate(timeout=600)[0]
            finally:
                process.kill()
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output
        return output

    def contents(self):
        """Every file of the user's folder with its time, but for Snakemake's own."""
        paths = (path for path in self.folder.rglob("*") if ".snakemake" not in path.parts and path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}

    def submission(self):
        return (self.results / "submission.csv").read_bytes()


@pytest.fixture
def project(tmp_path, monkeypatch, example_config, method_of, work_dir):
    folder = tmp_path / 'my "lab\'s" $HOME'
    store = "it's a $STORE; `true`"
    method = method_of()
    steps = {step.folder: step for last in (method.result, method.model) for step in last.lineage()}
    for step in steps.values():  # In order, so that no copy is older than those before it.
        target = folder / store / make(step).relative_to(work_dir)
        shutil.copytree(step.folder, target, copy_function=shutil.copyfile)
    monkeypatch.chdir(folder)
    return Project(folder, example_config | {"work_dir": store, "outdir": 'out "$1" dir'})


@pytest.fixture
def clean_submission(method_of):
    return (make(method_of().ranking) / "submission.csv").read_bytes()
