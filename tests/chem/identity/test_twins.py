import pytest

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.identity.skeletons import scaffold_hash
from casmi_eval.chem.identity.twins import twin_groups


@pytest.mark.parametrize("if_open", ["keys", "search", "apart", "together"])
def test_twins_are_grouped_with_the_plausible_tautomer_first(if_open):
    enol, ketone, other = (parent_smiles(text) for text in ("CCCCC(O)=CC", "CCCCC(=O)CC", "C=CCCC(O)CC"))
    assert twin_groups([enol, other, ketone], "contest", if_open) == [[ketone, enol]]
    assert twin_groups([enol, other, ketone], "inchikey14", if_open) == []


@pytest.mark.parametrize("if_open", ["keys", "search", "apart", "together"])
def test_an_ion_is_the_twin_of_the_neutral_form_that_has_its_key(if_open):
    ion, neutral = "CC(=O)[O-]", "CC(=O)O"
    assert [set(group) for group in twin_groups([ion, neutral], "contest", if_open)] == [{ion, neutral}]


def test_a_scaffold_ignores_side_chains_and_tautomerism():
    assert scaffold_hash("Oc1ccccn1") == scaffold_hash("O=c1cccc[nH]1") == scaffold_hash("CCCc1ccncc1")
    assert len({scaffold_hash(text) for text in ("c1ccncc1", "c1ccccc1", "CCO", "CCCO")}) == 4
