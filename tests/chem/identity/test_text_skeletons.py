"""The graph that is read from the text must be RDKit's, or a right guess could be passed over."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from casmi_eval.chem.identity.skeletons import scaffold_hash, skeleton_of, written_skeletons
from casmi_eval.chem.identity.text_skeletons import text_skeletons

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
TOKENS += ["[", "]", "%", "\0", "é", "[Hg]", "[13CH3+]", "@", "H"]


@pytest.mark.parametrize("smiles", STRUCTURES)
def test_every_spelling_has_rdkits_skeleton_and_scaffold(smiles):
    mol = Chem.MolFromSmiles(smiles)
    spellings = [smiles, *Chem.MolToRandomSmilesVect(mol, 20, randomSeed=1)]
    assert set(written_skeletons(spellings).values()) == {skeleton_of(mol)}
    assert set(text_skeletons(spellings)) == {skeleton_of(mol)}
    # With a name after it, a SMILES is left to RDKit.
    assert text_skeletons([f"{smiles} name"]) == [None]
    assert set(map(scaffold_hash, spellings)) == {scaffold_hash(f"{smiles} name")}


@given(st.lists(st.lists(st.sampled_from(TOKENS), min_size=1, max_size=9).map("".join), min_size=30, max_size=30))
def test_any_text_that_rdkit_reads_gets_its_skeleton(texts):
    skeletons = written_skeletons(texts)
    for text, plain in zip(texts, text_skeletons(texts), strict=True):
        if (mol := Chem.MolFromSmiles(text, sanitize=False)) is not None:
            assert skeletons[text] == skeleton_of(mol)
            assert plain in (None, skeletons[text])


def test_broken_and_oversized_texts_are_left_to_rdkit():
    texts = [
        "",
        "[",
        "[1",
        "[C",
        "[CH",
        "C%",
        "C%1",
        "C1",
        "C(",
        "C)",
        "C\0C",
        "C" * 251,
        "C" + "(" * 999,
        "C" + "11" * 1001,
    ]
    assert text_skeletons([*texts, "CO"]) == [None] * len(texts) + [skeleton_of(Chem.MolFromSmiles("OC"))]


def test_many_texts_get_the_skeletons_that_few_do():
    texts = ["C" * length + end for length in range(1, 60) for end in ("O", "[2H]", "O.[Na+]", "c1ccccc1", "(")]
    alone = {text: skeleton for one in texts for text, skeleton in written_skeletons([one]).items()}
    assert {text: skeleton for text, skeleton in written_skeletons(texts).items() if text in alone} == alone
