"""A quick ceiling on the number of a structure's tautomers, which spares enumerating them.

Tautomers differ in where the double bonds of each mobile system lie, and a system keeps its number of them. So there
are no more tautomers than ways to lay those bonds so that no two share an atom.
"""

from collections import Counter
from math import inf, prod

from rdkit import Chem

from casmi_eval.chem.identity.tautomers import hydrogen_map

# Charges, radicals, triple bonds, cumulated double bonds and other elements follow rules of their own.
# So do oximes and nitroso groups, of which RDKit can make cumulated double bonds.
_UNCOUNTABLE = Chem.MolFromSmarts("[!#6&!#7&!#8,!+0,#6&!v4,#7&!v3,#8&!v2,$(*#*),$(*(=*)=*),$([#7D2]~[#8D1])]")
_LARGEST_SYSTEM_ATOMS = 32  # The work can double with each further atom.


def _n_layouts(neighbours: dict[int, list[int]], n_double_bonds: int) -> int:
    """The matchings of that size, counted an atom at a time. A state is the later atoms taken, and the bonds laid."""
    states, passed = Counter({(0, 0): 1}), 0
    for atom, near in neighbours.items():
        passed |= (bit := 1 << atom)
        states, before = Counter(), states
        for (taken, n_laid), n_ways in before.items():
            states[taken & ~bit, n_laid] += n_ways
            if n_laid < n_double_bonds and not taken & bit:
                for other in near:
                    if not (taken | passed) >> other & 1:
                        states[taken | 1 << other, n_laid + 1] += n_ways
    return states[0, n_double_bonds]


def tautomer_ceiling(smiles: str) -> float:
    """No fewer than the tautomers that RDKit finds. Infinite where the reasoning is in doubt."""
    if (hydrogens := hydrogen_map(smiles)) is None:
        return inf
    mol = Chem.MolFromSmiles(smiles)
    uncountable = {atom for (atom,) in mol.GetSubstructMatches(_UNCOUNTABLE, maxMatches=mol.GetNumAtoms())}
    if any(len(system) > _LARGEST_SYSTEM_ATOMS or system & uncountable for system in hydrogens.mobile_atoms):
        return inf
    Chem.Kekulize(mol, clearAromaticFlags=True)
    orders = Chem.GetAdjacencyMatrix(mol, useBO=True, force=True)
    counts = []
    for system in hydrogens.mobile_atoms:
        within = orders[sorted(system)][:, sorted(system)]
        neighbours = {atom: row.nonzero()[0].tolist() for atom, row in enumerate(within)}
        counts.append(_n_layouts(neighbours, int((within == 2).sum()) // 2))
    return prod(counts)
