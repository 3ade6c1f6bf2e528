import pytest
from rdkit import Chem

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.graphs.blocks import NO_KEY, block_keys
from casmi_eval.chem.identity.keys import quick_formula

SN_ISOMERS = {
    "monoacylglycerol": ("CCCCCCCC(=O)OCC(O)CO", "CCCCCCCC(=O)OC(CO)CO"),
    "swapped chains": ("CCCCCC(=O)OCC(COP(=O)(O)O)OC(=O)CCC=CC", "CC=CCCC(=O)OCC(COP(=O)(O)O)OC(=O)CCCCC"),
}
OF_THE_SAME_PIECES = {
    "double bond": ("CCCCCCCCC=CCCCCCCCC(=O)O", "CCCCCCC=CCCCCCCCCCC(=O)O"),
    "sn position and double bond": ("CCC=CCCC(=O)OCC(O)CO", "CC=CCCCC(=O)OC(CO)CO"),
    "leucine and isoleucine": ("CC(C)CC(N)C(=O)O", "CCC(C)C(N)C(=O)O"),
    "ring position": ("O=C(O)c1ccccc1O", "O=C(O)c1ccc(O)cc1"),
    "one drawn as a zwitterion": ("CC(C)CC([NH3+])C(=O)[O-]", "CCC(C)C(N)C(=O)O"),
    "place on a sugar": ("CC(=O)OC1C(O)OC(CO)C(O)C1O", "CC(=O)OC1C(O)C(O)OC(CO)C1O"),
    "branched polyol": ("OCC(O)C(O)C(O)CO", "OCC(O)C(O)(CO)CO"),
}
OF_OTHER_PIECES = {
    "head group": ("CCCCCCC(=O)OCC(O)COP(=O)(O)OCCN", "CCCC(=O)OCC(O)COP(=O)([O-])OCC[N+](C)(C)C"),
    "lengths of chains": ("CCCCCC(=O)OCC(CO)OC(=O)CCC", "CCCCC(=O)OCC(CO)OC(=O)CCCC"),
    "double bond in the other chain": ("CC=CCC(=O)OCC(CO)OC(=O)CCC", "CCCCC(=O)OCC(CO)OC(=O)C=CC"),
    "place of a hydroxyl in a chain": ("CCCC(O)CCCC(=O)O", "CCC(O)CCCCC(=O)O"),
    "order of residues": ("CC(N)C(=O)NCC(=O)O", "CC(NC(=O)CN)C(=O)O"),
    "acid and ester": ("Cc1ccccc1C(=O)O", "COC(=O)c1ccccc1"),
    "two methyls and an ethyl": ("Cc1ccc(O)c(C)c1", "CCc1ccc(O)cc1"),
    "methyl on nitrogen or carbon": ("Cn1ccc2ccccc21", "Cc1c[nH]c2ccccc12"),
    "ring system": ("Nc1cnccn1", "Nc1ncccn1"),
}


def shared_keys(pair):
    assert quick_formula(pair[0]) == quick_formula(pair[1])
    keys = block_keys(list(map(parent_smiles, pair)))
    return {name for name, (first, second) in keys._asdict().items() if first == second}


@pytest.mark.parametrize("name", SN_ISOMERS)
def test_sn_isomers_share_both_keys(name):
    assert shared_keys(SN_ISOMERS[name]) == {"pieces", "sn_positions"}


@pytest.mark.parametrize("name", OF_THE_SAME_PIECES)
def test_isomers_within_a_block_share_their_pieces(name):
    assert shared_keys(OF_THE_SAME_PIECES[name]) == {"pieces"}


@pytest.mark.parametrize("name", OF_OTHER_PIECES)
def test_isomers_that_break_otherwise_share_no_key(name):
    assert shared_keys(OF_OTHER_PIECES[name]) == set()


def test_keys_do_not_depend_on_the_order_of_atoms():
    for smiles, _ in (SN_ISOMERS | OF_THE_SAME_PIECES | OF_OTHER_PIECES).values():
        spellings = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 10, randomSeed=1)
        for keys in block_keys(spellings):
            assert len(set(keys)) == 1
            assert keys[0] != NO_KEY


def test_only_a_plain_structure_has_a_key():
    assert (block_keys(["C[Se]C", "[13CH4]", "", "C"]).pieces == NO_KEY).tolist() == [True, True, True, False]
