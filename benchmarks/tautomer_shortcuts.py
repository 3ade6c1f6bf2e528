"""The scorer's two shortcuts on tautomers, against RDKit's own enumeration of real structures. Exits 1 on a fault.

python benchmarks/tautomer_shortcuts.py STRUCTURES.csv.gz [--column canonical_smiles] [--structures 10000]
"""

import argparse
import os
import random
from pathlib import Path

import pandas as pd
from rdkit import Chem, RDLogger
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.chem.identity.keys import has_key
from casmi_eval.chem.identity.tautomer_ceiling import tautomer_ceiling
from casmi_eval.chem.identity.tautomers import hydrogen_map, may_be_tautomers
from casmi_eval.support.parallel import map_processes


def outcome_of(smiles: str) -> dict[str, int]:
    RDLogger.DisableLog("rdApp.*")
    mol = Chem.MolFromSmiles(smiles)
    Chem.RemoveStereochemistry(mol)
    enumerator = rdMolStandardize.TautomerEnumerator()
    enumerator.SetReassignStereo(False)
    tautomers = list(enumerator.Enumerate(mol).smiles)
    ceiling = tautomer_ceiling(smiles)
    return {
        "tautomers": len(tautomers),
        "ruled_out": sum(not may_be_tautomers(hydrogen_map(smiles), hydrogen_map(other)) for other in tautomers),
        "above_ceiling": len(tautomers) > ceiling,
        "spared": ceiling < enumerator.GetMaxTautomers(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--column", default="canonical_smiles")
    parser.add_argument("--structures", type=int, default=10_000)
    arguments = parser.parse_args()
    everything = sorted(set(pd.read_csv(arguments.table, usecols=[arguments.column])[arguments.column].dropna()))
    sample = list(filter(has_key, random.Random(0).sample(everything, min(arguments.structures, len(everything)))))
    outcomes = pd.DataFrame(map_processes(outcome_of, sample, os.cpu_count() or 1, "enumerating"), index=sample)
    print(f"{len(sample)} structures\n{outcomes.sum().to_string()}")
    if len(faults := outcomes.query("ruled_out > 0 or above_ceiling")):
        raise SystemExit(faults.to_csv())


if __name__ == "__main__":
    main()
