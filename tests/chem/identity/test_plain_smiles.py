"""The graph that is read from the text must be RDKit's, or a right guess could be passed over."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from casmi_eval.chem.identity.plain_smiles import plain_graph
from casmi_eval.chem.identity.skeletons import scaffold_hash, skeleton_of, written_skeletons

STRUCTURES = [
    "C",
    "ClC(Br)(I)CB(O)O",
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "C[C@@H]1CC[C@]2(C/C=C\\C#N)[13CH2]C12",
    "[O-][N+](=O)c1ccc(cc1)-c1cc[nH]c1CCC1CC1",
    "C12C3C4C1C5C2C3C45",
    "CP(=O)(O)SCc1ccsc1",
    "CC(=O)[O-].[Na+]",
    "[2H]C1CC1[Se]C",
]
TOKENS = [*"CCCCNOScnB()()1122=#-/.", "Cl", "Br", "[nH]", "[C@@H]", "[O-]", "[Sc]", "[Co]", "[H]", "%10", "l", " "]


@pytest.mark.parametrize("smiles", STRUCTURES)
def test_every_spelling_has_rdkits_skeleton_and_scaffold(smiles):
    mol = Chem.MolFromSmiles(smiles)
    spellings = [smiles, *Chem.MolToRandomSmilesVect(mol, 20, randomSeed=1)]
    assert set(written_skeletons(spellings).values()) == {skeleton_of(mol)}
    # With a name after it, a SMILES is left to RDKit.
    assert plain_graph(f"{smiles} name") is None
    assert set(map(scaffold_hash, spellings)) == {scaffold_hash(f"{smiles} name")}


@given(st.lists(st.lists(st.sampled_from(TOKENS), min_size=1, max_size=9).map("".join), min_size=30, max_size=30))
def test_any_text_that_rdkit_reads_gets_its_skeleton(texts):
    skeletons = written_skeletons(texts)
    for text in texts:
        if (mol := Chem.MolFromSmiles(text, sanitize=False)) is not None:
            assert skeletons[text] == skeleton_of(mol)
