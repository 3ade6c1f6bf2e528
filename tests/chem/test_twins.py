import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.MolStandardize.rdMolStandardize import TautomerEnumerator

from casmi_eval.chem.describe import parent_smiles
from casmi_eval.chem.identity import structure_key
from casmi_eval.chem.scaffold import scaffold_hash
from casmi_eval.chem.tautomers import hydrogen_map, may_be_tautomers
from casmi_eval.chem.twins import twin_groups

LINKS = [
    "C",
    "C=C",
    "C(=O)",
    "C(O)",
    "N",
    "C(=N)",
    "O",
    "c1ccc(O)cc1",
    "c1cc(=O)[nH]cc1",
    "C([N+](=O)[O-])",
    "S(=O)",
    "C(=NO)",
]
chains = st.lists(st.sampled_from(LINKS), min_size=2, max_size=6).map(lambda links: "C" + "".join(links) + "C")


@given(chains)
def test_no_tautomer_is_ever_ruled_out(smiles):
    enumerator = TautomerEnumerator()
    enumerator.SetMaxTransforms(60)
    for tautomer in enumerator.Enumerate(Chem.MolFromSmiles(smiles)).smiles:
        assert may_be_tautomers(hydrogen_map(smiles), hydrogen_map(tautomer))


@pytest.mark.parametrize(
    ("first", "second"),
    [("CCC=CCCCCC(=O)O", "CCCC=CCCCC(=O)O"), ("CC(=O)CCCCC(O)CC", "CC(O)CCCCC(=O)CC"), ("CC(=O)CC", "CC(O)CC")],
)
def test_distant_hydrogens_rule_a_pair_out(first, second):
    assert structure_key(first) != structure_key(second)
    assert not may_be_tautomers(hydrogen_map(first), hydrogen_map(second))


def test_a_zwitterion_is_not_ruled_out():
    assert may_be_tautomers(hydrogen_map("[NH3+]CCCC(=O)[O-]"), hydrogen_map("NCCCC(=O)O"))


@pytest.mark.parametrize("if_open", ["keys", "apart", "together"])
def test_twins_are_grouped_with_the_plausible_tautomer_first(if_open):
    enol, ketone, other = (parent_smiles(text) for text in ("CCCCC(O)=CC", "CCCCC(=O)CC", "C=CCCC(O)CC"))
    assert twin_groups([enol, other, ketone], "contest", if_open) == [[ketone, enol]]
    assert twin_groups([enol, other, ketone], "inchikey14", if_open) == []


def test_a_scaffold_ignores_side_chains_and_tautomerism():
    assert scaffold_hash("Oc1ccccn1") == scaffold_hash("O=c1cccc[nH]1") == scaffold_hash("CCCc1ccncc1")
    assert len({scaffold_hash(text) for text in ("c1ccncc1", "c1ccccc1", "CCO", "CCCO")}) == 4
