import numpy as np
from rdkit import Chem

from casmi_eval.chem.describe import describe_parents
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.evidence.kinds.analog import outlines_of

APIGENIN = "O=c1cc(-c2ccc(O)cc2)oc2cc(O)cc(O)c12"
GENKWANIN = "O=c1cc(-c2ccc(O)cc2)oc2cc(OC)cc(O)c12"  # its methyl ether
PRUNETIN = "O=c1c(-c2ccc(O)cc2)coc2cc(OC)cc(O)c12"  # the same on an isoflavone


def outlines(*smiles):
    return outlines_of(Descriptors(describe_parents(smiles)[1]).graphs)


def test_an_outline_does_not_depend_on_the_order_of_the_atoms():
    found = outlines(*Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(APIGENIN), 10, randomSeed=1))
    assert found.any() and (found == found[0]).all()


def test_a_core_is_nearer_to_its_own_ether_than_to_an_isomer_of_that():
    own, ether, isomer, other = tanimoto(outlines(APIGENIN), outlines(APIGENIN, GENKWANIN, PRUNETIN, "CCN"))[0]
    assert 1 == own > ether > isomer > other


def test_a_structure_without_bonds_has_one_bit_for_each_radius():
    assert np.unpackbits(outlines("C").view(np.uint8)).sum() == 4
