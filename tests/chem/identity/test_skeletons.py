import pytest
from rdkit import Chem

from casmi_eval.chem.identity.skeletons import skeleton_of, skeletons_of

DIFFERENT = ["C", "O", "CCO", "COC", "CCCCCCCCC(O)CCCCCCCC(=O)O", "CCCCCCCC(O)CCCCCCCCC(=O)O", "C1CCCCC1", "CC1CCCC1"]


def test_a_batch_gives_what_each_gives_alone():
    mols = [Chem.MolFromSmiles(text) for text in [*DIFFERENT, "", "CC(=O)O[Na]", "C" * 300]]
    assert skeletons_of(mols).tolist() == [skeleton_of(mol) for mol in mols]
    assert len(set(skeletons_of(mols))) == len(mols)
    assert skeletons_of([]).tolist() == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Oc1ccccn1", "N1C=CC=CC1=O"),
        ("[2H]C([H])([H])O", "CO"),
        ("CC(=O)O[Na]", "[Na+].[O-]C(C)=O"),
        ("C/C=C/[C@H](N)O", "OC([NH3+])C=CC"),
    ],
)
def test_bond_orders_hydrogens_and_bonds_to_metals_do_not_count(first, second):
    mols = [Chem.MolFromSmiles(text, sanitize=sanitize) for text in (first, second) for sanitize in (True, False)]
    assert len(set(skeletons_of(mols))) == 1
