"""Cut and join graphs. A part is capped with a hydrogen where it was cut, and so is a molecule itself."""

import numpy as np

from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS, IN_RING, SINGLE, Graph, Graphs, mark_rings
from casmi_eval.chem.graphs.walking import neighbour_lists
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

ROUNDS = 7
# The columns of `bridges`: a bond, its atom that stays, its atom that leaves, and the size of the leaving side.
BOND, STAYS, LEAVES, SIZE = range(4)


@kernel
def stir(first: int, second: int) -> int:
    """A hash of two integers, in this order. Stored edit books are keyed by it."""
    value = (first ^ (first >> 31)) * 0x2545F4914F6CDD1D + second + 1
    return (value ^ (value >> 29)) * 0x5851F42D4C957F2D


@kernel
def colours(graph: Graph, rounds: int) -> Array:
    """A hash of each atom's surroundings, out to each number of bonds up to `rounds`.

    Hydrogens stand in for bond orders, so it does not matter which rings were taken as aromatic.
    """
    atoms, bonds, charges = graph
    found = np.zeros((rounds + 1, len(atoms)), np.int64)
    for end in range(2 * len(bonds)):
        found[0, bonds[end >> 1, end & 1]] += 1
    for atom in range(len(atoms)):
        own = (wide(atoms[atom, ELEMENT]) * 16 + atoms[atom, HYDROGENS]) * 2 + atoms[atom, IN_RING]
        found[0, atom] = stir(32 * own + charges[atom], found[0, atom])
    for radius in range(1, rounds + 1):
        inner, outer = found[radius - 1], found[radius]
        for bond in range(len(bonds)):
            outer[bonds[bond, 0]] += inner[bonds[bond, 1]]
            outer[bonds[bond, 1]] += inner[bonds[bond, 0]]
        for atom in range(len(atoms)):
            outer[atom] = stir(inner[atom], outer[atom])
    return found


@kernel
def hash_of(own_colours: Array) -> int:
    """Of the structure that has these `colours`."""
    return wide(own_colours[-1].sum())


@kernel
def rooted_hash(graph: Graph, root: int) -> int:
    """Of a group that bonds by the atom `root`."""
    own = colours(graph, wide(ROUNDS))
    return stir(hash_of(own), own[-1, root])


@kernel
def bridges(graph: Graph) -> Array:
    """Each single bond outside rings between uncharged atoms, once for either side."""
    atoms, bonds, charges = graph
    in_ring = mark_rings(atoms, bonds)
    starts, neighbours, via = neighbour_lists(len(atoms), bonds)
    queue, entered, below = np.zeros(len(atoms), np.int64), np.full(len(atoms), -2), np.full(len(atoms), 1)
    entered[0], tail = -1, 1
    for head in range(len(atoms)):
        for slot in range(starts[queue[head]], starts[queue[head] + 1]):
            if entered[neighbours[slot]] == -2:
                queue[tail], entered[neighbours[slot]] = neighbours[slot], via[slot]
                tail += 1
    found, count = np.zeros((2 * len(bonds), 4), np.int64), 0
    for place in range(tail - 1, 0, -1):
        atom = queue[place]
        bond = entered[atom]
        parent = bonds[bond, 0] + bonds[bond, 1] - atom
        below[parent] += below[atom]
        if not in_ring[bond] and bonds[bond, 2] == SINGLE and charges[atom] == 0 and charges[parent] == 0:
            for stays, leaves, size in ((parent, atom, below[atom]), (atom, parent, len(atoms) - below[atom])):
                found[count, BOND], found[count, SIZE] = bond, size
                found[count, STAYS], found[count, LEAVES] = stays, leaves
                count += 1
    return found[:count]


@kernel
def part_of(graph: Graph, bond: int, root: int) -> tuple[Graph, int]:
    """What hangs on `root` when this bridge is cut, and the root's number within it."""
    atoms, bonds, charges = graph
    number = np.full(len(atoms), -1)
    number[root], n_atoms, n_before = 0, 1, 0
    while n_before < n_atoms:
        n_before = n_atoms
        for step in range(2 * len(bonds)):  # There and back, since bonds are listed roughly along the chains.
            other = step if step < len(bonds) else 2 * len(bonds) - 1 - step
            first, second = bonds[other, 0], bonds[other, 1]
            if other != bond and (number[first] < 0) != (number[second] < 0):
                number[first] = number[second] = 0
                n_atoms += 1
    own_atoms, own_charges = np.zeros((n_atoms, 3), np.uint8), np.zeros(n_atoms, np.int8)
    own_bonds, n_atoms, n_bonds = np.zeros((len(bonds), 3), np.int16), 0, 0
    for atom in range(len(atoms)):
        if number[atom] >= 0:
            number[atom], own_charges[n_atoms] = n_atoms, charges[atom]
            for column in range(3):
                own_atoms[n_atoms, column] = atoms[atom, column]
            n_atoms += 1
    for other in range(len(bonds)):
        if other != bond and number[bonds[other, 0]] >= 0:
            own_bonds[n_bonds, 0], own_bonds[n_bonds, 1] = number[bonds[other, 0]], number[bonds[other, 1]]
            own_bonds[n_bonds, 2] = bonds[other, 2]
            n_bonds += 1
    own_atoms[number[root], HYDROGENS] += 1
    return (own_atoms, own_bonds[:n_bonds], own_charges), number[root]


@kernel
def _copy_into(graphs: Graphs, atom_start: int, bond_start: int, graph: Graph, renumbered_by: int) -> None:
    """Write `graph` at these places of `graphs`, with `renumbered_by` added to its bonds' atoms."""
    atoms, bonds, charges = graph
    for atom in range(len(atoms)):
        graphs.charges[atom_start + atom] = charges[atom]
        for column in range(3):
            graphs.atoms[atom_start + atom, column] = atoms[atom, column]
    for bond in range(len(bonds)):
        for column in range(3):
            graphs.bonds[bond_start + bond, column] = bonds[bond, column] + (renumbered_by if column < 2 else 0)


@kernel
def add_graph(graphs: Graphs, row: int, graph: Graph) -> None:
    """As `row`, which is the first free one."""
    atom_start, bond_start = graphs.atom_starts[row], graphs.bond_starts[row]
    _copy_into(graphs, atom_start, bond_start, graph, wide(0))
    graphs.atom_starts[row + 1], graphs.bond_starts[row + 1] = atom_start + len(graph[0]), bond_start + len(graph[1])


@kernel
def has_room(graphs: Graphs, row: int, n_atoms: int, n_bonds: int) -> bool:
    """Whether a structure of this size fits into `graphs` as `row`, which is the first free one."""
    if row + 1 >= len(graphs.atom_starts):
        return False
    atoms_fit = graphs.atom_starts[row] + n_atoms <= len(graphs.atoms)
    return atoms_fit and graphs.bond_starts[row] + n_bonds <= len(graphs.bonds)


@kernel
def add_joined(graphs: Graphs, row: int, core: Graph, site: int, group: Graph, root: int) -> None:
    """Add the two as one, with a bond in place of a hydrogen of each. A group without atoms is a hydrogen."""
    add_graph(graphs, row, core)
    if len(group[0]):
        first_atom, n_atoms, last_bond = graphs.atom_starts[row], len(core[0]), graphs.bond_starts[row + 1]
        _copy_into(graphs, first_atom + n_atoms, last_bond + 1, group, n_atoms)
        graphs.bonds[last_bond, 0], graphs.bonds[last_bond, 1] = site, n_atoms + root
        graphs.bonds[last_bond, 2] = SINGLE
        graphs.atoms[first_atom + site, HYDROGENS] -= 1
        graphs.atoms[first_atom + n_atoms + root, HYDROGENS] -= 1
        graphs.atom_starts[row + 1] += len(group[0])
        graphs.bond_starts[row + 1] += len(group[1]) + 1


def room_for(n_graphs: int, n_atoms: int) -> Graphs:
    """Empty graphs, for so many with so many atoms in all."""
    atom_starts, bond_starts = np.zeros((2, n_graphs + 1), np.int64)
    bonds = np.empty((n_atoms + n_atoms // 4, 3), np.int16)
    return Graphs(atom_starts, np.empty((n_atoms, 3), np.uint8), bond_starts, bonds, np.empty(n_atoms, np.int8))
