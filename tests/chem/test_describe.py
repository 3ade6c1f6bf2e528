"""The compiled reader and fingerprints, against RDKit's own."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from casmi_eval.chem.canonical import parent_smiles, parents_and_causes
from casmi_eval.chem.describe import describe_batch, rdkit_fingerprint, rdkit_graph
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.chem.graphs.reading import read_graphs
from casmi_eval.chem.identity.skeletons import skeleton_of
from casmi_eval.chem.parent import atoms_mass_da, parse_parent

PLAIN = [
    *(
        "C",
        "O",
        "N#N",
        "BrCCl",
        "OB(O)c1ccccc1",
        "C[N+](C)(C)CCO",
        "C[S+](C)C",
        "CS(C)=O",
        "CS(=O)(=O)N",
        "CN=[N+]=[N-]",
    ),
    *(
        "OP(=O)(O)O",
        "CP(C)C",
        "C[PH](=O)O",
        "FS(F)(F)(F)(F)c1ccsc1",
        "O=I(=O)c1ccccc1",
        "[O-][n+]1ccccc1",
        "C=S",
        "C[O]",
    ),
    *("Cn1cnc2c1c(=O)n(C)c(=O)n2C", "c1ccc2[nH]ccc2c1", "c1ccccc1-c1ccco1", "Oc1cc2ccccc2[o+]c1", "C12C3C4C1C5C2C3C45"),
    *(
        "C[C@H](N)C(=O)O",
        "C/C=C/C(=O)[O-].[Na+]",
        "C1=CC=C2C=CC=CC2=C1",
        "c1ccc2c(c1)-c1ccccc1-2",
        "Cc1ccccc1" + "C1CC1" * 12,
    ),
]
LEFT_TO_RDKIT = [
    "[2H]C([2H])([2H])Oc1ccccc1",
    "C[Si](C)(C)O",
    "C[Se]C",
    "[13CH4]",
    "N[Pt](Cl)Cl",
    "c1cc[se]c1",
    "[CH3:1]O",
]
LINKS = [
    "C",
    "C=C",
    "C#C",
    "C(=O)",
    "N",
    "O",
    "S(=O)(=O)",
    "P(=O)(O)",
    "c1ccc(Cl)cc1",
    "c1cn[nH]c1",
    "C1CC1",
    "[N+](C)(C)",
]


def assert_as_rdkit_has_them(texts):
    facts, arrays = describe_batch(texts)
    for row, text in enumerate(texts):
        parent = parse_parent(text)
        Chem.RemoveStereochemistry(parent)
        assert facts.smiles[row] == Chem.MolToSmiles(parent)
        mol, own = Chem.MolFromSmiles(facts.smiles[row]), Descriptors(arrays).take(np.array([row]))
        atoms, bonds = rdkit_graph(mol)
        assert own.graphs[1].tolist() == atoms.tolist(), text
        assert sorted([*sorted(bond[:2]), bond[2]] for bond in own.graphs[3].tolist()) == bonds.tolist(), text
        for name, words in own.fingerprints.items():
            assert (words[0] == rdkit_fingerprint(name, mol)).all(), (name, text)
        assert facts.formula[row] == CalcMolFormula(mol)
        assert facts.mass_da[row] == pytest.approx(atoms_mass_da(mol), abs=1e-8)
        assert (facts.charge[row], facts.skeleton[row]) == (Chem.GetFormalCharge(mol), skeleton_of(mol)), text


def test_each_kind_of_atom_and_bond():
    texts = [*LEFT_TO_RDKIT[:3], *PLAIN, *LEFT_TO_RDKIT[3:]]
    is_read = np.diff(read_graphs([parent_smiles(text) for text in texts]).atom_starts) > 0
    assert is_read.tolist() == [text in PLAIN for text in texts]
    assert_as_rdkit_has_them(texts)


def test_the_examples_structures(example):
    assert_as_rdkit_has_them(pd.read_csv(example / "solution.csv")["smiles"].tolist())


@given(st.lists(st.sampled_from(LINKS), min_size=1, max_size=8), st.booleans())
def test_made_up_chains_and_large_rings(links, is_a_ring):
    chain = "".join(links)
    assert_as_rdkit_has_them([f"C9{chain}CC9" if is_a_ring else f"C{chain}C"])


def test_an_unusable_one_has_a_cause_and_no_mass():
    texts = ["c1cccc1", "C(C)(C)(C)(C)C", "C*", "CCO"]
    causes = ["unparseable SMILES", "unparseable SMILES", "structure with a wildcard atom", ""]
    assert [cause for _, cause in parents_and_causes(texts)] == causes
    assert np.isnan(describe_batch(texts)[0].mass_da).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("drawn", "described"),
    [
        ("[NH3+]C(CCC(=O)O)C(=O)[O-]", "NC(CCC(=O)O)C(=O)O"),
        ("C[NH+](C)NC(=O)CCC(=O)[O-]", "CN(C)NC(=O)CCC(=O)O"),
        ("[NH3+]CCOP(=O)([O-])Oc1ccc([N+](=O)[O-])cc1", "NCCOP(=O)(O)Oc1ccc([N+](=O)[O-])cc1"),
        ("C[N+](C)(C)CCCCC([NH3+])(C(=O)[O-])C(=O)[O-]", "C[N+](C)(C)CCCCC(N)(C(=O)O)C(=O)[O-]"),
    ],
)
def test_a_zwitterion_is_described_as_its_neutral_form_and_keeps_its_spelling(drawn, described):
    facts, arrays = describe_batch([drawn, described])
    assert facts.smiles[0] == Chem.CanonSmiles(drawn)
    assert facts.mass_da[0] == facts.mass_da[1] and facts.charge.tolist() == [0, 0]
    for name in ("morgan", "pairs"):
        assert np.array_equal(*arrays[name])
    assert np.array_equal(*np.split(arrays["atoms"], 2))
