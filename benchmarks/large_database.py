"""Time and memory of a run against a large structure database, and how many of its rows are described.

python benchmarks/large_database.py PRACTICE_FOLDER MODEL OUTDIR [--rows 10000000] [--molecules 20] [--wide]

MODEL is a model of the practice library. The rows are made up of pieces of practice structures, or are those of
--database, such as the CID-SMILES.gz that indexing.py leaves. With --wide they are `wide_structures`.
"""

import argparse
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
from made_up_structures import kekule_sample, real_smiles, write_made_up_database
from timed_run import run_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("practice", "model", "outdir"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--molecules", type=int, default=20)
    parser.add_argument("--database", type=Path)
    parser.add_argument("--wide", action="store_true")
    arguments = parser.parse_args()
    outdir, practice = arguments.outdir, arguments.practice
    outdir.mkdir(parents=True)
    preferred, large = practice / "structures.csv.gz", arguments.database or outdir / "CID-SMILES.gz"
    if not arguments.database:
        write_made_up_database(large, kekule_sample(real_smiles([preferred])), arguments.rows)
    queries = pq.read_table(practice / "test.parquet")
    chosen = pc.unique(queries["molecule_id"])[: arguments.molecules]
    pq.write_table(queries.filter(pc.is_in(queries["molecule_id"], chosen)), outdir / "queries.parquet")
    config = {
        "library": practice / "train.parquet",
        **({"structures": preferred, "wide_structures": large} if arguments.wide else {"structures": large}),
        "queries": outdir / "queries.parquet",
        "model": arguments.model,
        "outdir": outdir / "results",
    }
    cost = run_config({key: str(path) for key, path in config.items()})
    (pool,) = outdir.glob("results/_work/pool/*/pool.parquet")
    candidates = pd.read_parquet(pool, columns=["descriptor"])["descriptor"]
    print(f"{len(chosen)} molecules, {len(candidates):,} candidates, {candidates.nunique():,} structures described")
    print(f"{cost}\n{cost.by_rule()}")


if __name__ == "__main__":
    main()
