from itertools import combinations

import numpy as np
import pytest
from rdkit import Chem

from casmi_eval.chem.describe import rdkit_graph
from casmi_eval.fragments import fragmenter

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
        "CC",
        "C1CC2CCC1C2",
        "OC1COC(OC2CCC2N)C1",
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
        fragmenter.CHAIN: combinations(chains, 1),
        fragmenter.TWO_CHAINS: combinations(chains, 2),
        fragmenter.RING: combinations(rings, 2),
        fragmenter.RING_AND_LINK: [
            (*pair, mol.GetBondWithIdx(link)) for pair in combinations(rings, 2) for link in links
        ],
        fragmenter.FUSED_RINGS: combinations(rings, 3),
    }
    atoms, bonds = rdkit_graph(mol)
    found = fragmenter.pieces_of(atoms, np.ascontiguousarray(bonds), fragmenter.FUSED_RINGS)
    masks = fragmenter.sum_over(found, 1 << np.arange(len(atoms)))
    assert masks[0] == mask_of(range(len(atoms)))
    for kind, own in cuts.items():
        expected = [mask for cut in own for mask in set_free(mol, cut)]
        assert sorted(masks[found.table[:, fragmenter.KIND] == kind]) == sorted(expected)
    members = fragmenter.members_of(found, np.arange(len(masks)))
    assert [mask_of(np.flatnonzero(own).tolist()) for own in members] == masks.tolist()
    for last_kind in (fragmenter.RING, fragmenter.RING_AND_LINK):
        simpler = fragmenter.pieces_of(atoms, np.ascontiguousarray(bonds), last_kind)
        assert np.array_equal(simpler.table, found.table[found.table[:, fragmenter.KIND] <= last_kind])
    for mask, row in zip(masks, found.table, strict=True):
        for end in row[: fragmenter.MOST_CUTS][row[: fragmenter.MOST_CUTS] != fragmenter.NO_END]:
            stays, leaves = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
            assert (mask >> stays & 1, mask >> leaves & 1) == (1, 0)


def test_a_structure_with_too_many_third_cuts_gets_none():
    mol = Chem.MolFromSmiles("C1" + "C" * 30 + "C2" + "C" * 30 + "C1" + "C" * 30 + "2")
    atoms, bonds = rdkit_graph(mol)
    found = fragmenter.pieces_of(atoms, np.ascontiguousarray(bonds), fragmenter.FUSED_RINGS)
    assert set(found.table[:, fragmenter.KIND]) == {fragmenter.WHOLE, fragmenter.RING}
