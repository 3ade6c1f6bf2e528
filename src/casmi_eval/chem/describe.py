"""From SMILES to all that ranking needs to know of a structure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from casmi_eval.arrays import Array
from casmi_eval.chem.descriptors import ELEMENTS, FINGERPRINT_BITS
from casmi_eval.chem.identity import stable_hash
from casmi_eval.chem.parent import UnusableStructureError, atoms_mass_da, parse_parent
from casmi_eval.chem.skeletons import skeletons_of

_GENERATORS = {
    "morgan": rdFingerprintGenerator.GetMorganGenerator(
        radius=2, fpSize=FINGERPRINT_BITS["morgan"], countSimulation=True
    ),
    "pairs": rdFingerprintGenerator.GetAtomPairGenerator(
        maxDistance=12, fpSize=FINGERPRINT_BITS["pairs"], countSimulation=True
    ),
}
_ELEMENT_NUMBERS = [Chem.GetPeriodicTable().GetAtomicNumber(symbol) for symbol in ELEMENTS]
_UNUSABLE = {"smiles": "", "formula": "", "mass_da": np.nan, "charge": 0, "skeleton": 0, "protons": 0, "tiebreak": 0}
FACTS = (*_UNUSABLE, "cause")


def _graph(mol: Chem.Mol) -> tuple[Array, Array]:
    atoms = [
        (atom.GetAtomicNum(), atom.GetTotalNumHs(), atom.IsInRing())
        for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))
    ]
    orders = Chem.GetAdjacencyMatrix(mol, useBO=True)
    first, second = np.nonzero(np.triu(orders))
    return np.array(atoms, np.uint8), np.column_stack([first, second, 2 * orders[first, second]]).astype(np.int16)


def _packed_fingerprint(name: str, mol: Chem.Mol) -> Array:
    return np.packbits(_GENERATORS[name].GetFingerprintAsNumPy(mol)).view(np.uint64)


def morgan_fingerprints(texts: Sequence[str]) -> Array:
    """Those of `describe_batch`, for usable structures, at a quarter of its cost."""
    return np.array([_packed_fingerprint("morgan", parse_parent(text)) for text in texts])


def describe_batch(texts: Sequence[str]) -> tuple[list[dict[str, Any]], dict[str, Array]]:
    """The facts of each SMILES' parent, and the arrays of `Descriptors`. An unusable one has a `cause`."""
    facts: list[dict[str, Any]] = []
    mols = {}
    atom_blocks, bond_blocks = [np.zeros((0, 3), np.uint8)], [np.zeros((0, 3), np.int16)]
    arrays: dict[str, Array] = {
        "n_atoms": np.zeros(len(texts), np.int32),
        "n_bonds": np.zeros(len(texts), np.int32),
        "formulas": np.zeros((len(texts), len(ELEMENTS)), np.int32),
        **{name: np.zeros((len(texts), bits // 64), np.uint64) for name, bits in FINGERPRINT_BITS.items()},
    }
    for row, text in enumerate(texts):
        try:
            mol = parse_parent(text)
        except UnusableStructureError as error:
            facts.append({**_UNUSABLE, "cause": str(error)})
            continue
        mols[row] = mol
        Chem.RemoveStereochemistry(mol)
        atoms, bonds = _graph(mol)
        atom_blocks.append(atoms)
        bond_blocks.append(bonds)
        counts = np.bincount(atoms[:, 0], minlength=119)
        counts[1] += atoms[:, 1].sum()
        arrays["n_atoms"][row], arrays["n_bonds"][row] = len(atoms), len(bonds)
        arrays["formulas"][row] = counts[_ELEMENT_NUMBERS]
        for name in _GENERATORS:
            arrays[name][row] = _packed_fingerprint(name, mol)
        smiles, charge = Chem.MolToSmiles(mol), Chem.GetFormalCharge(mol)
        facts.append(
            {
                "smiles": smiles,
                "formula": rdMolDescriptors.CalcMolFormula(mol),
                "mass_da": atoms_mass_da(mol),
                "charge": charge,
                "protons": int(counts[1]) - charge,  # Tautomers and protonation states share this.
                "tiebreak": stable_hash(smiles),
                "cause": "",
            }
        )
    for row, skeleton in zip(mols, skeletons_of(mols.values()).tolist(), strict=True):
        facts[row]["skeleton"] = skeleton
    return facts, {**arrays, "atoms": np.concatenate(atom_blocks), "bonds": np.concatenate(bond_blocks)}


def parent_smiles(text: str) -> str:
    """The spelling under which a usable structure is searched and submitted."""
    mol = parse_parent(text)
    Chem.RemoveStereochemistry(mol)
    return str(Chem.MolToSmiles(mol))
