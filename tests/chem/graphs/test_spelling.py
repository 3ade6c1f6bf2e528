import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.graphs.reading import read_graphs
from casmi_eval.chem.graphs.spelling import smiles_of

LINKS = [
    "C",
    "C=C",
    "C#C",
    "C(=O)",
    "N",
    "S(=O)(=O)",
    "c1ccc(Br)cc1",
    "c1cn[nH]c1",
    "C1CC2CC1C2",
    "[N+](C)(C)",
    "c1ccccc1-c1ccsc1",
]


@given(st.lists(st.sampled_from(LINKS), min_size=1, max_size=8))
def test_a_graph_is_spelt_as_what_it_was_read_from(links):
    smiles = parent_smiles("C" + "".join(links) + "Cl")
    (spelt,) = smiles_of(read_graphs([smiles]), np.array([0]))
    assert parent_smiles(spelt) == smiles
