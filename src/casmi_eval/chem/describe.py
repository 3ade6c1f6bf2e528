"""From canonical SMILES to all that ranking needs to know of a structure."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.descriptors import ELEMENTS, FINGERPRINT_BITS, sketches_of
from casmi_eval.chem.graphs.fingerprints import LONGEST_PAIR_BONDS, MORGAN_RADIUS, fingerprints_of
from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS, PLAIN_ELEMENTS, Graphs, read_graphs
from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.chem.identity.skeletons import colours_of_graphs, skeleton_of, sums_by_structure
from casmi_eval.chem.parent import atoms_mass_da, without_zwitterion
from casmi_eval.support.arrays import Array, expand_ranges, offsets_of
from casmi_eval.support.compiled import kernel

_GENERATORS = {
    "morgan": rdFingerprintGenerator.GetMorganGenerator(
        radius=MORGAN_RADIUS, fpSize=FINGERPRINT_BITS["morgan"], countSimulation=True
    ),
    "pairs": rdFingerprintGenerator.GetAtomPairGenerator(
        maxDistance=LONGEST_PAIR_BONDS, fpSize=FINGERPRINT_BITS["pairs"], countSimulation=True
    ),
}
_TABLE = Chem.GetPeriodicTable()
_ELEMENT_NUMBERS = [_TABLE.GetAtomicNumber(symbol) for symbol in ELEMENTS]
_N_ELEMENTS = 119
_HILL_ORDER = {"C": 6, "H": 1} | PLAIN_ELEMENTS  # which are in alphabetical order


class Weights(NamedTuple):
    """A value for each structure. One that is empty or cannot be read has a mass of NaN."""

    mass_da: Array
    charge: Array
    skeleton: Array


class Facts(NamedTuple):
    smiles: Array
    formula: Array
    mass_da: Array
    charge: Array
    skeleton: Array
    protons: Array  # Tautomers and protonation states share this.
    carbon_hydrogens: Array  # A hash of where they lie. Tautomers that move a hydrogen among heteroatoms share it.
    tiebreak: Array


@kernel
def _element_counts(atom_starts: Array, atoms: Array) -> Array:
    """By structure and atomic number."""
    counts = np.zeros((len(atom_starts) - 1, _N_ELEMENTS), np.int16)
    for row in range(len(counts)):
        for atom in range(atom_starts[row], atom_starts[row + 1]):
            counts[row, atoms[atom, ELEMENT]] += 1
            counts[row, 1] += atoms[atom, HYDROGENS]
    return counts


def _mass_da(counts: Array) -> Array:
    return np.sum([counts[:, number] * _TABLE.GetMostCommonIsotopeMass(number) for number in _HILL_ORDER.values()], 0)


def _unusual_mols(parents: Sequence[str], graphs: Graphs) -> dict[int, Chem.Mol]:
    """By row, those that `read_graphs` leaves to RDKit."""
    rows = np.flatnonzero(np.diff(graphs.atom_starts) == 0).tolist()
    mols = {row: Chem.MolFromSmiles(parents[row]) for row in rows if parents[row]}
    return {row: mol for row, mol in mols.items() if mol is not None}


def _weights(graphs: Graphs, unusual: dict[int, Chem.Mol]) -> tuple[Weights, Array]:
    """With the colours of the atoms of `graphs`."""
    counts = _element_counts(graphs.atom_starts, graphs.atoms)
    mass_da = _mass_da(counts)
    mass_da[np.diff(graphs.atom_starts) == 0] = np.nan
    charge = np.diff(offsets_of(graphs.charges)[graphs.atom_starts])
    colours = colours_of_graphs(graphs.atom_starts, graphs.atoms[:, ELEMENT], graphs.bond_starts, graphs.bonds)
    skeleton = sums_by_structure(colours, graphs.atom_starts)
    for row, mol in unusual.items():
        mass_da[row], charge[row], skeleton[row] = atoms_mass_da(mol), Chem.GetFormalCharge(mol), skeleton_of(mol)
    return Weights(mass_da, charge, skeleton), colours


def weigh_parents(parents: Sequence[str]) -> tuple[Weights, Array]:
    """With their sketches. One that `read_graphs` leaves to RDKit gets an empty sketch."""
    drawn = list(map(without_zwitterion, parents))
    graphs = read_graphs(drawn)
    weights, _ = _weights(graphs, _unusual_mols(drawn, graphs))
    return weights, sketches_of(fingerprints_of(graphs, "morgan"))


def formulas_and_masses(graphs: Graphs) -> tuple[Array, Array]:
    """The counts of `ELEMENTS`, and the mass in Da."""
    counts = _element_counts(graphs.atom_starts, graphs.atoms)
    return counts[:, _ELEMENT_NUMBERS].astype(np.int32), _mass_da(counts)


def rdkit_graph(mol: Chem.Mol) -> tuple[Array, Array]:
    atoms = [(atom.GetAtomicNum(), atom.GetTotalNumHs(), atom.IsInRing()) for atom in mol.GetAtoms()]
    orders = Chem.GetAdjacencyMatrix(mol, useBO=True)
    orders = np.maximum(orders, orders.T)  # A dative bond is listed one way.
    first, second = np.nonzero(np.triu(orders))
    twice = 2 * orders[first, second]
    return np.array(atoms, np.uint8), np.column_stack([first, second, twice]).astype(np.int16)


def rdkit_fingerprint(name: str, mol: Chem.Mol) -> Array:
    return np.packbits(_GENERATORS[name].GetFingerprintAsNumPy(mol)).view(np.uint64)


def _with_blocks(starts: Array, values: Array, blocks: dict[int, Array]) -> tuple[Array, Array]:
    """The sizes and values of a ragged array, with these of its empty rows filled."""
    sizes = np.diff(starts).astype(np.int32)
    for row, block in blocks.items():
        sizes[row] = len(block)
    new_starts, merged = offsets_of(sizes), np.zeros((sizes.sum(), values.shape[1]), values.dtype)
    merged[expand_ranges(new_starts[:-1], new_starts[:-1] + np.diff(starts))[0]] = values
    for row, block in blocks.items():
        merged[new_starts[row] : new_starts[row + 1]] = block
    return sizes, merged


@lru_cache(maxsize=4096)
def _formula(charge: int, *counts: int) -> str:
    parts = [
        symbol + (str(count) if count > 1 else "") for symbol, count in zip(_HILL_ORDER, counts, strict=True) if count
    ]
    return "".join(parts) + {0: "", 1: "+", -1: "-"}.get(charge, f"{charge:+}")


def describe_parents(parents: Sequence[str]) -> tuple[Facts, dict[str, Array]]:
    """Of structures as `parent_smiles` spells them: their facts, and the arrays of `Descriptors`."""
    drawn = list(map(without_zwitterion, parents))
    graphs = read_graphs(drawn)
    unusual = _unusual_mols(drawn, graphs)
    weights, colours = _weights(graphs, unusual)
    arrays = {name: fingerprints_of(graphs, name) for name in FINGERPRINT_BITS}
    blocks = {row: rdkit_graph(mol) for row, mol in unusual.items()}
    arrays["n_atoms"], arrays["atoms"] = _with_blocks(
        graphs.atom_starts, graphs.atoms, {row: atoms for row, (atoms, _) in blocks.items()}
    )
    arrays["n_bonds"], arrays["bonds"] = _with_blocks(
        graphs.bond_starts, graphs.bonds, {row: bonds for row, (_, bonds) in blocks.items()}
    )
    counts = _element_counts(offsets_of(arrays["n_atoms"]), arrays["atoms"])
    arrays["formulas"] = counts[:, _ELEMENT_NUMBERS].astype(np.int32)
    formulas = [
        _formula(*row) for row in np.column_stack([weights.charge, counts[:, list(_HILL_ORDER.values())]]).tolist()
    ]
    for row, mol in unusual.items():
        formulas[row] = rdMolDescriptors.CalcMolFormula(mol)
        for name in _GENERATORS:
            arrays[name][row] = rdkit_fingerprint(name, mol)
    tiebreak = np.array([stable_hash(smiles) for smiles in parents], np.int64)
    on_carbon = np.where(graphs.atoms[:, ELEMENT] == 6, graphs.atoms[:, HYDROGENS], 0)
    protons, carbon_hydrogens = (
        counts[:, 1] - weights.charge,
        sums_by_structure(colours * on_carbon, graphs.atom_starts),
    )
    smiles = np.array(parents, object)
    return Facts(smiles, np.array(formulas, object), *weights, protons, carbon_hydrogens, tiebreak), arrays


def describe_batch(texts: Sequence[str]) -> tuple[Facts, dict[str, Array]]:
    """The same for SMILES in any spelling. One that is unusable has an empty `smiles` and `formula`."""
    return describe_parents([smiles for smiles, _ in parents_and_causes(texts)])
