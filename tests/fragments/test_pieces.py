from itertools import combinations

import numpy as np
import pytest
from rdkit import Chem

from casmi_eval.chem.describe import rdkit_graph
from casmi_eval.fragments import pieces

LINK = Chem.MolFromSmarts("[!#6;!D1]!@*")


def mask_of(atoms):
    return sum(1 << atom for atom in atoms)


def set_free(mol, cut):
    """The pieces that touch every cut bond with exactly one end."""
    parts = Chem.GetMolFrags(Chem.FragmentOnBonds(mol, [bond.GetIdx() for bond in cut], addDummies=False))
    return [
        mask_of(part)
        for part in parts
        if all((bond.GetBeginAtomIdx() in part) != (bond.GetEndAtomIdx() in part) for bond in cut)
    ]


@pytest.mark.parametrize(
    "smiles",
    [
        "C",
        "CCCCOC(=O)c1ccccc1",
        "CC12CCC(=O)C=C1CCC1C2CCC2(C)C(O)CCC12",
        "COc1cc(=O)c2c(o1)cccc2OC1OCC(O)CC1O",
        "CN1C2CCC1CC(OC(C)=O)C2",
        "C1CC2(CCO1)CC2",
        "C12C3C4C1C5C2C3C45",
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_the_pieces_are_those_that_rdkit_sets_free(smiles, seed):
    mol = Chem.MolFromSmiles(smiles)
    mol = Chem.RenumberAtoms(mol, np.random.default_rng(seed).permutation(mol.GetNumAtoms()).tolist())
    rings, chains = ([bond for bond in mol.GetBonds() if bond.IsInRing() == is_in] for is_in in (True, False))
    links = {mol.GetBondBetweenAtoms(*pair).GetIdx() for pair in mol.GetSubstructMatches(LINK)}
    cuts = {
        pieces.CHAIN: combinations(chains, 1),
        pieces.TWO_CHAINS: combinations(chains, 2),
        pieces.RING: combinations(rings, 2),
        pieces.RING_AND_LINK: [(*pair, mol.GetBondWithIdx(link)) for pair in combinations(rings, 2) for link in links],
        pieces.FUSED_RINGS: combinations(rings, 3),
    }
    atoms, bonds = rdkit_graph(mol)
    found = pieces.pieces_of(atoms, np.ascontiguousarray(bonds))
    masks = pieces.sum_over(found, 1 << np.arange(len(atoms)))
    assert masks[0] == mask_of(range(len(atoms)))
    for kind, own in cuts.items():
        expected = [mask for cut in own for mask in set_free(mol, cut)]
        assert sorted(masks[found.table[:, pieces.KIND] == kind]) == sorted(expected)
    for mask, row in zip(masks, found.table, strict=True):
        for end in row[: pieces.MOST_CUTS][row[: pieces.MOST_CUTS] != pieces.NO_END]:
            stays, leaves = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
            assert (mask >> stays & 1, mask >> leaves & 1) == (1, 0)


def test_a_structure_with_too_many_third_cuts_gets_none():
    mol = Chem.MolFromSmiles("C1" + "C" * 30 + "C2" + "C" * 30 + "C1" + "C" * 30 + "2")
    atoms, bonds = rdkit_graph(mol)
    assert set(pieces.pieces_of(atoms, np.ascontiguousarray(bonds)).table[:, pieces.KIND]) == {
        pieces.WHOLE,
        pieces.RING,
    }
