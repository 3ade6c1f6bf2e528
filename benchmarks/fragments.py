"""Candidates that the fragmenter scores a second on one core, parsing aside, beside the same cuts made with RDKit.

python benchmarks/fragments.py STRUCTURES.csv.gz QUERIES.parquet
"""

import argparse
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.kernels.cleavage_likelihood import (
    CLEAVAGE_SCORES,
    N_MODES,
    WEIGHT_ROWS,
    cleavage_likelihood,
)
from casmi_eval.fragments.explained_shares import explained_shares
from casmi_eval.fragments.ions import ELEMENT_DA, MODES, PLAIN_MODES, needs_by_ion_type
from casmi_eval.io.spectra import read_spectra
from casmi_eval.retrieval.peaks import clean_spectra
from casmi_eval.retrieval.skipped import ignore
from casmi_eval.retrieval.structure_table import describe_structures, parents_of
from casmi_eval.settings import Peaks

N_CANDIDATES, N_SPECTRA, N_PEER_CANDIDATES = 5000, 20, 100


def rdkit_rate(smiles: list[str]) -> float:
    """Only the cutting: it neither weighs the pieces nor matches them."""
    mols = [Chem.MolFromSmiles(text) for text in smiles]
    start = time.perf_counter()
    for mol in mols:
        for cuts in (*combinations(range(mol.GetNumBonds()), 1), *combinations(range(mol.GetNumBonds()), 2)):
            Chem.GetMolFrags(Chem.FragmentOnBonds(mol, cuts, addDummies=False))
    return len(mols) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("structures", type=Path)
    parser.add_argument("queries", type=Path)
    arguments = parser.parse_args()
    spectra = clean_spectra(next(read_spectra(arguments.queries, role="queries", on_skip=ignore)), Peaks())
    smiles = pd.read_csv(arguments.structures)["canonical_smiles"].sample(N_CANDIDATES, random_state=0).tolist()
    with tempfile.TemporaryDirectory() as folder:
        facts = describe_structures(parents_of(smiles, 1)["smiles"].tolist(), Path(folder), 1)[0].dropna(
            subset="mass_da"
        )
        graphs, rows = Descriptors.load(Path(folder)).graphs, facts["descriptor"].to_numpy(copy=True)
        weights, scores = np.zeros((WEIGHT_ROWS, N_MODES), np.float32), np.zeros((len(rows), len(CLEAVAGE_SCORES)))
        kernels = {
            "Explained share": lambda own: explained_shares(graphs, rows, ELEMENT_DA, own, scores),
            "Learned cleavages": lambda own: cleavage_likelihood(graphs, rows, ELEMENT_DA, own, weights, scores),
        }
        peer = rdkit_rate(facts["smiles"].tolist()[:N_PEER_CANDIDATES])
        print(f"RDKit, cutting alone: {peer:,.0f} candidates a second, of {len(graphs[1]) / len(rows):.0f} atoms")
        for name, score in kernels.items():
            n_modes = PLAIN_MODES if name == "Explained share" else len(MODES)
            needs = [
                next(needs_by_ion_type(spectra, np.array([row]), [""] * N_SPECTRA, 0.01, n_modes))
                for row in range(N_SPECTRA)
            ]
            score(needs[0])
            start = time.perf_counter()
            for own in needs:
                score(own)
            rate = len(rows) * len(needs) / (time.perf_counter() - start)
            print(f"{name}: {rate:,.0f} candidates a second, {rate / peer:,.0f} times RDKit's rate")


if __name__ == "__main__":
    main()
