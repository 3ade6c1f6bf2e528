"""How tests/data/stored/version2/ was written. Never write it anew.

Run with the Python of release 0f01df9, in an empty folder. Only the models' sizes are changed, and only for training.
"""

import argparse
import importlib
import inspect
import json
import re
import shutil
import tarfile
from pathlib import Path

import pandas as pd
from casmi_eval.evidence.ion_network import learning
from casmi_eval.evidence.kernels import network
from casmi_eval.plan.dag import Dag
from casmi_eval.validation import ranker_training

import casmi_eval
from casmi_eval.bundle import write
from casmi_eval.cli.main import COMMANDS, main
from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.local import make
from casmi_eval.evidence import cleavage, fingerprint
from casmi_eval.locations import WORKFLOW_ROOT
from casmi_eval.plan.config import Config, load_config
from casmi_eval.plan.plan import Plan

network.HIDDEN = 16
fingerprint._BITS = 128
fingerprint._MAX_FEATURES = 400
cleavage.Cleavage.max_examples = 4
learning._ATOM_SPREAD = 0  # Rows that training never meets then stay zero, and pack well.
ranker_training._ROUNDS = 40
write.write_wheels = lambda *_: {}

example = make(Plan(load_config({"library": "example:train.parquet"})).prepared.step("example"))
library = pd.read_parquet(example / "train.parquet")
library.groupby(["normalized_smiles", "ingest_lib"]).head(1).to_parquet("train.parquet", index=False)
for name in ("structures.csv.gz", "test.parquet", "solution.csv"):
    shutil.copyfile(example / name, name)
CONFIG = {
    "library": "train.parquet",
    "structures": "structures.csv.gz",
    "queries": "test.parquet",
    "solution": "solution.csv",
    "panel": {"size": 30, "fit_size": 250},
}

for threshold in (None, 0.6):  # Two versions
    dag = Dag(CONFIG | {"threshold": threshold}, ["config"])
    make(dag.plan.methods["default"].result)
    make(dag.plan.methods["default"].model)
    for publication in dag.publications.by_default:
        run_job(publication.job, 1)
write.write_bundle(dag.plan.config, method=None, python="3.12", out=Path("bundle"))
result = Path("results/default")
main(["export", str(result), "exported.csv"])


def anonymous(member):
    if member.name in ("result/model", "bundle/model"):  # Both are the third archive's.
        return None
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


ARCHIVES = {
    "result": {"result": result, **{name: name for name in ("test.parquet", "solution.csv", "exported.csv")}},
    "bundle": {"bundle": "bundle"},
    "model": {"model": "bundle/model"},
}
for stem, members in ARCHIVES.items():
    with tarfile.open(f"learned_{stem}.tar.xz", "w:xz", preset=9) as archive:
        for name, path in members.items():
            archive.add(path, name, filter=anonymous)

MANUAL = "".join(path.read_text() for path in [WORKFLOW_ROOT / "README.md", *WORKFLOW_ROOT.glob("docs/*.md")])


def shown(names):
    return [name for name in names if re.search(rf"(?<![\w-]){name}(?![\w-])", MANUAL)]


def flags(command):
    parser = argparse.ArgumentParser()
    importlib.import_module(f"casmi_eval.cli.{command.replace('-', '_')}").add_arguments(parser)
    return shown(name for action in parser._actions for name in action.option_strings)


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, None if each.default is each.empty else repr(each.default)] for each in found]


schema = Config.model_json_schema()
surface = {
    "functions": {name: parameters(getattr(casmi_eval, name)) for name in casmi_eval.__all__ if name != "InputError"},
    "commands": {command: flags(command) for command in COMMANDS},
    "config": {name: shown(model["properties"]) for name, model in {"Config": schema, **schema["$defs"]}.items()},
}
Path("surface.json").write_text(json.dumps(surface, indent=1) + "\n")
