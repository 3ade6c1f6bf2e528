"""Time `casmi-eval compare` on made-up runs, with every output and without MCES.

python benchmarks/compare.py {folders,submissions} [--runs 10] [--molecules 20000] [--threads 1] [--structures F]

Each run orders 25 of a molecule's 40 candidates: made-up isomers or, with --structures, a database's isomers and its
structures of the nearest masses. A folder's near misses are random numbers, as they are only averaged.
"""

import argparse
import json
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from made_up_structures import cost_of, isomer_families
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcExactMolWt

from casmi_eval.chem.identity.keys import has_key
from casmi_eval.io.contest import write_submission
from casmi_eval.results.folders import write_molecules

K, POOL_SIZE = 25, 40


def made_up_ranks(generator: np.random.Generator, n_molecules: int, run: int) -> np.ndarray:
    return generator.zipf(1.5 + 0.02 * run, n_molecules).clip(max=POOL_SIZE)


def mass_da(smiles: str) -> float:
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    mol.UpdatePropertyCache(strict=False)
    return round(CalcExactMolWt(mol), 5)


def database_pools(structures: Path, n_molecules: int, generator: np.random.Generator) -> list[list[str]]:
    """Each pool starts with its answer, which no other has. The rest are its neighbours in the order of mass."""
    distinct = pd.read_csv(structures)["canonical_smiles"].drop_duplicates()
    by_mass = sorted(generator.permutation(distinct.to_numpy(object)), key=mass_da)
    starts = generator.permutation(len(by_mass) - POOL_SIZE).tolist()
    usable = (start for start in starts if has_key(by_mass[start + POOL_SIZE // 2]))
    pools = [by_mass[start : start + POOL_SIZE] for start in islice(usable, n_molecules)]
    return [pool[POOL_SIZE // 2 :] + pool[: POOL_SIZE // 2] for pool in pools]


def write_folder(folder: Path, solution: pd.DataFrame, pools: list[list[str]], ranks: np.ndarray) -> None:
    similarity = np.where(ranks == 1, 1, np.random.default_rng(0).random(len(ranks)))
    molecules = solution.rename(columns={"smiles": "answer_smiles"}).assign(
        route="class2",
        pool_size=POOL_SIZE,
        rank=ranks,
        reciprocal_rank=np.where(ranks <= K, 1 / ranks, 0),
        category=np.select([ranks == 1, ranks <= K], ["correct", "outranked_by_isomer"], "beyond_cutoff"),
        top_smiles=[pool[rank - 1] for pool, rank in zip(pools, ranks, strict=True)],
        top_same_formula=True,
        top_same_scaffold=True,
        isomer_kind=np.where(ranks == 1, None, "positional"),
        top_tanimoto=similarity,
        best_of_ten_tanimoto=similarity,
    )
    write_molecules(molecules, folder / "molecules.csv")
    (folder / "run.json").write_text(json.dumps({"format_version": 1, "k": K, "identity": "contest"}))
    (folder / "metrics.json").write_text(json.dumps({"format_version": 1, "n": len(ranks)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("folders", "submissions"))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--molecules", type=int, default=20_000)
    parser.add_argument("--threads", type=int, default=1, help="with more, the CPU time may leave out the workers'")
    parser.add_argument("--structures", type=Path, help="a table with the column canonical_smiles")
    arguments = parser.parse_args()
    generator = np.random.default_rng(0)
    if arguments.structures:
        pools = database_pools(arguments.structures, arguments.molecules, generator)
    else:
        pools = list(isomer_families(arguments.molecules, POOL_SIZE))
    ids = [f"m{number}" for number in range(len(pools))]
    classes = generator.integers(1, 4, len(ids))
    solution = pd.DataFrame({"molecule_id": ids, "smiles": [pool[0] for pool in pools], "novelty_class": classes})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        solution.to_csv(folder / "solution.csv", index=False)
        paths = [folder / f"run{run}" for run in range(arguments.runs)]
        for run, path in enumerate(paths):
            ranks = made_up_ranks(generator, len(ids), run)
            if arguments.kind == "folders":
                write_folder(path, solution, pools, ranks)
                continue
            guesses = {}
            for molecule_id, pool, rank in zip(ids, pools, ranks, strict=True):
                row = [pool[1 + place] for place in generator.permutation(POOL_SIZE - 1).tolist()]
                row.insert(rank - 1, pool[0])
                guesses[molecule_id] = row[:K]
            write_submission(guesses, path)
        options = [f"--{name}={folder / name}" for name in ("html", "csv", "molecules", "latex")]
        options += [f"--solution={folder / 'solution.csv'}", f"--threads={arguments.threads}"]
        print(f"{arguments.runs} {arguments.kind} of {len(ids):,} molecules: {cost_of('compare', *paths, *options)}")


if __name__ == "__main__":
    main()
