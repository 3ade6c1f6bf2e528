import numpy as np
import pytest
from rdkit import Chem

from casmi_eval.chem.graphs.reading import graph_at, mark_rings, read_graphs
from casmi_eval.chem.graphs.walking import NO_BOND, atoms_within, neighbour_lists

STRUCTURES = ["C", "CCOC(=O)c1ccccc1", "c1ccc(-c2ccco2)cc1", "C1CCC2(CC1)OCCO2", "C12C3C4C1C1C2C3C41"]


@pytest.mark.parametrize("smiles", STRUCTURES)
def test_ring_bonds_and_distances_are_rdkits(smiles):
    mol, (atoms, bonds, _) = Chem.MolFromSmiles(smiles), graph_at(read_graphs([smiles]), 0)
    assert mark_rings(atoms, bonds).tolist() == [
        mol.GetBondBetweenAtoms(*ends).IsInRing() for ends in bonds[:, :2].tolist()
    ]
    lists, work = neighbour_lists(len(atoms), bonds), np.zeros((2, len(atoms)), np.int64)
    for origin, distances in enumerate(Chem.GetDistanceMatrix(mol)):
        n_near = atoms_within(lists, origin, 3, NO_BOND, work)
        assert sorted(work[0, :n_near]) == np.flatnonzero(distances <= 3).tolist()
        assert work[1].tolist() == np.where(distances <= 3, distances, -1).tolist()
