"""Time and memory of a run against a large structure database, and how many of its rows are described.

python benchmarks/large_database.py PRACTICE_FOLDER MODEL OUTDIR [--rows 10000000] [--molecules 20]

MODEL is a model of the practice library. The rows are made up: practice structures with a side chain added.
"""

import argparse
from itertools import count, product
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
from timed_run import run_config

LINKS = ("C", "O", "N", "C(=O)")


def write_database(structures: Path, target: Path, n_rows: int) -> None:
    smiles = pd.read_csv(structures)["canonical_smiles"].dropna()
    with_methyl = smiles[smiles.str.match("C[CONc]")]
    chains = ("".join(links) for length in count() for links in product(LINKS, repeat=length))
    with target.open("w", encoding="utf-8") as file:
        file.write("id,smiles\n")
        for start, chain in zip(range(0, n_rows, len(with_methyl)), chains, strict=False):
            rows = enumerate(with_methyl.iloc[: n_rows - start], start)
            file.writelines(f"S{number},{chain}{text}\n" for number, text in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("practice", "model", "outdir"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--molecules", type=int, default=20)
    arguments = parser.parse_args()
    outdir, practice = arguments.outdir, arguments.practice
    outdir.mkdir(parents=True)
    write_database(practice / "structures.csv.gz", outdir / "structures.csv", arguments.rows)
    queries = pq.read_table(practice / "test.parquet")
    chosen = pc.unique(queries["molecule_id"])[: arguments.molecules]
    pq.write_table(queries.filter(pc.is_in(queries["molecule_id"], chosen)), outdir / "queries.parquet")
    config = {
        "library": practice / "train.parquet",
        "structures": outdir / "structures.csv",
        "queries": outdir / "queries.parquet",
        "model": arguments.model,
        "outdir": outdir / "results",
    }
    cost = run_config({key: str(path) for key, path in config.items()})
    (pool,) = outdir.glob("results/_work/pool/*/pool.parquet")
    candidates = pd.read_parquet(pool, columns=["descriptor"])["descriptor"]
    print(f"{len(chosen)} molecules, {len(candidates):,} candidates, {candidates.nunique():,} structures described")
    print(f"{arguments.rows:,} rows: {cost}\n{cost.by_rule()}")


if __name__ == "__main__":
    main()
