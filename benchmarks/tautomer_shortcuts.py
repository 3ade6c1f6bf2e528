"""The scorer's shortcuts on tautomers, against RDKit's own enumeration of real structures. Exits 1 on a fault.

python benchmarks/tautomer_shortcuts.py STRUCTURES.csv.gz [--column canonical_smiles] [--structures 10000]

A smaller --transforms than RDKit's 1,000 tries more structures in the same time. With --keys, the key of each structure
is also held against those of its other spellings, wherever the scorer takes them to be equal.
"""

import argparse
import random
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem, RDLogger
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.chem.identity.keys import TAUTOMER_LIMIT, has_key, same_structure, structure_key
from casmi_eval.chem.identity.skeletons import atom_colours
from casmi_eval.chem.identity.tautomer_space import Space, may_meet, tautomer_space
from casmi_eval.chem.identity.tautomers import hydrogen_map, may_be_tautomers
from casmi_eval.support.parallel import map_processes

FAULTS = ["outside_space", "above_count", "ruled_out_by_map", "other_key"]
N_MAPPED = 2  # of a structure's tautomers, since a hydrogen map is slow


def count_outside(space: Space, mol: Chem.Mol, tautomers: list[Chem.Mol]) -> int:
    """RDKit's tautomers keep the order of the atoms. Each is made a space of its own, which must meet the whole."""
    elements = [atom.GetAtomicNum() for atom in mol.GetAtoms()]
    colours = atom_colours(elements, *Chem.GetAdjacencyMatrix(mol).nonzero()).view(np.int64).tolist()
    carbons = [atom for atom, element in enumerate(elements) if element == 6]
    patterns = {tuple(other.GetAtomWithIdx(atom).GetTotalNumHs() for atom in carbons) for other in tautomers}
    alone = [Space([(colours[atom], n) for atom, n in zip(carbons, counts, strict=True)], []) for counts in patterns]
    return sum(not may_meet(space, other) for other in alone)


def count_other_keys(smiles: str, mol: Chem.Mol) -> int:
    spellings = [*Chem.MolToRandomSmilesVect(mol, 1, randomSeed=1), Chem.MolToSmiles(mol, kekuleSmiles=True)]
    return sum(same_structure(other, smiles) != (structure_key(other) == structure_key(smiles)) for other in spellings)


def outcome_of(smiles: str, most_transforms: int, *, with_keys: bool) -> dict[str, int]:
    RDLogger.DisableLog("rdApp.*")
    mol = Chem.MolFromSmiles(smiles)
    Chem.RemoveStereochemistry(mol)
    enumerator = rdMolStandardize.TautomerEnumerator()
    enumerator.SetReassignStereo(False)
    enumerator.SetMaxTransforms(most_transforms)
    found = enumerator.Enumerate(mol)
    mapped = random.Random(0).sample(list(found.smiles), min(N_MAPPED, len(found)))
    space = tautomer_space(smiles, TAUTOMER_LIMIT)
    return {
        "tautomers": len(found),
        "has_space": space is not None,
        "spared": space is not None and space.n_tautomers < TAUTOMER_LIMIT,
        "outside_space": count_outside(space, mol, list(found.tautomers)) if space else 0,
        "above_count": space is not None and len(found) > space.n_tautomers,
        "ruled_out_by_map": sum(not may_be_tautomers(hydrogen_map(smiles), hydrogen_map(other)) for other in mapped),
        "other_key": count_other_keys(smiles, mol) if with_keys else 0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--column", default="canonical_smiles")
    parser.add_argument("--structures", type=int, default=10_000)
    parser.add_argument("--transforms", type=int, default=1000)
    parser.add_argument("--keys", action="store_true")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    everything = sorted(set(pd.read_csv(arguments.table, usecols=[arguments.column])[arguments.column].dropna()))
    sample = list(filter(has_key, random.Random(0).sample(everything, min(arguments.structures, len(everything)))))
    work = partial(outcome_of, most_transforms=arguments.transforms, with_keys=arguments.keys)
    outcomes = pd.DataFrame(map_processes(work, sample, arguments.threads, "enumerating"), index=sample)
    print(f"{len(sample)} structures\n{outcomes.sum().to_string()}")
    if len(faults := outcomes[outcomes[FAULTS].any(axis=1)]):
        raise SystemExit(faults.to_csv())


if __name__ == "__main__":
    main()
