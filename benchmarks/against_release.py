"""Time this checkout and release 0f01df9 in turn, on an otherwise idle machine.

python benchmarks/against_release.py FOLDER OUTDIR [PART ...] [--release CLONE] [--library FULL_SIZE.parquet]

FOLDER holds practice/. The release is installed in OUTDIR/release, unless a clone of it is given, which then runs with
this Python's libraries. Each side has its kernels compiled first, and a store of its own. `frozen`, `rerun` and
`predictor` need `cold` to have run.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from timed_run import Cost, run_config, timed

RELEASE, CHECKOUT = "0f01df9", Path(__file__).resolve().parents[1]
PARTS = ("example", "cold", "frozen", "rerun", "predictor", "test")
QUIET = ("--quiet", "all")


@dataclass(frozen=True)
class Side:
    name: str
    root: Path
    python: Path = Path(sys.executable)

    def run(self, part: Callable[["Side"], Cost]) -> Cost:
        """With this side's code first on the path, whichever is installed."""
        with patch.dict(os.environ, PYTHONPATH=str(self.root / "src")):
            return part(self)


def installed_release(folder: Path) -> Side:
    if not folder.exists():
        folder.mkdir(parents=True)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    subprocess.run(["make", "--silent", ".venv/.dev"], cwd=folder, check=True)
    return Side("old", folder, folder / ".venv/bin/python")


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


class Bench:
    def __init__(self, practice: Path, outdir: Path, full_size_library: Path | None) -> None:
        self.practice, self.outdir, self.full_size_library = practice, outdir, full_size_library

    def config(self, side: Side, store: str = "cold") -> dict:
        files = {"library": "train.parquet", "structures": "structures.csv.gz", "queries": "test.parquet"}
        config = {key: str(self.practice / name) for key, name in files.items()}
        return config | {"outdir": str(self.outdir / side.name / store)}

    def example(self, side: Side) -> Cost:
        command = [side.python, "-m", "casmi_eval", "run", *QUIET]
        return timed(command, emptied(self.outdir / side.name / "example"))

    def cold(self, side: Side) -> Cost:
        config = self.config(side) | {"solution": str(self.practice / "solution.csv")}
        emptied(Path(config["outdir"]))
        cost = run_config(config, *QUIET, python=side.python)
        print(f"{side.name}: MRR", json.loads(Path(config["outdir"], "default/metrics.json").read_text())["mrr"])
        return cost

    def frozen(self, side: Side) -> Cost:
        cold, folder = Path(self.config(side)["outdir"]), emptied(self.outdir / side.name / "frozen")
        # Under a name that no run has seen, so that no step on the queries is reused.
        new = shutil.copyfile(self.practice / "test.parquet", folder / f"{folder.stat().st_mtime_ns}.parquet")
        changes = {"queries": str(new), "model": str(cold / "default/model"), "work_dir": str(cold / "_work")}
        return run_config(self.config(side, "frozen") | changes, *QUIET, python=side.python)

    def rerun(self, side: Side) -> Cost:
        """A changed threshold, with a rerun that has nothing to do, a first prior and less evidence beside it."""
        config = self.config(side, "rerun") | {"solution": str(self.practice / "solution.csv"), "threshold": 0.5}
        config["work_dir"] = self.config(side)["outdir"] + "/_work"
        cost = run_config(config, *QUIET, python=side.python)
        print(f"{side.name}: nothing to do, {run_config(config, python=side.python).seconds:.1f} s")
        for change in ({"prior": "plant_species"}, {"evidence": ["library", "analog", "fragments", "cleavage"]}):
            print(f"{side.name}: {change}, {run_config(config | change, *QUIET, python=side.python)}")
        return cost

    def predictor(self, side: Side) -> Cost:
        folder = emptied(self.outdir / side.name / "predictor")
        molecules = pd.read_parquet(self.practice / "test.parquet").groupby("molecule_id")
        for number, (_, spectra) in enumerate(list(molecules)[:16]):
            spectra.to_parquet(folder / f"{number:02}.parquet")
        config = Path(self.config(side)["outdir"]) / "config.yaml"
        cost = timed([side.python, Path(__file__).with_name("one_molecule.py"), config, folder])
        return Cost(float((folder / "seconds.txt").read_text()), peak_gb=cost.peak_gb)

    def test(self, side: Side) -> Cost:
        """In processor time. The peers' kernels are compiled first."""
        pytest = [side.python, "-m", "pytest", "-q", "--tb=line"]
        timed([*pytest, "tests/measures/test_peers.py"], side.root)
        cost = timed([*pytest, "-n", "2", "--dist", "loadfile", "-m", "not slow"], side.root)
        return Cost(cost.processor_seconds, peak_gb=cost.peak_gb)

    def full_size(self, side: Side) -> Cost:
        config = self.config(side, "full_size") | {"library": str(self.full_size_library)}
        emptied(Path(config["outdir"]))
        cost = run_config(config, *QUIET, python=side.python)
        print(cost.by_rule())
        return cost


def cell_of(cost: Cost) -> str:
    on_all_cores = f" ({cost.processor_seconds:.3g} s of processor time)" if cost.processor_seconds else ""
    return f"{cost.seconds:.3g} s{on_all_cores}, {cost.peak_gb:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("outdir", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}, by default; or full_size")
    parser.add_argument("--release", type=Path, help=f"a clone of {RELEASE}")
    parser.add_argument("--library", type=Path, help="for full_size")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*PARTS, *(["full_size"] if arguments.library else [])}:
        parser.error(f"unknown part {unknown.pop()}; full_size needs --library")
    outdir = arguments.outdir.resolve()
    release = Side("old", arguments.release.resolve()) if arguments.release else installed_release(outdir / "release")
    checkout = Side("new", CHECKOUT)
    bench = Bench(arguments.folder.resolve() / "practice", outdir, arguments.library and arguments.library.resolve())
    for side in (release, checkout):
        if not (outdir / side.name / "example").exists():
            side.run(bench.example)  # It compiles the kernels.
    for part in arguments.parts or PARTS:
        old, new = (side.run(getattr(bench, part)) for side in (release, checkout))
        print(f"| {part} | {cell_of(old)} | {cell_of(new)} | {old.seconds / new.seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
