from itertools import combinations

import numpy as np
import pytest
from rdkit import Chem
from spectra_tables import cleaned, descriptors_of

from casmi_eval.evidence.kinds.shift_placement import place_shifts
from casmi_eval.fragments import fragmenter
from casmi_eval.fragments.explained_shares import explained_shares
from casmi_eval.fragments.ions import ELEMENT_DA, PLAIN_MODES, needs_by_ion_type

ESTER, ITS_ISOMER = "CCCCOC(=O)c1ccccc1", "CCCC(=O)OCc1ccccc1"
BENZOYL_MZ, TROPYLIUM_MZ = 105.0335, 91.0542


def needs_for(*mzs, adduct="[M+H]+", n_modes=PLAIN_MODES):
    spectra = cleaned({"peaks": dict.fromkeys(mzs, 1.0)})
    return next(needs_by_ion_type(spectra, np.array([0]), [adduct], 0.005, n_modes))


def pieces_by_rdkit(mol):
    cuts = (*combinations(mol.GetBonds(), 1), *combinations(mol.GetBonds(), 2))
    return [frozenset(range(mol.GetNumAtoms())), *pieces_of_cuts(mol, cuts)]


def pieces_of_cuts(mol, all_cuts):
    """The pieces that touch every cut bond with exactly one end."""
    pieces = []
    for cuts in all_cuts:
        broken = Chem.FragmentOnBonds(mol, [bond.GetIdx() for bond in cuts], addDummies=False)
        for piece in map(frozenset, Chem.GetMolFrags(broken)):
            if all((bond.GetBeginAtomIdx() in piece) != (bond.GetEndAtomIdx() in piece) for bond in cuts):
                pieces.append(piece)
    return pieces


@pytest.mark.parametrize(
    "smiles",
    [
        "C",
        "CC",
        ESTER,
        "C1CC2CCC1C2",
        "C1CCC2(CC1)OCCO2",
        "C12C3C4C1C5C2C3C45",
        "CC12CCC3c4ccc(O)cc4CCC3C1CCC2OC1CCOC1",
    ],
)
def test_fragments_are_those_of_cutting_every_bond_and_pair(smiles, tmp_path):
    _, atoms, _, bonds = descriptors_of([smiles], tmp_path).graphs
    fragments, place = fragmenter.cut_bonds(len(atoms), bonds)
    masks = fragmenter.sum_over(fragments, place, 2.0 ** np.arange(len(atoms))).astype(int)
    assert sorted(masks) == sorted(
        sum(1 << atom for atom in piece) for piece in pieces_by_rdkit(Chem.MolFromSmiles(smiles))
    )
    for fragment, mask in zip(fragments, masks, strict=True):
        for end in fragment[[fragmenter.BOND_A, fragmenter.BOND_B]]:
            assert end < 0 or mask >> int(bonds[end >> 1, end & 1]) & 1


@pytest.mark.parametrize("smiles", ["CC1CC1OC", "OC1COC(OC2CCC2N)C1", "CN(C)C1CC2CC1C2CO"])
def test_a_third_cut_takes_a_linked_side_group_from_a_ring_fragment(smiles, tmp_path):
    _, atoms, _, bonds = descriptors_of([smiles], tmp_path).graphs
    two_cuts, place = fragmenter.cut_bonds(len(atoms), bonds)
    fragments = fragmenter.with_third_cuts(atoms, bonds, two_cuts, place)
    masks = fragmenter.sum_over(fragments, place, 2.0 ** np.arange(len(atoms))).astype(int)[len(two_cuts) :]
    mol = Chem.MolFromSmiles(Chem.CanonSmiles(smiles))  # in the descriptors' order of atoms
    links = [
        bond
        for bond in mol.GetBonds()
        if not bond.IsInRing()
        and any(atom.GetSymbol() != "C" and atom.GetDegree() > 1 for atom in (bond.GetBeginAtom(), bond.GetEndAtom()))
    ]
    rings = combinations([bond for bond in mol.GetBonds() if bond.IsInRing()], 2)
    expected = pieces_of_cuts(mol, [(*pair, link) for pair in rings for link in links])
    assert expected
    assert sorted(masks) == sorted(sum(1 << atom for atom in piece) for piece in expected)


def test_one_cut_explains_the_benzoyl_ion_of_the_benzoate_alone(tmp_path):
    graphs, shares = descriptors_of([ESTER, ITS_ISOMER], tmp_path).graphs, np.zeros((2, 2))
    explained_shares(graphs, np.arange(2), ELEMENT_DA, needs_for(BENZOYL_MZ, 99.9), shares)
    assert shares[:, 0] == pytest.approx([0.5, 0])


def test_a_fragment_may_keep_the_adducts_sodium(tmp_path):
    graphs, shares = descriptors_of([ESTER], tmp_path).graphs, np.zeros((2, 1, 2))
    for own, adduct in zip(shares, ("[M+Na]+", "[M+H]+"), strict=True):
        explained_shares(graphs, np.arange(1), ELEMENT_DA, needs_for(145.0260, adduct=adduct), own)
    assert shares[:, 0, 0].tolist() == [1, 0]


def test_a_shift_is_placed_on_the_part_that_differs(tmp_path):
    """The analog's benzoyl peak is shifted by CH2. Both have such a piece, but one differs outside it too."""
    graphs = descriptors_of(["CCCCOC(=O)c1ccc(C)cc1", "CC(C)(C)OC(=O)c1ccc(C)cc1", ESTER], tmp_path).graphs
    no, yes = np.array([[False]]), np.array([[True]])
    scores = np.zeros((2, 2, 1))
    for own, flags in zip(scores, [(no, yes), (yes, no)], strict=True):
        place_shifts(graphs, np.arange(2), ELEMENT_DA, needs_for(119.0491), graphs, np.array([2]), *flags, own)
    (right, elsewhere), (if_unshifted, _) = scores[:, :, 0]
    assert right == pytest.approx(1)
    assert max(elsewhere, if_unshifted) < 0.7
