from collections import Counter

from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from casmi_eval.chem.identity.keys import same_structure, skeleton, structure_key
from casmi_eval.chem.parent import parse_parent
from casmi_eval.example.molecules import TWINS, load_molecules

MOLECULES = load_molecules()


def test_every_structure_parses_to_its_stated_formula():
    assert 350 <= len(MOLECULES) <= 450
    for molecule in MOLECULES:
        assert CalcMolFormula(Chem.MolFromSmiles(molecule.smiles)) == molecule.formula, molecule.name


def test_names_and_keys_are_distinct():
    smiles = [molecule.smiles for molecule in MOLECULES]
    assert len({molecule.name for molecule in MOLECULES}) == len(set(smiles)) == len(MOLECULES)
    shapes = [skeleton(text) for text in smiles]
    alike = [text for text, shape in zip(smiles, shapes, strict=True) if shapes.count(shape) > 1]
    assert len({structure_key(text) for text in alike}) == len(alike)


def test_most_molecules_have_two_to_eight_isomers():
    family_sizes = Counter(molecule.formula for molecule in MOLECULES)
    assert sum(2 <= family_sizes[molecule.formula] - 1 <= 8 for molecule in MOLECULES) > 0.9 * len(MOLECULES)


def test_twins_are_salts_or_a_tautomer_of_their_parents():
    by_name = {molecule.name: molecule.smiles for molecule in MOLECULES}
    for twin in TWINS:
        assert Chem.CanonSmiles(twin.smiles) != by_name[twin.parent]
        assert same_structure(Chem.MolToSmiles(parse_parent(twin.smiles)), by_name[twin.parent]), twin.name
    assert {"." in twin.smiles for twin in TWINS} == {True, False}
