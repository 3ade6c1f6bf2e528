"""The compiled fragmenter.

Atoms are renumbered in depth-first order. What lies under a bond is then a range of atoms, a fragment is at most
two ranges or their complement, and any sum over it is a difference of prefix sums. A third cut takes one
such fragment from another.
"""

from typing import NamedTuple

import numpy as np

from casmi_eval.chem.adducts import HYDROGEN_DA
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

WHOLE_MOLECULE, ONE_CUT, TWO_CUTS, RING_CUT = range(4)
# A fragment's row: its kind, its cut bonds (each as 2 x bond + which end it keeps), its atoms, and the row of the
# fragment that a third cut takes from those.
KIND, BOND_A, BOND_B, START_A, STOP_A, START_B, STOP_B, SIGN_B, COMPLEMENT, LESS, _COLUMNS = range(11)
_MAX_THIRD_CUTS = 10_000


class WantedMasses(NamedTuple):
    """The fragment masses that would explain the peaks, ascending, each with its peak and mode."""

    mass_da: Array
    peak: Array
    mode: Array
    weight: Array  # by peak
    tolerance_da: float
    context: int  # the polarity, and whether a metal carries the charge
    lost: Array  # the nitrogens, then the oxygens, that each mode loses


Graphs = tuple[Array, Array, Array, Array]


@kernel
def mix(first: int, second: int) -> int:
    value = (first * 0x2545F4914F6CDD1D + second + 1) * 0x5851F42D4C957F2D
    return value ^ (value >> 29)


@kernel
def depth_first(n_atoms: int, bonds: Array) -> tuple[Array, Array]:
    """Each atom's place, and for each bond the range under it and a signature of the rings through it."""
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
                below[end >> 1, 2] = mix(mix(7, end >> 1), 7) | 1
                rings[atom] ^= below[end >> 1, 2]
        elif entered[atom] < 0:
            return place, below
        else:
            bond = entered[atom] >> 1
            below[bond, 0], below[bond, 1], below[bond, 2] = place[atom], visited, rings[atom]
            parent = wide(bonds[bond, entered[atom] & 1])
            rings[parent] ^= rings[atom]
            atom = parent


@kernel
def _holds(fragments: Array, row: int, place: int) -> bool:
    """Whether the atom at this place is in the fragment, before any third cut."""
    in_a = fragments[row, START_A] <= place < fragments[row, STOP_A]
    in_b = fragments[row, START_B] <= place < fragments[row, STOP_B]
    return (in_a != in_b) != (fragments[row, COMPLEMENT] == 1)


@kernel
def _put(
    fragments: Array,
    row: int,
    kind: int,
    a: int,
    b: int,
    sign: int,
    complement: int,
    bonds: Array,
    place: Array,
    below: Array,
) -> int:
    start_b, stop_b = (below[b, 0], below[b, 1]) if b >= 0 else (0, 0)
    fragments[row, KIND], fragments[row, SIGN_B], fragments[row, COMPLEMENT] = kind, sign, complement
    fragments[row, START_A], fragments[row, STOP_A] = below[a, 0], below[a, 1]
    fragments[row, START_B], fragments[row, STOP_B], fragments[row, LESS] = start_b, stop_b, -1
    for column, bond in ((BOND_A, a), (BOND_B, b)):
        fragments[row, column] = 2 * bond + _holds(fragments, row, place[bonds[bond, 1]]) if bond >= 0 else -1
    return row + 1


@kernel
def cut_bonds(n_atoms: int, bonds: Array) -> tuple[Array, Array]:
    """The whole molecule and each connected piece that one or two cuts set free; and each atom's place."""
    place, below = depth_first(n_atoms, bonds)
    fragments = np.empty((len(bonds) * (len(bonds) + 1) + 1, _COLUMNS), np.int32)
    for column in range(_COLUMNS):
        fragments[0, column] = -1 if column in (BOND_A, BOND_B, LESS) else column == COMPLEMENT
    count = wide(1)
    for a in range(len(bonds)):
        bridge = below[a, 2] == 0
        for b in range(-1, a):
            if not (
                bridge if b < 0 else below[a, 2] == below[b, 2]
            ):  # Two ring bonds cut only if they share all rings.
                continue
            outer, inner = (b, a) if b >= 0 and below[b, 1] - below[b, 0] > below[a, 1] - below[a, 0] else (a, b)
            nested = inner >= 0 and below[outer, 0] <= below[inner, 0] < below[outer, 1]
            kind = ONE_CUT if b < 0 else TWO_CUTS if bridge else RING_CUT
            for complement in range(2):
                if kind != TWO_CUTS or complement != nested:  # Of three pieces, only the middle one needs both cuts.
                    count = _put(
                        fragments, count, kind, outer, inner, -1 if nested else 1, complement, bonds, place, below
                    )
    return fragments[:count], place


@kernel
def with_third_cuts(atoms: Array, bonds: Array, fragments: Array, place: Array) -> Array:
    """Add the ring fragments that also lose a side group at a linking heteroatom, as a glycoside's lose a sugar."""
    degree = np.full(len(atoms), 0)
    for end in range(2 * len(bonds)):
        degree[bonds[end >> 1, end & 1]] += 1
    added, count = np.empty((_MAX_THIRD_CUTS, 2), np.int32), 0
    for side in range(len(fragments)):
        if fragments[side, KIND] != ONE_CUT:
            continue
        first, second = bonds[fragments[side, BOND_A] >> 1, 0], bonds[fragments[side, BOND_A] >> 1, 1]
        if (atoms[first, 0] == 6 or degree[first] == 1) and (atoms[second, 0] == 6 or degree[second] == 1):
            continue
        for ring in range(len(fragments)):
            if fragments[ring, KIND] == RING_CUT and _holds(fragments, ring, place[first]):
                end = fragments[ring, BOND_A]
                if not _holds(fragments, side, place[bonds[end >> 1, end & 1]]):
                    if count == _MAX_THIRD_CUTS:  # None, since the first ones depend on the order of the atoms.
                        return fragments
                    added[count, 0], added[count, 1] = ring, side
                    count += 1
    extended = np.empty((len(fragments) + count, _COLUMNS), np.int32)
    for row in range(len(extended)):
        extra = row - len(fragments)
        for column in range(_COLUMNS):
            extended[row, column] = fragments[row if extra < 0 else added[extra, 0], column]
        if extra >= 0:
            extended[row, LESS] = added[extra, 1]
    return extended


@kernel
def sum_over(fragments: Array, place: Array, values: Array) -> Array:
    """The sum of the atoms' values in each fragment."""
    prefix, sums = np.zeros(len(place) + 1), np.empty(len(fragments))
    for atom in range(len(place)):
        prefix[place[atom] + 1] = values[atom]
    for atom in range(len(place)):
        prefix[atom + 1] += prefix[atom]
    for row in range(len(fragments)):
        total = prefix[fragments[row, STOP_A]] - prefix[fragments[row, START_A]]
        total += fragments[row, SIGN_B] * (prefix[fragments[row, STOP_B]] - prefix[fragments[row, START_B]])
        sums[row] = prefix[-1] - total if fragments[row, COMPLEMENT] else total
        if fragments[row, LESS] >= 0:
            sums[row] -= sums[fragments[row, LESS]]
    return sums


@kernel
def match_fragments(
    graphs: Graphs, row: int, element_da: Array, needs: WantedMasses, most_cuts: int
) -> tuple[Array, Array, Array, Array, Array]:
    """A structure's atoms, bonds, fragments and places, and for each fragment its range of `needs`."""
    atoms, bonds = graphs[1][graphs[0][row] : graphs[0][row + 1]], graphs[3][graphs[2][row] : graphs[2][row + 1]]
    fragments, place = cut_bonds(len(atoms), bonds)
    if most_cuts > 2:
        fragments = with_third_cuts(atoms, bonds, fragments, place)
    atom_da = np.zeros(len(atoms))
    for atom in range(len(atoms)):
        atom_da[atom] = element_da[atoms[atom, 0]] + HYDROGEN_DA * atoms[atom, 1]
    mass_da, spans = sum_over(fragments, place, atom_da), np.zeros((len(fragments), 2), np.int64)
    for fragment in range(len(fragments)):
        low, high = 0, len(needs.mass_da)
        while low < high:
            middle = (low + high) >> 1
            if needs.mass_da[middle] < mass_da[fragment] - needs.tolerance_da:
                low = middle + 1
            else:
                high = middle
        while high < len(needs.mass_da) and needs.mass_da[high] <= mass_da[fragment] + needs.tolerance_da:
            high += 1
        spans[fragment, 0], spans[fragment, 1] = low, high
    return atoms, bonds, fragments, place, spans


@kernel
def atom_environments(atoms: Array, bonds: Array) -> Array:
    """A hash of each atom's surroundings, out to 0, 1 and 2 bonds."""
    hashes = np.zeros((3, len(atoms)), np.int64)
    for radius in range(3):
        for end in range(2 * len(bonds)):
            seen = hashes[radius - 1, bonds[end >> 1, 1 - (end & 1)]] if radius else 0
            hashes[radius, bonds[end >> 1, end & 1]] += mix(mix(seen, wide(bonds[end >> 1, 2])), 0)
        for atom in range(len(atoms)):
            own = wide(atoms[atom, 0]) * 64 + wide(atoms[atom, 1]) * 2 + wide(atoms[atom, 2])
            hashes[radius, atom] = mix(hashes[radius, atom], hashes[radius - 1, atom] if radius else own)
    return hashes
