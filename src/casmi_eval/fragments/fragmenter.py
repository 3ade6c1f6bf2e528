"""Cut a structure into the pieces that up to three cuts set free, each told by its cut bonds alone.

Three cuts are tried only across two fused rings, or through a ring and at a heteroatom that links a side group, as when
a glycoside loses its sugar. A structure that would get over `_MAX_THIRD_CUTS` such pieces gets none.

An end is a cut bond with the atom that stays: 2 x bond + which of its atoms that is. With the atoms in depth-first
order, each end has a range of atoms under its bond, and a sign. A sum over a piece is the signed sum over its ends'
ranges, plus that over the molecule if the piece holds the first atom.
"""

from typing import NamedTuple

import numpy as np

from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS, IN_RING
from casmi_eval.chem.graphs.walking import depth_first
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import compiler, kernel, wide

# The kinds of piece, simplest first. A chain bond is one in no ring. A link is a chain bond to a heteroatom that has
# other neighbours, as in an ether.
WHOLE, CHAIN, TWO_CHAINS, RING, RING_AND_LINK, FUSED_RINGS = range(6)
MOST_CUTS, NO_END = 3, -1
KIND, HOLDS_FIRST, _COLUMNS = range(MOST_CUTS, MOST_CUTS + 3)  # A piece's row starts with its ends.
START, STOP, SIGN = range(3)  # the columns of `Pieces.ranges`
_MAX_THIRD_CUTS = 10_000
# For kernels that run for each piece and allocate nothing. Counting references would cost more than their work.
inner_kernel = compiler(error_model="numpy", _nrt=False, forceinline=True)

Graphs = tuple[Array, Array, Array, Array]  # as `Descriptors` has them


class Pieces(NamedTuple):
    table: Array  # The first row is the whole molecule.
    place: Array  # of each atom in depth-first order
    ranges: Array  # for each end: the start and stop among the places, and the sign


class WantedMasses(NamedTuple):
    """The masses of the pieces that would explain the peaks, ascending, each with its peak and mode."""

    mass_da: Array
    peak: Array
    mode: Array
    weight: Array  # by peak
    tolerance_da: float
    context: int  # the polarity, and whether a metal carries the charge
    bin_starts: Array  # among `mass_da`, for `ions.wanted_between`


@kernel
def structure_at(graphs: Graphs, row: int) -> tuple[Array, Array]:
    """The atoms and bonds of one row of `graphs`."""
    atom_starts, atoms, bond_starts, bonds = graphs
    return atoms[atom_starts[row] : atom_starts[row + 1]], bonds[bond_starts[row] : bond_starts[row + 1]]


@kernel
def mix(first: int, second: int) -> int:
    """A hash of two integers, in this order. Stored weights are found by it."""
    value = (first * 0x2545F4914F6CDD1D + second + 1) * 0x5851F42D4C957F2D
    return value ^ (value >> 29)


@kernel
def atom_environments(atoms: Array, bonds: Array) -> Array:
    """A hash of each atom's surroundings, out to 0, 1 and 2 bonds."""
    hashes = np.zeros((3, len(atoms)), np.int64)
    for radius in range(3):
        for end in range(2 * len(bonds)):
            seen = hashes[radius - 1, bonds[end >> 1, 1 - (end & 1)]] if radius else 0
            hashes[radius, bonds[end >> 1, end & 1]] += mix(mix(seen, wide(bonds[end >> 1, 2])), 0)
        for atom in range(len(atoms)):
            own = wide(atoms[atom, ELEMENT]) * 64 + wide(atoms[atom, HYDROGENS]) * 2 + wide(atoms[atom, IN_RING])
            hashes[radius, atom] = mix(hashes[radius, atom], hashes[radius - 1, atom] if radius else own)
    return hashes


@kernel
def _ranges(bonds: Array, place: Array, below: Array) -> Array:
    """`Pieces.ranges`, from what `depth_first` gives."""
    ranges = np.zeros((2 * len(bonds), 3), np.int64)
    for end in range(len(ranges)):
        ranges[end, START], ranges[end, STOP] = below[end >> 1, 0], below[end >> 1, 1]
        ranges[end, SIGN] = 1 if place[bonds[end >> 1, end & 1]] == ranges[end, START] else -1
    return ranges


@inner_kernel
def _is_under(pieces: Pieces, bond: int, atom: int) -> bool:
    """Whether the depth-first walk reached `atom` through `bond`."""
    return bool(pieces.ranges[2 * bond, START] <= pieces.place[atom] < pieces.ranges[2 * bond, STOP])


@inner_kernel
def _put_sides(pieces: Pieces, bonds: Array, row: int, kind: int, cut: tuple[int, int, int]) -> int:
    """Add both pieces of a cut that parts the molecule in two, and needs all its bonds for that."""
    for slot in range(MOST_CUTS):
        pieces.table[row, slot] = pieces.table[row + 1, slot] = NO_END
        if cut[slot] != NO_END:
            is_across = False  # from the first atom
            for bond in cut:
                is_across ^= bond != NO_END and _is_under(pieces, bond, wide(bonds[cut[slot], 0]))
            end = 2 * cut[slot] + (1 if is_across else 0)
            pieces.table[row, slot], pieces.table[row + 1, slot] = end, end ^ 1
    pieces.table[row, KIND] = pieces.table[row + 1, KIND] = kind
    pieces.table[row, HOLDS_FIRST], pieces.table[row + 1, HOLDS_FIRST] = 1, 0
    return row + 2


@inner_kernel
def _put_trimmed(pieces: Pieces, bonds: Array, row: int, kind: int, origin: int, chain_bond: int) -> int:
    """Add a piece of one or two cuts without what hangs on this bond, if the bond is in it."""
    table, slot = pieces.table, 1 if kind == TWO_CHAINS else 2
    holds = table[origin, HOLDS_FIRST]
    for earlier in range(slot):
        end = wide(table[origin, earlier])
        if _is_under(pieces, end >> 1, wide(bonds[chain_bond, 0])):
            holds += pieces.ranges[end, SIGN]
    if not holds:
        return row
    for column in range(_COLUMNS):
        table[row, column] = table[origin, column]
    stays_under = _is_under(pieces, chain_bond, wide(bonds[table[origin, 0] >> 1, 0]))
    first_end_stays = stays_under == (pieces.ranges[2 * chain_bond, SIGN] > 0)
    table[row, slot], table[row, KIND] = 2 * chain_bond + (0 if first_end_stays else 1), kind
    if stays_under:
        table[row, HOLDS_FIRST] = 0
    return row + 1


@kernel
def _links(atoms: Array, bonds: Array, rings: Array) -> Array:
    """Whether each bond is a link. `rings` is 0 for a chain bond."""
    degree, is_link = np.zeros(len(atoms), np.int64), np.zeros(len(bonds), np.int64)
    for end in range(2 * len(bonds)):
        degree[bonds[end >> 1, end & 1]] += 1
    for end in range(2 * len(bonds)):
        atom = bonds[end >> 1, end & 1]
        if rings[end >> 1] == 0 and atoms[atom, ELEMENT] != 6 and degree[atom] > 1:
            is_link[end >> 1] = 1
    return is_link


@kernel
def _where(values: Array) -> Array:
    """Return `np.flatnonzero(values)`, which Numba takes long to compile."""
    places, count = np.empty(len(values), np.int64), 0
    for place in range(len(values)):
        places[count] = place
        count += values[place] != 0
    return places[:count]


@kernel
def _put_third_cuts(pieces: Pieces, atoms: Array, bonds: Array, rings: Array, start: int, last_kind: int) -> int:
    """All of them or none, since the first ones would depend on the order of the atoms."""
    count, limit, links = start, start + _MAX_THIRD_CUTS, _where(_links(atoms, bonds, rings))
    for origin in range(start):
        for link in range(len(links) if pieces.table[origin, KIND] == RING else 0):
            count = _put_trimmed(pieces, bonds, count, wide(RING_AND_LINK), origin, links[link])
            if count > limit:
                return start
    if last_kind < FUSED_RINGS:
        return count
    ring_bonds = _where(rings)
    for first_place, first in enumerate(ring_bonds):
        for second_place in range(first_place):
            second = ring_bonds[second_place]
            if rings[second] == rings[first]:
                continue
            for third_place in range(second_place):
                third = ring_bonds[third_place]
                if rings[third] == rings[first] ^ rings[second]:  # Each ring is then cut twice or not at all.
                    count = _put_sides(pieces, bonds, count, wide(FUSED_RINGS), (first, second, third))
                    if count > limit:
                        return start
    return count


@kernel
def pieces_of(atoms: Array, bonds: Array, last_kind: int) -> Pieces:
    """The pieces of every kind up to `last_kind`, which is `RING` or a later one."""
    place, below = depth_first(len(atoms), bonds)
    rings, none = below[:, 2], wide(NO_END)  # a signature of the rings through each bond
    n_third_cuts = _MAX_THIRD_CUTS if last_kind > RING else 0
    table = np.empty((len(bonds) * (len(bonds) + 1) + n_third_cuts + 3, _COLUMNS), np.int32)
    pieces, count = Pieces(table, place, _ranges(bonds, place, below)), wide(1)
    for slot in range(MOST_CUTS):
        table[0, slot] = NO_END
    table[0, KIND], table[0, HOLDS_FIRST] = WHOLE, 1
    for first in range(len(bonds)):
        sides = count
        if rings[first] == 0:
            count = _put_sides(pieces, bonds, count, wide(CHAIN), (first, none, none))
        for second in range(first):
            if rings[second] != rings[first]:
                continue
            if rings[first]:
                count = _put_sides(pieces, bonds, count, wide(RING), (first, second, none))
            else:
                for origin in range(sides, sides + 2):
                    count = _put_trimmed(pieces, bonds, count, wide(TWO_CHAINS), origin, second)
    if last_kind > RING:
        count = _put_third_cuts(pieces, atoms, bonds, rings, count, last_kind)
    return Pieces(table[:count], place, pieces.ranges)


@kernel
def sum_over(pieces: Pieces, values: Array) -> Array:
    """The sum of the atoms' `values` in each piece. One that overflows is still the same for the same atoms."""
    table, place, ranges = pieces
    prefix, sums = np.zeros(len(values) + 1, values.dtype), np.empty(len(table), values.dtype)
    for atom in range(len(values)):
        prefix[place[atom] + 1] = values[atom]
    for atom in range(len(values)):
        prefix[atom + 1] += prefix[atom]
    by_end = np.zeros(len(ranges) + 1, values.dtype)  # The last is that of `NO_END`.
    for end in range(len(ranges)):
        by_end[end] = ranges[end, SIGN] * (prefix[ranges[end, STOP]] - prefix[ranges[end, START]])
    for row in range(len(sums)):
        # Another order would round differently, and stored models would not rank as they did.
        of_two_cuts = by_end[table[row, 0]] + by_end[table[row, 1]] + prefix[-1] * table[row, HOLDS_FIRST]
        sums[row] = of_two_cuts + by_end[table[row, 2]]
    return sums


def members_of(pieces: Pieces, rows: Array) -> Array:
    """For these rows of the pieces, whether each holds each atom."""
    table, place, ranges = pieces
    by_end = np.zeros((len(ranges) + 1, len(place)), np.int8)
    by_end[:NO_END] = ranges[:, [SIGN]] * ((ranges[:, [START]] <= place) & (place < ranges[:, [STOP]]))
    return by_end[table[rows, :MOST_CUTS]].sum(axis=1) + table[rows, HOLDS_FIRST, None] > 0
