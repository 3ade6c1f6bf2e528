"""How tests/data/stored/version1/learned_*.tar.xz were written. Never write them anew.

Run with the Python of release 8929eec, in an empty folder. Only the models' sizes are changed, and only for training.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
from casmi_eval.pipeline.config import load_config
from casmi_eval.pipeline.dag import Dag
from casmi_eval.pipeline.local import make
from casmi_eval.pipeline.plan import Plan
from casmi_eval.pipeline.runner import run_job

from casmi_eval.bundle import wheels
from casmi_eval.bundle.write import write_bundle
from casmi_eval.ranking import cleavage, fingerprint, network, ranker

network.HIDDEN = 16
fingerprint._BITS = 128
fingerprint._MAX_FEATURES = 400
cleavage._MAX_EXAMPLES = 2
ranker._ROUNDS = 40
wheels.write_own_wheel = wheels.download_wheels = lambda *_: None
batches = cleavage.Sampler.batches
cleavage.Sampler.batches = lambda self, total, size, most: batches(self, total, min(size, 6 * total), most)

example = make(Plan(load_config({"library": "example:train.parquet"})).step("example"))
library = pd.read_parquet(example / "train.parquet")
library.groupby(["normalized_smiles", "ingest_lib"]).head(1).to_parquet("train.parquet", index=False)
for name in ("structures.csv.gz", "test.parquet", "solution.csv"):
    shutil.copyfile(example / name, name)
FILES = {
    "library": "train.parquet",
    "structures": "structures.csv.gz",
    "queries": "test.parquet",
    "solution": "solution.csv",
}
CONFIG = FILES | {"panel": {"size": 30, "fit_size": 250}}

for threshold in (None, 0.6):  # Two versions
    dag = Dag(CONFIG | {"threshold": threshold}, ["config"])
    make(dag.plan.methods["default"].result)
    make(dag.plan.methods["default"].model)
    for publication in (*dag.submissions.values(), *dag.results.values()):
        run_job(json.loads(publication.job), 1)
write_bundle(dag.plan.config, method=None, python="3.12", out=Path("bundle"))
result = Path("results/default")


def anonymous(member):
    if member.name in ("result/model", "bundle/model"):  # Both are the third archive's.
        return None
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


ARCHIVES = {
    "result": {"result": result, "test.parquet": "test.parquet", "solution.csv": "solution.csv"},
    "bundle": {"bundle": "bundle"},
    "model": {"model": "bundle/model"},
}
for stem, members in ARCHIVES.items():
    with tarfile.open(f"learned_{stem}.tar.xz", "w:xz", preset=9) as archive:
        for name, path in members.items():
            archive.add(path, name, filter=anonymous)
