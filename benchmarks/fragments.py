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
from threadpoolctl import threadpool_limits

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.kind import Candidates, Case
from casmi_eval.evidence.kinds.cleavage.kind import Cleavage
from casmi_eval.evidence.kinds.cleavage.learning import IonLearner
from casmi_eval.evidence.kinds.fragment_shares import FragmentShares
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.library.conditions import Conditions
from casmi_eval.library.peaks import clean_spectra
from casmi_eval.library.skipped import ignore
from casmi_eval.library.structure_table import describe_structures, parents_of
from casmi_eval.queries.query_spectra import Hints, QuerySpectra
from casmi_eval.settings import Peaks, Search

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
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        facts = describe_structures(parents_of(smiles, 1)["smiles"].tolist(), Path(folder), 1)[0].dropna(
            subset="mass_da"
        )
        rows = facts["descriptor"].to_numpy(copy=True)
        candidates = Candidates(facts["smiles"].to_numpy(), rows, Descriptors.load(Path(folder)), rows)
        cleavage = Cleavage(Search())
        model = IonLearner(cleavage.widths[0], np.random.default_rng(0)).model()
        unstated = Conditions(np.array([""], object), np.zeros(1, int), np.full(1, np.nan))
        queries = [QuerySpectra(row, spectra.take(np.array([row])), unstated, [Hints({})]) for row in range(N_SPECTRA)]
        cases = [Case(query, candidates, None, None, model) for query in queries if len(query.usable)]
        peer = rdkit_rate(facts["smiles"].tolist()[:N_PEER_CANDIDATES])
        n_atoms = len(candidates.descriptors.graphs[1]) / len(rows)
        print(f"RDKit, cutting alone: {peer:,.0f} candidates a second, of {n_atoms:.0f} atoms")
        for name, kind in {"Explained share": FragmentShares(Search()), "Learned cleavages": cleavage}.items():
            kind.score(cases[0])
            start = time.perf_counter()
            for case in cases:
                kind.score(case)
            rate = len(rows) * len(cases) / (time.perf_counter() - start)
            print(f"{name}: {rate:,.0f} candidates a second, {rate / peer:,.0f} times RDKit's rate")


if __name__ == "__main__":
    main()
