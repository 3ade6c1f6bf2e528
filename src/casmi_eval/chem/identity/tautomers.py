"""A quick proof that two structures of one skeleton are not tautomers, which spares their slow keys.

Tautomerism moves hydrogens only within a conjugated system that holds a heteroatom, and the atoms that can join it.
`hydrogen_map` overestimates those systems. Two structures of one key must hold the same hydrogens in each.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

from rdkit import Chem

from casmi_eval.chem.identity.skeletons import atom_colours

_ORDINARY = {6, 7, 8, 9, 17, 35, 53}
_LONGEST_CARBON_SHIFT = 6  # bonds from a carbon that gives up a hydrogen to the heteroatom that takes it: 2, 4 or 6


class HydrogenMap(NamedTuple):
    """Atoms are named by a colour of their place in the skeleton, which symmetric atoms share."""

    hydrogens: Counter[int]
    systems: list[set[int]]
    on_carbon: int  # a hash of where the carbons' hydrogens lie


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
    on_carbon = sum(colours[atom] * counts[atom] for atom, element in enumerate(elements) if element == 6)
    return HydrogenMap(hydrogens, [{colours[atom] for atom in system} for system in systems], on_carbon)


Systems = frozenset[frozenset[int]]


def _systems(hydrogens: HydrogenMap) -> Systems:
    return frozenset(map(frozenset, hydrogens.systems))


def system_names(systems: Systems) -> dict[int, int]:
    """By colour, the least one of its system, once systems that touch are merged."""
    merged: list[frozenset[int]] = []
    for system in systems:
        touching = [other for other in merged if not system.isdisjoint(other)]
        merged = [other for other in merged if system.isdisjoint(other)] + [system.union(*touching)]
    return {colour: min(system) for system in merged for colour in system}


def _fixed_hydrogens(hydrogens: HydrogenMap, names: dict[int, int]) -> frozenset[tuple[int, int]]:
    """The hydrogens of each system and of each atom outside them, which no tautomerism changes."""
    totals: dict[int, int] = {}
    for colour, count in hydrogens.hydrogens.items():
        name = names.get(colour, colour)
        totals[name] = totals.get(name, 0) + count
    return frozenset(totals.items())


def may_be_tautomers(first: HydrogenMap | None, second: HydrogenMap | None) -> bool:
    """False only if two structures of one skeleton certainly have different keys."""
    if first is None or second is None:
        return True
    names = system_names(_systems(first) | _systems(second))
    return _fixed_hydrogens(first, names) == _fixed_hydrogens(second, names)


def possible_tautomers(smiles: Sequence[str]) -> list[tuple[str, str]]:
    """The pairs of which `may_be_tautomers` holds, among structures of one skeleton, without trying each pair.

    Structures with the same systems are looked up together, and a skeleton has few ways to lay its systems.
    """
    by_systems: defaultdict[Systems, dict[str, HydrogenMap]] = defaultdict(dict)
    pairs: set[tuple[str, str]] = set()
    for text in smiles:
        if (hydrogens := hydrogen_map(text)) is None:
            pairs.update((text, other) for other in smiles)
        else:
            by_systems[_systems(hydrogens)][text] = hydrogens
    for first, second in combinations_with_replacement(by_systems, 2):
        names, alike = system_names(first | second), defaultdict(list)
        for text, hydrogens in by_systems[first].items():
            alike[_fixed_hydrogens(hydrogens, names)].append(text)
        for text, hydrogens in by_systems[second].items():
            pairs.update((text, other) for other in alike.get(_fixed_hydrogens(hydrogens, names), ()))
    return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
