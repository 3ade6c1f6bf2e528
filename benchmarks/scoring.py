"""Time the scoring of ten submissions of real structures, in one process.

python benchmarks/scoring.py STRUCTURES.csv.gz FOLDER [--molecules 20000] [--respell-answers] [--check N] [--compare]

Answers are drawn evenly from the structures in the contest's range of mass. Each file orders 25 of an answer's 40
neighbours in mass, so its isomers come first. The files spell their wrong guesses in three ways, and with
--respell-answers their right ones too. FOLDER keeps the files, so that another version can be timed on the same ones.
"""

import argparse
import time
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from made_up_structures import cost_of
from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize
from rdkit.Chem.rdMolDescriptors import CalcExactMolWt

from casmi_eval.chem.identity.keys import has_key, structure_key
from casmi_eval.contest.ranked_guesses import read_ranked
from casmi_eval.contest.scorer import Score, load_answers, score_runs
from casmi_eval.io.contest import write_submission

K, POOL_SIZE, N_FILES, N_SPELLINGS = 25, 40, 10, 3
LIGHTEST_DA, HEAVIEST_DA = 157, 1159
TAUTOMERS = rdMolStandardize.TautomerEnumerator()


def as_written(smiles: str) -> Chem.Mol:
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    mol.UpdatePropertyCache(strict=False)
    return mol


@cache
def spellings(smiles: str) -> list[str]:
    """The database's own, and others in random orders of the atoms."""
    return [smiles, *Chem.MolToRandomSmilesVect(as_written(smiles), N_SPELLINGS - 1, randomSeed=1)]


def draw_pools(structures: Path, n_molecules: int, generator: np.random.Generator) -> list[list[str]]:
    """Each pool starts with its answer, which no other has."""
    distinct = pd.read_csv(structures)["canonical_smiles"].drop_duplicates().sample(frac=1, random_state=0)
    masses_da = pd.Series([round(CalcExactMolWt(as_written(smiles)), 5) for smiles in distinct], distinct)
    by_mass = masses_da[masses_da.between(LIGHTEST_DA, HEAVIEST_DA)].sort_values(kind="stable").index.tolist()
    middle = POOL_SIZE // 2
    starts = generator.permutation(len(by_mass) - POOL_SIZE).tolist()
    usable = (start for start in starts if has_key(by_mass[start + middle]))
    pools = [by_mass[start : start + POOL_SIZE] for start in islice(usable, n_molecules)]
    return [pool[middle:] + pool[:middle] for pool in pools]


def write_files(pools: list[list[str]], paths: list[Path], generator: np.random.Generator, *, respell: bool) -> None:
    for number, path in enumerate(paths):
        spelling, guesses = number % N_SPELLINGS, {}
        ranks = generator.zipf(1.5 + 0.02 * number, len(pools)).clip(max=POOL_SIZE)
        for molecule, ((answer, *decoys), rank) in enumerate(zip(pools, ranks, strict=True)):
            row = [spellings(decoys[place])[spelling] for place in generator.permutation(len(decoys))[:K].tolist()]
            row.insert(rank - 1, spellings(answer)[spelling] if respell else answer)
            guesses[f"m{molecule}"] = row[:K]
        write_submission(guesses, path)


@cache
def plain_key(smiles: str) -> str | None:
    if (mol := Chem.MolFromSmiles(smiles)) is None:
        return None
    Chem.RemoveStereochemistry(mol)
    return Chem.MolToInchiKey(TAUTOMERS.Canonicalize(mol))[:14] or None


def check_ranks(scores: list[Score], paths: list[Path], solution: Path, n_molecules: int) -> None:
    """Against the contest's rule as it is written: the key of each guess, down to the first hit."""
    answers = list(load_answers(solution).by_id.items())[:n_molecules]
    for score, path in zip(scores, paths, strict=True):
        guesses = read_ranked(path, K, "run").guesses
        for name, (answer,) in answers:
            hits = (rank for rank, guess in enumerate(guesses[name], 1) if plain_key(guess) == plain_key(answer))
            if next(hits, None) != score.ranks[name]:
                raise SystemExit(f"{path}, {name}: the ranks differ")
    print(f"The ranks of {len(answers)} molecules are those of the plain rule.")


def time_scoring(paths: list[Path], solution: Path) -> list[Score]:
    start_s = time.process_time()
    runs = [read_ranked(path, K, "run") for path in paths]
    scores = score_runs(runs, load_answers(solution), k=K, identity="contest")
    cpu_s = time.process_time() - start_s
    print(f"Reading and scoring: {cpu_s:.0f} CPU s. The MRRs add up to {sum(score.mrr for score in scores):.9f}.")
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("structures", type=Path, help="a table with the column canonical_smiles")
    parser.add_argument("folder", type=Path, help="files that are there already are timed as they are")
    parser.add_argument("--molecules", type=int, default=20_000)
    parser.add_argument("--respell-answers", action="store_true")
    parser.add_argument("--check", type=int, default=0, help="hold this many molecules to the plain rule")
    parser.add_argument("--compare", action="store_true", help="also time the command, which adds near misses")
    arguments = parser.parse_args()
    solution = arguments.folder / "solution.csv"
    paths = [arguments.folder / f"run{number}.csv" for number in range(N_FILES)]
    if not solution.exists():
        arguments.folder.mkdir(parents=True, exist_ok=True)
        generator = np.random.default_rng(0)
        pools = draw_pools(arguments.structures, arguments.molecules, generator)
        write_files(pools, paths, generator, respell=arguments.respell_answers)
        write_submission({f"m{molecule}": pool[:1] for molecule, pool in enumerate(pools)}, solution)
        structure_key.cache_clear()  # The scorer must check the answers itself.
    scores = time_scoring(paths, solution)
    if arguments.check:
        check_ranks(scores, paths, solution, arguments.check)
    if arguments.compare:
        print(f"compare: {cost_of('compare', *paths, f'--solution={solution}', '--threads=1')}")


if __name__ == "__main__":
    main()
