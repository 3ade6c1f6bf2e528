"""What the kernels take from a SMILES in any spelling is what RDKit takes from it."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

from casmi_eval.chem import counter_ions
from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.graphs import text_prints as prints_module
from casmi_eval.chem.graphs.text_parents import main_parts
from casmi_eval.chem.graphs.text_prints import text_prints
from casmi_eval.chem.graphs.text_weights import weigh_texts
from casmi_eval.chem.tanimoto import tanimoto

EVERYDAY = [
    "CN1C=NC2=C1C(=O)N(C(=O)N2C)C",
    "C[C@@H](C(=O)O)N",
    "C/C=C\\C(=O)OC%12CCC%12",
    "c1ccc2[nH]ccc2c1Br",
    "O=c1ccoc2sccc12",
    "c1cc[se]c1",
    "CS(=O)(=O)NP(=O)(O)OB(O)O",
    "C1=CC(=CC=C1[N+](=O)[O-])Cl",
    "CCN=[N+]=[N-]",
    "C[N+](C)(C)CC(=O)[O-]",
    "[NH3+]CC(=O)[O-]",
    "[NH3+]CCCCC([NH3+])C(=O)[O-].[Cl-]",
    "C[n+]1ccccc1.[I-]",
    "C[N+](C)(C)CCC[NH+](C)C.[Br-].[Br-]",
    "CC(=O)OC1=CC=CC=C1C(=O)[O-].CC(=O)OC1=CC=CC=C1C(=O)[O-].[Ca+2]",
    "[O-]c1ccc(cc1)[N+](=O)[O-].[K+].O.O",
    "[H+].CCCCN.[Cl-]",
    "CCON.Cl",
    "CNCC#C.CC1=CC=C(C=C1)S(=O)(=O)O",
    "C[N+](C)(C)CCO.OC(=O)C(O)C(O)C(=O)[O-]",
    "CCCCCl.CCCCBr",
    "[2H]C([2H])([2H])OC1=CC=CC=[13CH]1",
    "[H]/N=C(\\N)CC[18F]",
    "CCCC[Sn](CCCC)(CCCC)Cl",
    "C[Si](C)(C)C#[C-].[Li+]",
    "[CH2]C1=CC=CC=C1",
    "OS(=O)(=O)O.N",
]
ODD = [
    "C[C+](C)C",
    "C[N+](C)(CC(=O)[O-])CCS(=O)(=O)[O-].[Na+]",
    "C[N+](C)(C)CC(C[N+](C)(C)C)C(=O)[O-].[Br-]",
    "F[B-](F)(F)c1ccccc1.[K+]",
    "N->[Pt](<-N)(Cl)Cl",
    "[CH3:1]CO",
    "CCO ethanol",
    "C1.C1CO",
    "CCCCO.CCCOC",
    "[2H][N+]([2H])([2H])CC",
    "C=c1ccccc1=c1ccccc1=C",
    "[235U]",
    "C[N+](C)(C)CCO.O=C1OC(C(O)C[O-])C(O)=C1O",
]


def spellings(smiles):
    mol = Chem.MolFromSmiles(smiles)
    kekule = Chem.Mol(mol)
    Chem.Kekulize(kekule, clearAromaticFlags=True)
    shuffled = [text for each in (mol, kekule) for text in Chem.MolToRandomSmilesVect(each, 4, randomSeed=1)]
    return [smiles, *shuffled, Chem.MolToSmiles(mol, allHsExplicit=True, allBondsExplicit=True)]


def assert_weighed_as_by_rdkit(texts):
    weights, (facts, arrays) = weigh_texts(texts), describe_batch(texts)
    usable = np.isfinite(facts.mass_da)
    assert weights.mass_da[usable] == pytest.approx(facts.mass_da[usable], abs=1e-8)
    assert weights.charge[usable].tolist() == facts.charge[usable].tolist()
    assert weights.formulas[usable].tolist() == arrays["formulas"][usable].tolist()
    return weights


@pytest.mark.parametrize("smiles", EVERYDAY)
def test_everyday_texts_need_no_rdkit(smiles):
    weights = assert_weighed_as_by_rdkit(spellings(smiles))
    assert weights.n_by_rdkit == 0
    assert np.isfinite(weights.mass_da).all()


def test_odd_texts_are_left_to_rdkit():
    weights = assert_weighed_as_by_rdkit(ODD)
    assert weights.n_by_rdkit == len(ODD)
    assert not weights.causes


def test_no_known_part_of_a_salt_outranks_a_small_compound():
    parts = counter_ions.SOLVENTS | counter_ions.COUNTER_IONS | counter_ions.EITHER
    weights = assert_weighed_as_by_rdkit([f"{part}.NCC#C" for part in parts.values()])
    assert set(weights.mass_da) == set(weigh_texts(["NCC#C"]).mass_da)
    assert weights.n_by_rdkit == 0


def ions_of(smiles):
    """With a proton more or less on each atom that allows it, and on all of those at once."""
    mol = Chem.MolFromSmiles(smiles)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    for charge, pattern in ((-1, "[#7,#8;!H0]"), (-1, "[$(O[C,S]=O);H1]"), (1, "[#7,#8;+0]"), (1, "[#7;+0]")):
        sites = mol.GetSubstructMatches(Chem.MolFromSmarts(pattern))
        for chosen in [*sites, sum(sites, ())]:
            ion = Chem.Mol(mol)
            for atom in map(ion.GetAtomWithIdx, chosen):
                atom.SetNumExplicitHs(atom.GetTotalNumHs() + charge)
                atom.SetFormalCharge(charge)
                atom.SetNoImplicit(True)
            yield Chem.MolToSmiles(ion)


def test_an_ion_of_a_known_part_stands_as_it_does_for_rdkit():
    parts = counter_ions.SOLVENTS | counter_ions.COUNTER_IONS | counter_ions.EITHER
    assert_weighed_as_by_rdkit(sorted({f"{ion}.NCC#C" for part in parts.values() for ion in ions_of(part)}))


@pytest.mark.parametrize(
    "text",
    ["", ".", "C.", "C(C", "CC)", "C1CC", "C11", "C()C", "CC=", "[C", "[Xx]", "C\0C", "CéC", "*C", "[H+]",
     "C(C)(C)(C)(C)C", pytest.param("C" * 251, id="atoms"), pytest.param("C" * 5001, id="characters")],
)  # fmt: skip
def test_an_unusable_text_has_the_cause_that_rdkit_gives(text):
    weights = weigh_texts(["CCO", text, "CCN"])
    assert weights.causes == {1: parents_and_causes([text])[0][1]}
    assert np.isnan(weights.mass_da).tolist() == [False, True, False]
    prints, hashes = text_prints(["CCO", text, "C("])
    assert not prints[1].any()
    assert len(set(hashes)) == 3


_TOKENS = [*"CCCCNOSPFcnos()=#.1/", "Cl", "[O-]", "[N+]", "[NH+]", "[N-]", "[S+]", "[2H]", "[H]", "[Na+]", "c1ccccc1"]


@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_any_text_that_rdkit_reads_is_weighed_alike(seed):
    rng = np.random.default_rng(seed)
    assert_weighed_as_by_rdkit(["".join(rng.choice(_TOKENS, rng.integers(1, 9))) for _ in range(300)])


@pytest.mark.parametrize("smiles", EVERYDAY + ODD)
def test_all_spellings_and_the_parent_share_a_print(smiles):
    prints, hashes = text_prints([*spellings(smiles), parents_and_causes([smiles])[0][0]])
    assert prints[0].any()
    assert (prints == prints[0]).all()
    assert len(set(hashes)) == 1


def test_rdkit_leads_to_the_same_prints(monkeypatch):
    prints, hashes = text_prints(EVERYDAY)
    monkeypatch.setattr(prints_module, "_fill", lambda *_: np.zeros(len(EVERYDAY), bool))
    by_rdkit = text_prints(EVERYDAY)
    assert (by_rdkit[0] == prints).all()
    assert by_rdkit[1].tolist() == hashes.tolist()


def test_the_hash_joins_stereoisomers_and_parts_other_isomers():
    assert len(set(text_prints(["C[C@@H](N)C=CC", "C[C@H](N)/C=C/C", "CC([NH3+])C=CC.[Cl-]"])[1])) == 1
    chains = [f"{'C' * before}C=C{'C' * (60 - before)}O" for before in range(60)]
    isomers = ["C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1", "CC(=O)CC", "CC(O)=CC", "Cc1ccccc1O", "Cc1cccc(O)c1", *chains]
    assert len(set(text_prints(isomers)[1])) == len(isomers)


def test_prints_count_features_and_rank_an_analog_above_a_stranger():
    prints, _ = text_prints(["CCCCCCc1ccccc1O", "CCCCCc1ccccc1O", "C" * 20 + "c1ccccc1O", "CN1CCN(CC1)S(C)(=O)=O"])
    itself, analog, longer, stranger = tanimoto(prints[:1], prints)[0]
    assert itself == 1 > analog > 0.7 > 0.2 > stranger
    assert 0.7 < longer < 1


def test_a_slice_of_an_arrow_column_is_read_from_its_own_start():
    column = pa.array(["CCCC", "CCO", "C[C+](C)C", "N"])
    assert weigh_texts(column.slice(1, 2)).mass_da.tolist() == weigh_texts(["CCO", "C[C+](C)C"]).mass_da.tolist()
    assert len(weigh_texts([]).mass_da) == len(text_prints([])[1]) == 0


def test_a_parent_without_a_heavy_atom_has_a_print():
    assert text_prints(["[HH].[Na+]", "[2H][2H].[Na+]"])[0].any(axis=1).all()


def test_a_salt_that_is_cut_to_its_main_part_keeps_its_parent_or_its_fault():
    texts = [*EVERYDAY, *ODD, "CCCCCN.c1cc1C", "c1ccccccc1C(c)C.Cl", "CCCCN.*"]
    shortened = main_parts(texts)
    assert not any("." in text for text in shortened[: len(EVERYDAY)])
    assert parents_and_causes(shortened) == parents_and_causes(texts)
