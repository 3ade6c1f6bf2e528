"""The example through snakemake-executor-plugin-slurm, on the SLURM of scripts/start-slurm.sh and no other."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from casmi_eval.engine.local import make

TEST_CONFIG = Path("/var/tmp/casmi-eval-slurm/slurm.conf")
ENVIRONMENT = os.environ | {"SLURM_CONF": str(TEST_CONFIG)}


def slurm_is_up():
    ours = TEST_CONFIG.exists() and Path("/etc/slurm/slurm.conf").resolve() == TEST_CONFIG
    return ours and "UP" in subprocess.run(["scontrol", "ping"], env=ENVIRONMENT, capture_output=True, text=True).stdout


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("snakemake_executor_plugin_slurm"), reason="needs the slurm extra")
@pytest.mark.skipif(not slurm_is_up(), reason="needs scripts/start-slurm.sh")
def test_two_shards_on_slurm_submit_what_one_does_here(tmp_path, example_config, method_of):
    wide = {"wide_structures": "example:structures.csv.gz"}  # so that its rules' groups are tried too
    (tmp_path / "casmi-eval.yaml").write_text(json.dumps(example_config | wide | {"work_dir": None, "shards": 2}))
    options = "--cores 1 --resources mem_mb=6000 --slurm-init-seconds-before-status-checks 1"
    command = [sys.executable, "-m", "casmi_eval", "run", "--workflow-profile", "slurm", *options.split()]
    run = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, timeout=1200)

    assert run.returncode == 0, run.stderr
    assert "Report: results/default/report.html" in run.stdout
    local = make(method_of(**wide).ranking) / "submission.csv"
    assert (tmp_path / "results/default/submission.csv").read_bytes() == local.read_bytes()
    jobs = re.findall(r"SLURM jobid (\d+)", run.stderr)
    steps = list(tmp_path.glob("results/_work/*/*/manifest.json"))
    assert 0 < len(jobs) < len(steps) / 2, "groups should spare most of the submissions"
