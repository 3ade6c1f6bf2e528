"""Walk one structure's bonds, breadth first or depth first. A bond's row starts with its two atoms."""

import numpy as np

from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

NO_BOND = -1
NeighbourLists = tuple[Array, Array, Array]  # for each atom a start among the other two: its neighbours, and the bonds


@kernel
def neighbour_lists(n_atoms: int, bonds: Array) -> NeighbourLists:
    """Of a structure with so many atoms and these bonds."""
    starts = np.zeros(n_atoms + 2, np.int64)
    for end in range(2 * len(bonds)):
        starts[bonds[end >> 1, end & 1] + 2] += 1
    for atom in range(n_atoms):
        starts[atom + 2] += starts[atom + 1]
    neighbours, via = np.empty(2 * len(bonds), np.int64), np.empty(2 * len(bonds), np.int64)
    for end in range(2 * len(bonds)):
        slot = bonds[end >> 1, end & 1] + 1
        neighbours[starts[slot]], via[starts[slot]] = bonds[end >> 1, 1 - (end & 1)], end >> 1
        starts[slot] += 1
    return starts, neighbours, via


@kernel
def atoms_within(lists: NeighbourLists, origin: int, most: int, barred_bond: int, work: Array) -> int:
    """Count the atoms within `most` bonds. `work[0]` gets them, and `work[1]` each atom's distance or -1."""
    starts, neighbours, via = lists
    for atom in range(work.shape[1]):
        work[1, atom] = -1
    work[0, 0], work[1, origin], done, found = origin, 0, 0, 1
    while done < found and work[1, work[0, done]] < most:
        atom = work[0, done]
        for slot in range(starts[atom], starts[atom + 1]):
            if via[slot] != barred_bond and work[1, neighbours[slot]] < 0:
                work[0, found], work[1, neighbours[slot]] = neighbours[slot], work[1, atom] + 1
                found += 1
        done += 1
    return found


@kernel
def bond_tag(bond: int) -> int:
    """A hash of a bond's number. A set of bonds is known by the sum of its tags, or by their exclusive or."""
    value = (bond + 1) * 0x2545F4914F6CDD1D
    return (value ^ (value >> 31)) * 0x5851F42D4C957F2D


@kernel
def depth_first(n_atoms: int, bonds: Array) -> tuple[Array, Array]:
    """Each atom's place in a walk from the first, which must reach all, and a row of three numbers for each bond.

    Those are the start and stop of the places under it, and a signature of the rings through it, which is 0 for none.
    """
    head, link = np.full(n_atoms, -1), np.empty(2 * len(bonds), np.int64)
    for end in range(2 * len(bonds)):
        link[end] = head[bonds[end >> 1, end & 1]]
        head[bonds[end >> 1, end & 1]] = end
    place, entered, rings = np.full(n_atoms, -1), np.full(n_atoms, -1), np.full(n_atoms, 0)
    below = np.zeros((len(bonds), 3), np.int64)
    atom, visited = 0, 1
    place[0] = 0
    while True:
        end = head[atom]
        if end >= 0:
            head[atom] = link[end]
            other = wide(bonds[end >> 1, 1 - (end & 1)])
            if place[other] < 0:
                place[other], entered[other], atom = visited, end, other
                visited += 1
            elif end >> 1 != entered[atom] >> 1:
                below[end >> 1, 2] = bond_tag(end >> 1)
                rings[atom] ^= below[end >> 1, 2]
        elif entered[atom] < 0:
            return place, below
        else:
            bond = entered[atom] >> 1
            below[bond, 0], below[bond, 1], below[bond, 2] = place[atom], visited, rings[atom]
            parent = wide(bonds[bond, entered[atom] & 1])
            rings[parent] ^= rings[atom]
            atom = parent
