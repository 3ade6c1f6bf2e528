"""The scorer beside a plain one that computes keys, on molecules with 25 isomers each. One core each.

python benchmarks/scoring.py STRUCTURES.csv.gz [--molecules 500]
"""

import argparse
import random
import time
from collections import defaultdict
from functools import cache
from pathlib import Path

import pandas as pd
from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from casmi_eval.chem.identity import keys as identity
from casmi_eval.contest.scorer import score_submission

N_GUESSES = 25
TAUTOMERS = rdMolStandardize.TautomerEnumerator()


def isomer_lists(structures: Path, column: str, n_molecules: int, rng: random.Random) -> list[list[str]]:
    """Lists of structures of one formula. No structure is used twice, so no cache helps either scorer."""
    everything = sorted(set(pd.read_csv(structures, usecols=[column])[column].dropna()))
    rng.shuffle(everything)
    by_formula = defaultdict(list)
    lists = []
    for smiles in everything:
        if "." in smiles or (mol := Chem.MolFromSmiles(smiles, sanitize=False)) is None:
            continue
        mol.UpdatePropertyCache(strict=False)
        by_formula[CalcMolFormula(mol)].append(smiles)
    for members in by_formula.values():
        lists += [members[end - N_GUESSES : end] for end in range(N_GUESSES, len(members) + 1, N_GUESSES)]
    rng.shuffle(lists)
    usable = (members for members in lists if all(map(identity.has_key, members)))
    chosen = [members for members, _ in zip(usable, range(n_molecules), strict=False)]
    if len(chosen) < n_molecules:
        raise SystemExit(f"{structures} has only {len(chosen)} lists of {N_GUESSES} isomers")
    return chosen


def plain_key(smiles: str) -> tuple[str, float]:
    """The contest's key, and the CPU seconds that it took."""
    start = time.process_time()
    mol = Chem.MolFromSmiles(smiles)
    Chem.RemoveStereochemistry(mol)
    return Chem.MolToInchiKey(TAUTOMERS.Canonicalize(mol))[:14], time.process_time() - start


def plain_ranks(lists: list[list[str]], answers: list[str], key_of) -> tuple[list[int | None], float]:
    """The key of each guess, down to the first hit. Each distinct SMILES is paid for once; other work is free."""
    seconds, ranks = {}, []
    for guesses, answer in zip(lists, answers, strict=True):
        wanted, seconds[answer] = key_of(answer)
        ranks.append(None)
        for rank, guess in enumerate(guesses, 1):
            key, seconds[guess] = key_of(guess)
            if key == wanted:
                ranks[-1] = rank
                break
    return ranks, sum(seconds.values())


def product_ranks(lists: list[list[str]], answers: list[str]) -> tuple[list[int | None], float]:
    for function in vars(identity).values():
        getattr(function, "cache_clear", lambda: None)()
    ids = [f"m{number}" for number in range(len(lists))]
    submission = pd.DataFrame({"molecule_id": ids, "smiles": [";".join(guesses) for guesses in lists]})
    start = time.process_time()
    score = score_submission(submission, pd.DataFrame({"molecule_id": ids, "smiles": answers}))
    return list(score.ranks.values()), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("structures", type=Path)
    parser.add_argument("--column", default="canonical_smiles")
    parser.add_argument("--molecules", type=int, default=500)
    arguments = parser.parse_args()
    rng = random.Random(0)
    lists = isomer_lists(arguments.structures, arguments.column, arguments.molecules, rng)
    key_of = cache(plain_key)  # The cases share guesses; each is still charged the time measured for its key.
    print("answer's rank  answer     plain_s  product_s  ratio  same ranks")
    for spread, weights in (("any of 25", None), ("as 1/rank^2", [rank**-2 for rank in range(1, N_GUESSES + 1)])):
        copied = [rng.choices(guesses, weights)[0] for guesses in lists]
        respelled = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, randomSeed=1)[0] for smiles in copied]
        for spelling, answers in (("copied", copied), ("respelled", respelled)):
            expected, plain_s = plain_ranks(lists, answers, key_of)
            ranks, product_s = product_ranks(lists, answers)
            figures = f"{plain_s:7.1f}  {product_s:9.1f}  {plain_s / product_s:5.1f}"
            print(f"{spread:13}  {spelling:9}  {figures}  {ranks == expected}", flush=True)
            if ranks != expected:
                raise SystemExit("the ranks differ")


if __name__ == "__main__":
    main()
