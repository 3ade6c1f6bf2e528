import pytest
from rdkit import Chem

from casmi_eval.chem import counter_ions
from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.parent import parse_parent, without_zwitterion

PYRANTEL = "CN1CCCN=C1C=Cc1cccs1"
ASPIRIN = "CC(=O)Oc1ccccc1C(=O)O"
LYSINE = "NCCCCC(N)C(=O)O"
CITRIC_ACID = "O=C(O)CC(O)(CC(=O)O)C(=O)O"


@pytest.mark.parametrize(
    ("salt", "parent"),
    [
        (f"{PYRANTEL}.O=C([O-])c1cc2ccccc2c(Cc2c(O)c(C(=O)[O-])cc3ccccc23)c1O", PYRANTEL),
        ("CNC[C@H](O)[C@@H](O)[C@H](O)[C@H](O)CO.O=C(O)c1ccccc1O", "O=C(O)c1ccccc1O"),
        ("NCCS.O=C(O)[C@H](O)[C@@H](O)C(=O)O.O", "NCCS"),
        ("C[n+]1ccccc1.Cc1ccc(S(=O)(=O)[O-])cc1", "C[n+]1ccccc1"),
        (f"{ASPIRIN}.{LYSINE}", ASPIRIN),
        ("C[N+](C)(C)CCO.O=C([O-])CC(O)(CC(=O)O)C(=O)O", "C[N+](C)(C)CCO"),
        (f"{LYSINE}.CC(=O)O", LYSINE),
        (f"{CITRIC_ACID}.CCO", CITRIC_ACID),
        ("[Na+].[Na+].[Na+].O=C([O-])CC(O)(CC(=O)[O-])C(=O)[O-]", CITRIC_ACID),
        ("CC(=O)[O-].[NH4+]", "CC(=O)O"),
        (f"{ASPIRIN}.{PYRANTEL}", PYRANTEL),
    ],
)
def test_the_parent_is_the_largest_part_that_is_no_counter_ion(salt, parent):
    assert Chem.MolToSmiles(parse_parent(salt)) == Chem.CanonSmiles(parent)


def test_every_listed_part_yields_to_a_small_compound():
    listed = counter_ions.SOLVENTS | counter_ions.COUNTER_IONS | counter_ions.EITHER
    parents = {name: Chem.MolToSmiles(parse_parent(f"{smiles}.NCCS")) for name, smiles in listed.items()}
    assert parents == dict.fromkeys(listed, "NCCS")


@pytest.mark.parametrize("ion", ["CCCCn1cc[cH+]cc1", "c1ccc[cH+]cc1", "CC[CH+]CC", "CC[BH-](CC)CC"])
def test_an_ion_that_no_proton_neutralises_stays_as_drawn(ion):
    assert parent_smiles(ion) == Chem.CanonSmiles(ion)


def test_a_pyridinium_weighs_the_same_wherever_its_charge_is_drawn():
    facts = describe_batch(["CCCCn1cc[cH+]cc1", "CCCC[n+]1ccccc1"])[0]
    assert facts.mass_da.tolist() == pytest.approx([136.1126, 136.1126], abs=1e-4)
    assert facts.charge.tolist() == [1, 1]


def test_a_betaine_with_its_charge_on_carbon_is_no_zwitterion():
    betaine = Chem.CanonSmiles("[O-]C(=O)Cn1cc[cH+]cc1")
    assert without_zwitterion(betaine) == betaine


@pytest.mark.parametrize(
    ("ion", "neutral"),
    [
        ("CC[NH3+]", "CCN"),
        ("c1cc[cH-]c1", "C1=CCC=C1"),
        ("C[c-]1c(=O)n(C)n(C)c1=O", "CC1C(=O)N(C)N(C)C1=O"),
        ("c1cc[nH+]cc1", "c1ccncc1"),
        ("[2H]C([2H])C(=O)[O-]", "[2H]C([2H])C(=O)O"),
    ],
)
def test_protons_neutralise_other_ions(ion, neutral):
    assert parent_smiles(ion) == Chem.CanonSmiles(neutral)
