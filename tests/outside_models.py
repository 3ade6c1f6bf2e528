"""Small outside models, each a script with two entry points."""

import sys
from pathlib import Path

_FRAME = """
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem

{model}

if sys.argv[1] == "train":
    library = pd.read_parquet(sys.argv[2])
    print("trained on", len(library), "spectra")
    Path(sys.argv[3], "model.json").write_text(json.dumps(train(library)))
else:
    model = json.loads(Path(sys.argv[2], "model.json").read_text())
    spectra, candidates = (pd.read_parquet(Path(sys.argv[3], name + ".parquet")) for name in ("spectra", "candidates"))
    mzs = spectra.groupby("molecule_id")["ms2_mzs"].agg(lambda own: np.concatenate(own.tolist()).tolist())
    rows = zip(candidates["molecule_id"], candidates["smiles"])
    candidates["score"] = [score(model, mzs[name], smiles) for name, smiles in rows]
    candidates[::-1].to_parquet(sys.argv[4])
"""
MEMORISING = """
def key(smiles):
    return Chem.MolToInchiKey(Chem.MolFromSmiles(smiles))[:14]

def train(library):
    return sorted(set(library["inchikey14"]))

def score(model, mzs, smiles):
    return float(key(smiles) in model)
"""
# It learns by how many hydrogens a fragment's peak is usually shifted.
USEFUL = """
from functools import cache
from rdkit.Chem.Descriptors import ExactMolWt

SHIFTS = np.arange(-3, 4)

@cache
def pieces(smiles):
    molecule, masses = Chem.MolFromSmiles(smiles), [0.0]
    for bond in molecule.GetBonds():
        if not bond.IsInRing():
            parts = Chem.GetMolFrags(Chem.FragmentOnBonds(molecule, [bond.GetIdx()]), asMols=True)
            masses += map(ExactMolWt, parts)
    return np.add.outer(SHIFTS * 1.00783, masses)

def matches(mzs, smiles):
    return (np.abs(np.subtract.outer(pieces(smiles), mzs)) < 0.005).any(axis=1).sum(axis=1)

def train(library):
    counts = sum(map(matches, library["ms2_mzs"], library["normalized_smiles"]))
    return (counts / counts.max()).tolist()

def score(model, mzs, smiles):
    return float(matches(mzs, smiles) @ model)
"""


def commands(model, script):
    """Write the script, and give the method's keys."""
    Path(script).write_text(_FRAME.format(model=model))
    return {
        "train_command": f"{sys.executable} {script} train {{library}} {{model}}",
        "score_command": f"{sys.executable} {script} score {{model}} {{input}} {{output}}",
    }
