from itertools import combinations, product
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.MolStandardize.rdMolStandardize import TautomerEnumerator

from casmi_eval.chem.identity.keys import structure_key
from casmi_eval.chem.identity.tautomer_ceiling import tautomer_ceiling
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
    assert len(tautomers) <= tautomer_ceiling(smiles), smiles
    for tautomer in tautomers:
        assert may_be_tautomers(hydrogen_map(smiles), hydrogen_map(tautomer)), (smiles, tautomer)


@given(chains)
def test_no_tautomer_is_ever_ruled_out_or_left_uncounted(smiles):
    assert_shortcuts_hold(smiles)


@pytest.mark.parametrize("acceptor", ["C(=O)C", "C(=N)C", "C(=S)C", "N=O", "c1ccccn1"])
def test_a_hydrogen_is_followed_however_far_rdkit_moves_it(acceptor):
    for donor, n_double_bonds in product(["C", "CCC", "N", "O"], range(7)):
        assert_shortcuts_hold(donor + "C=C" * n_double_bonds + acceptor)


@pytest.mark.parametrize(
    ("smiles", "ceiling"),
    [
        ("CCCCO", 1),
        ("CC(=O)CC", 3),
        ("CC(=O)CCCOCCCC(=O)C", 9),
        ("c1ccccc1CCCCOC", 1),
        ("Oc1ccccc1", 5),
        ("CC[N+](=O)[O-]", inf),
        ("CC=C=O", inf),
        ("CC=CC=NO", inf),
        ("CC(=O)O[Na]", inf),
        ("NC" + "C(=CO)" * 36 + "C", inf),
    ],
)
def test_the_ceiling_counts_the_layouts_of_double_bonds(smiles, ceiling):
    assert tautomer_ceiling(smiles) == ceiling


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
