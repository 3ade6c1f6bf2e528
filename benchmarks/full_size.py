"""Time and memory of a cold run on a large library, and of new queries against its frozen model.

python benchmarks/full_size.py LIBRARY.parquet PRACTICE_FOLDER OUTDIR
"""

import argparse
import shutil
from pathlib import Path

import pyarrow.parquet as pq
from timed_run import run_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("library", "practice", "outdir"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    outdir, practice = arguments.outdir, arguments.practice
    config = {
        "library": str(arguments.library),
        "structures": str(practice / "structures.csv.gz"),
        "queries": str(practice / "test.parquet"),
        "work_dir": str(outdir / "_work"),
    }
    cost = run_config(config | {"outdir": str(outdir / "cold")})
    print(
        f"Cold, {pq.ParquetFile(arguments.library).metadata.num_rows:,} spectra: {cost}\n{cost.by_rule()}", flush=True
    )
    # Under another name, so that no step on the queries is reused.
    new = {
        "queries": str(shutil.copyfile(config["queries"], outdir / "new.parquet")),
        "model": str(outdir / "cold/default/model"),
    }
    cost = run_config(config | new | {"outdir": str(outdir / "frozen")})
    print(f"New queries, frozen model: {cost}\n{cost.by_rule()}")


if __name__ == "__main__":
    main()
