"""The time to find the tautomers among structures of one skeleton: fatty acids that differ in their double bonds.

python benchmarks/grouping.py
"""

import time
from itertools import combinations

import numpy as np

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.identity.twins import twin_groups

N_CARBONS, N_DOUBLE_BONDS = 34, 4


def fatty_acid(places: tuple[int, ...]) -> str:
    return parent_smiles("OC(=O)" + "".join("C=" if carbon in places else "C" for carbon in range(N_CARBONS - 1)))


def main() -> None:
    layouts = [own for own in combinations(range(N_CARBONS - 2), N_DOUBLE_BONDS) if np.diff(own).min() > 1]
    order = np.random.default_rng(0).permutation(len(layouts))
    for count in (500, 1000, 2000, 20_000):
        smiles = [fatty_acid(layouts[number]) for number in order[-count:]]
        start = time.process_time()
        n_groups = len(twin_groups(smiles, "contest", "apart"))
        print(f"{count:,} structures: {time.process_time() - start:.1f} s, {n_groups} groups of twins", flush=True)


if __name__ == "__main__":
    main()
