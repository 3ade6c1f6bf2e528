import pytest
from rdkit import Chem

from casmi_eval.chem.parent import atoms_mass_da
from casmi_eval.example.fragmentation import Fragmenter
from casmi_eval.example.molecules import load_molecules

SMILES = {molecule.name: molecule.smiles for molecule in load_molecules()}


def pieces(name):
    return Fragmenter(Chem.MolFromSmiles(SMILES[name])).pieces(1)


def masses(name):
    return {round(piece.mass_da, 3) for piece in pieces(name)}


def test_an_o_glucoside_most_easily_loses_its_sugar():
    assert max(pieces("genistin"), key=lambda piece: piece.ease).mass_da == pytest.approx(270.0528, abs=1e-4)


def test_close_isomers_share_more_pieces_than_distant_ones_but_not_all():
    own = masses("sakuranetin")
    assert len(own) > len(own & masses("isosakuranetin")) > len(own & masses("oxypeucedanin"))


def test_every_molecule_breaks_into_lighter_pieces_in_both_polarities():
    for name, smiles in SMILES.items():
        mol = Chem.MolFromSmiles(smiles)
        fragmenter = Fragmenter(mol)
        for polarity in (1, -1):
            found = {round(piece.mass_da, 3) for piece in fragmenter.pieces(polarity)}
            assert len(found) >= 5, name
            assert max(found) < atoms_mass_da(mol) - 10, name
