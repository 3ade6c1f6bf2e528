"""A structure's ring systems and their linkers."""

from rdkit import Chem

from casmi_eval.chem.identity.skeletons import skeleton_of

_TERMINAL = Chem.MolFromSmarts("[D1,D0]")


def scaffold_hash(smiles: str) -> int:
    """Blind to bond orders and exocyclic atoms, so that tautomers agree. An acyclic structure is its own scaffold."""
    mol = core = Chem.MolFromSmiles(smiles)
    while core.HasSubstructMatch(_TERMINAL):
        core = Chem.DeleteSubstructs(core, _TERMINAL)
    return skeleton_of(core if core.GetNumAtoms() else mol)
