"""A quick proof that two structures of one skeleton are not tautomers, which spares their slow keys.

Tautomerism moves hydrogens only within a conjugated system that holds a heteroatom, and the atoms that can join it.
`hydrogen_map` overestimates those systems. Two structures of one key must hold the same hydrogens in each.
"""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from rdkit import Chem

from casmi_eval.chem.skeletons import atom_colours

_ORDINARY = {6, 7, 8, 9, 17, 35, 53}
_LONGEST_CARBON_SHIFT = 6  # bonds from a carbon that gives up a hydrogen to the heteroatom that takes it: 2, 4 or 6


class HydrogenMap(NamedTuple):
    """Atoms are named by a colour of their place in the skeleton, which symmetric atoms share."""

    hydrogens: Counter[int]
    systems: list[set[int]]
    mobile_atoms: list[set[int]]  # the same systems, by each atom's number in the SMILES


def _grow(anchor: int, flexible: set[int], neighbours: list[list[int]], can_enolise: list[bool]) -> set[int]:
    """The carbons that could hand a hydrogen to `anchor` along flexible atoms."""
    found, paths = set(), [[anchor]]
    for length in range(1, _LONGEST_CARBON_SHIFT + 1):
        paths = [[*path, atom] for path in paths for atom in neighbours[path[-1]] if atom not in path]
        if length % 2 == 0:
            found |= {path[-1] for path in paths if can_enolise[path[-1]]}
        paths = [path for path in paths if path[-1] in flexible]
    return found


@lru_cache(maxsize=4096)
def hydrogen_map(smiles: str) -> HydrogenMap | None:
    """None where metals or stray hydrogens put the reasoning in doubt."""
    mol = Chem.MolFromSmiles(smiles)
    atoms = [] if mol is None else list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
    elements = [atom.GetAtomicNum() for atom in atoms]
    if not atoms or "." in smiles or not set(elements) <= _ORDINARY | {5, 14, 15, 16, 34}:
        return None
    first, second = Chem.GetAdjacencyMatrix(mol).nonzero()
    neighbours: list[list[int]] = [[] for _ in atoms]
    for atom, other in zip(first.tolist(), second.tolist(), strict=True):
        neighbours[atom].append(other)
    counts, charges = [atom.GetTotalNumHs() for atom in atoms], [atom.GetFormalCharge() for atom in atoms]
    unusual = {
        atom
        for atom, element in enumerate(elements)
        if charges[atom] or element not in _ORDINARY or atoms[atom].GetNumRadicalElectrons()
    }
    unsaturated = {
        atom
        for atom in range(len(atoms))
        if atoms[atom].GetTotalValence() > counts[atom] + len(neighbours[atom]) or atoms[atom].GetIsAromatic()
    }
    anchors = unusual | {
        atom for atom, near in enumerate(neighbours) if len(near) < {7: 3, 8: 2}.get(elements[atom], 0)
    }
    can_enolise = [element == 6 and count > 0 for element, count in zip(elements, counts, strict=True)]
    flexible, size = unsaturated | unusual, -1
    while len(flexible) > size:
        size = len(flexible)
        flexible |= {atom for atom in anchors if not flexible.isdisjoint(neighbours[atom])}
        flexible = flexible.union(*(_grow(anchor, flexible, neighbours, can_enolise) for anchor in anchors & flexible))
    if any(charges):  # Resonance can carry a charge to any heteroatom of the system.
        flexible |= {
            atom for atom, near in enumerate(neighbours) if elements[atom] != 6 and not flexible.isdisjoint(near)
        }

    colours, systems, waiting = atom_colours(elements, first, second).tolist(), [], anchors & flexible
    while waiting:
        system = edge = {waiting.pop()}
        while edge:
            edge = {other for atom in edge for other in neighbours[atom] if other in flexible} - system
            system = system | edge
        waiting -= system
        systems.append(system)
    hydrogens: Counter[int] = Counter()
    for colour, count, charge in zip(colours, counts, charges, strict=True):
        hydrogens[colour] += count - charge
    return HydrogenMap(hydrogens, [{colours[atom] for atom in system} for system in systems], systems)


def may_be_tautomers(first: HydrogenMap | None, second: HydrogenMap | None) -> bool:
    """False only if two structures of one skeleton certainly have different keys."""
    if first is None or second is None:
        return True
    surplus = {colour: count - second.hydrogens[colour] for colour, count in first.hydrogens.items()}
    merged: list[set[int]] = []
    for system in first.systems + second.systems:
        touching = [other for other in merged if not system.isdisjoint(other)]
        merged = [other for other in merged if system.isdisjoint(other)] + [system.union(*touching)]
    balanced = all(sum(surplus.pop(colour, 0) for colour in system) == 0 for system in merged)
    return balanced and not any(surplus.values())
