"""Each test runs a program of its own, so that one that hangs can be ended."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from casmi_eval.engine.local import make

PATIENCE_S = 400

RANKING_IN_A_CHILD = """
import json, os, pathlib
import lightgbm, numpy as np
from casmi_eval.ranking.ranker import RANKER_FILE, Ranker

features = np.random.default_rng(0).random((500, 3), np.float32)
# The user's own model starts OpenMP's threads, which a child lacks.
own = lightgbm.train({"num_threads": 2, "verbose": -1}, lightgbm.Dataset(features, features[:, 0]), 5)
rankers = {"class2": [{"left_out": 0, "model": own.model_to_string()}]}
pathlib.Path(RANKER_FILE).write_text(json.dumps({"evidence": [], "rankers": rankers, "warnings": []}))
parents, no_folds = Ranker(pathlib.Path()), np.full(len(features), np.nan)
expected = parents._mean("class2", features, no_folds, threads=2)
if not os.fork():
    found = [each._mean("class2", features, no_folds, threads=2) for each in (Ranker(pathlib.Path()), parents)]
    os._exit(0 if (found == expected).all() else 1)
assert os.wait()[1] == 0
"""


def run_python(*arguments, folder, patience_s=PATIENCE_S):
    command, environment = [sys.executable, *map(str, arguments)], os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True) as program:
        try:
            assert program.wait(patience_s) == 0
        except subprocess.TimeoutExpired:
            os.killpg(program.pid, signal.SIGKILL)
            pytest.fail("The program hangs.")


def run_forking_program(model, example, folder, *work_dir):
    files = [example / name for name in ("train.parquet", "structures.csv.gz", "test.parquet")]
    run_python(Path(__file__).with_name("forking_program.py"), model, *files, *work_dir, folder=folder)


def test_a_child_loads_and_applies_rankers_after_its_parent_has(tmp_path):
    run_python("-c", RANKING_IN_A_CHILD, folder=tmp_path, patience_s=60)


@pytest.mark.slow
def test_children_rank_as_their_parent_and_leave_it_its_files(method_of, example, tmp_path):
    run_forking_program(make(method_of().model), example, tmp_path)


@pytest.mark.slow
def test_so_do_they_with_a_learned_model(method_of, learned, example, work_dir, tmp_path):
    run_forking_program(make(method_of(**learned).model), example, tmp_path, work_dir)
