from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.MolStandardize.rdMolStandardize import TautomerEnumerator

from casmi_eval.chem.identity.keys import same_structure, structure_key
from casmi_eval.chem.identity.tautomer_space import may_meet, spaces_are_apart, tautomer_space
from casmi_eval.chem.identity.tautomers import hydrogen_map, may_be_tautomers, possible_tautomers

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


def assert_shortcuts_hold(smiles):
    enumerator = TautomerEnumerator()
    enumerator.SetMaxTransforms(60)
    enumerator.SetReassignStereo(False)
    tautomers = enumerator.Enumerate(Chem.MolFromSmiles(smiles)).smiles
    space = tautomer_space(smiles, 1000)
    assert space is None or len(tautomers) <= space.n_tautomers, smiles
    for tautomer in tautomers:
        assert may_be_tautomers(hydrogen_map(smiles), hydrogen_map(tautomer)), (smiles, tautomer)
        if space and (other := tautomer_space(tautomer, 1000)):
            assert may_meet(space, other._replace(systems=[])), (smiles, tautomer)


@given(chains)
def test_no_tautomer_is_ever_ruled_out_or_left_uncounted(smiles):
    assert_shortcuts_hold(smiles)


@pytest.mark.parametrize("acceptor", ["C(=O)C", "C(=N)C", "C(=S)C", "N=O", "c1ccccn1"])
def test_a_hydrogen_is_followed_however_far_rdkit_moves_it(acceptor):
    for donor, n_double_bonds in product(["C", "CCC", "N", "O"], range(7)):
        assert_shortcuts_hold(donor + "C=C" * n_double_bonds + acceptor)


@pytest.mark.parametrize(
    ("smiles", "n_tautomers"),
    [
        ("CCCCO", 1),
        ("CC(=O)CC", 3),
        ("CC(=O)CCCOCCCC(=O)CC", 9),
        ("c1ccccc1CCCCOC", 1),
        ("CC[N+](=O)[O-]", 2),
        ("CCC=NO", 2),
    ],
)
def test_a_space_has_the_tautomers_that_rdkit_finds(smiles, n_tautomers):
    assert len(TautomerEnumerator().Enumerate(Chem.MolFromSmiles(smiles))) == n_tautomers
    assert tautomer_space(smiles, 1000).n_tautomers == n_tautomers


@pytest.mark.parametrize(
    "smiles",
    ["O=C1C=CCO1", "Cc1cccc(=O)n1C", "Cc1cccc[n+]1C", "Oc1ccc([N+](=O)[O-])cc1", "Oc1ccc2cccc2cc1", "Oc1ccccc1"],
)
def test_rings_with_rules_of_their_own_are_followed(smiles):
    assert tautomer_space(smiles, 1000) is not None
    assert_shortcuts_hold(smiles)


@pytest.mark.parametrize(
    "smiles", ["CC=C=O", "CC(=O)O[Na]", "CP(O)O", "OS(=O)C(N)=N", "[2H]CC=O", "C[CH]C=O", "C#N", "NCC(=O)" * 8 + "O"]
)
def test_unusual_and_large_systems_have_no_space(smiles):
    assert tautomer_space(smiles, 1000) is None


def test_spaces_tell_apart_what_the_hydrogen_map_cannot():
    conjugated, ester = "CCC=CC(=O)OC", "CC=CCC(=O)OC"
    assert structure_key(conjugated) != structure_key(ester)
    assert may_be_tautomers(hydrogen_map(conjugated), hydrogen_map(ester))
    assert spaces_are_apart(conjugated, ester, 1000)
    assert not spaces_are_apart("CCC=CC(=O)C", "CC=CCC(=O)C", 1000)


@pytest.mark.parametrize("other", ["N=C(N)CC", "NC(N)=CC", "[H]/N=C(\\N)CC", "[H]/N=C(/N)CC"])
def test_a_hydrogen_that_is_kept_for_stereochemistry_is_judged_by_the_key(other):
    kept = "CC/C(N)=N/[H]"
    assert same_structure(kept, other) == (structure_key(kept) == structure_key(other))


@pytest.mark.parametrize(
    ("first", "second"),
    [("CCC=CCCCCC(=O)O", "CCCC=CCCCC(=O)O"), ("CC(=O)CCCCC(O)CC", "CC(O)CCCCC(=O)CC"), ("CC(=O)CC", "CC(O)CC")],
)
def test_distant_hydrogens_rule_a_pair_out(first, second):
    assert structure_key(first) != structure_key(second)
    assert not may_be_tautomers(hydrogen_map(first), hydrogen_map(second))


def test_a_zwitterion_is_not_ruled_out():
    assert may_be_tautomers(hydrogen_map("[NH3+]CCCC(=O)[O-]"), hydrogen_map("NCCCC(=O)O"))


def test_look_alikes_are_paired_as_by_trying_each_pair():
    links = ["CC", "C=C"]
    chains = ["".join(chosen) for chosen in product(links, repeat=5)]
    texts = [end + chain + "C(=O)C" for chain in chains for end in ("OC", "O=C")] + ["[Na]OC" + chains[0] + "C(=O)C"]
    expected = [pair for pair in combinations(sorted(texts), 2) if may_be_tautomers(*map(hydrogen_map, pair))]
    assert len(texts) < len(expected) < len(texts) ** 2 / 8
    assert possible_tautomers(texts) == expected
