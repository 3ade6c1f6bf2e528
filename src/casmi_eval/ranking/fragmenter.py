"""The compiled one- and two-bond fragmenter, and the three scores built on it.

Atoms are renumbered in depth-first order. What lies under a bond is then a range of atoms, a fragment is at most
two ranges or their complement, and any sum over it is a difference of prefix sums.

Kernels that call each other share this file, because Numba's cache misses a change in another.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from casmi_eval.arrays import Array

_wide: Any = np.int64  # Numba compiles a function again for each width of integer that it is given.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")

WHOLE_MOLECULE, ONE_CUT, TWO_CUTS, RING_CUT = range(4)
# A fragment's row: its kind, its cut bonds (each as 2 x bond + which end it keeps), and its atoms.
KIND, BOND_A, BOND_B, START_A, STOP_A, START_B, STOP_B, SIGN_B, COMPLEMENT = range(9)
# A mode is the hydrogens gained and the small molecule then lost: none, water or carbon monoxide.
MODE_HYDROGENS = np.array([-2, -1, 0, 1, 2, -3, -4, -2, -1, 0, 1, 2, -2, -1, 0, 1])
MODE_LOSS_DA = np.array([0.0] * 7 + [18.010565] * 5 + [27.994915] * 4)
N_MODES, PLAIN_MODES, MODES_WITHOUT_LOSS = 16, 5, 7
WEIGHT_ROWS = 2**17
_HYDROGEN_DA = 1.00782503223
_FEATURES, _CLASSES, _SLOTS = 8, 128, 5
_NOISE = (1e-4, 3e-3)  # The probability below which a peak might as well be noise; training uses the first.


class Needs(NamedTuple):
    """The fragment masses that would explain the peaks, ascending, each with its peak and mode."""

    mass_da: Array
    peak: Array
    mode: Array
    weight: Array  # by peak
    tolerance_da: float
    context: int  # the polarity, and whether a metal carries the charge


Graphs = tuple[Array, Array, Array, Array]


@kernel
def _mix(first: int, second: int) -> int:
    value = (first * 0x2545F4914F6CDD1D + second + 1) * 0x5851F42D4C957F2D
    return value ^ (value >> 29)


@kernel
def _depth_first(n_atoms: int, bonds: Array) -> tuple[Array, Array]:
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
            other = _wide(bonds[end >> 1, 1 - (end & 1)])
            if place[other] < 0:
                place[other], entered[other], atom = visited, end, other
                visited += 1
            elif end >> 1 != entered[atom] >> 1:
                below[end >> 1, 2] = _mix(_mix(7, end >> 1), 7) | 1
                rings[atom] ^= below[end >> 1, 2]
        elif entered[atom] < 0:
            return place, below
        else:
            bond = entered[atom] >> 1
            below[bond, 0], below[bond, 1], below[bond, 2] = place[atom], visited, rings[atom]
            parent = _wide(bonds[bond, entered[atom] & 1])
            rings[parent] ^= rings[atom]
            atom = parent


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
    fragments[row, START_B], fragments[row, STOP_B] = start_b, stop_b
    for column, bond in ((BOND_A, a), (BOND_B, b)):
        atom = place[bonds[bond, 1]]
        inside = ((below[a, 0] <= atom < below[a, 1]) != (start_b <= atom < stop_b)) != (complement == 1)
        fragments[row, column] = 2 * bond + inside if bond >= 0 else -1
    return row + 1


@kernel
def cut_bonds(n_atoms: int, bonds: Array) -> tuple[Array, Array]:
    """The whole molecule and each connected piece that one or two cuts set free; and each atom's place."""
    place, below = _depth_first(n_atoms, bonds)
    fragments = np.empty((len(bonds) * (len(bonds) + 1) + 1, 9), np.int32)
    for column in range(9):
        fragments[0, column] = -1 if column in (BOND_A, BOND_B) else column == COMPLEMENT
    count = _wide(1)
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
    return sums


@kernel
def _explain(graphs: Graphs, row: int, element_da: Array, needs: Needs) -> tuple[Array, Array, Array, Array, Array]:
    """A structure's atoms, bonds, fragments and places, and for each fragment its range of `needs`."""
    atoms, bonds = graphs[1][graphs[0][row] : graphs[0][row + 1]], graphs[3][graphs[2][row] : graphs[2][row + 1]]
    fragments, place = cut_bonds(len(atoms), bonds)
    atom_da = np.zeros(len(atoms))
    for atom in range(len(atoms)):
        atom_da[atom] = element_da[atoms[atom, 0]] + _HYDROGEN_DA * atoms[atom, 1]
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
def explained_shares(graphs: Graphs, rows: Array, element_da: Array, needs: Needs, shares: Array) -> None:
    """Add each candidate's weight of peaks explained by one cut, and by one or two."""
    for candidate in range(len(rows)):
        _, _, fragments, _, spans = _explain(graphs, rows[candidate], element_da, needs)
        cuts = np.full(len(needs.weight), 3)
        for fragment in range(len(fragments)):
            for need in range(spans[fragment, 0], spans[fragment, 1]):
                if needs.mode[need] < PLAIN_MODES:
                    cuts[needs.peak[need]] = min(cuts[needs.peak[need]], 1 + (fragments[fragment, KIND] > ONE_CUT))
        for peak in range(len(cuts)):
            for most in range(2):
                shares[candidate, most] += needs.weight[peak] * (cuts[peak] <= most + 1)


@kernel
def _environments(atoms: Array, bonds: Array) -> Array:
    """A hash of each atom's surroundings, out to 0, 1 and 2 bonds."""
    hashes = np.zeros((3, len(atoms)), np.int64)
    for radius in range(3):
        for end in range(2 * len(bonds)):
            seen = hashes[radius - 1, bonds[end >> 1, 1 - (end & 1)]] if radius else 0
            hashes[radius, bonds[end >> 1, end & 1]] += _mix(_mix(seen, _wide(bonds[end >> 1, 2])), 0)
        for atom in range(len(atoms)):
            own = _wide(atoms[atom, 0]) * 64 + _wide(atoms[atom, 1]) * 2 + _wide(atoms[atom, 2])
            hashes[radius, atom] = _mix(hashes[radius, atom], hashes[radius - 1, atom] if radius else own)
    return hashes


@kernel
def _nodes(atoms: Array, bonds: Array, fragments: Array, place: Array, context: int) -> tuple[Array, Array, Array]:
    """A fragment's score is a sum over its nodes: two cut bonds and three classes. A node's is one over its features.

    Gives each fragment's nodes (0 is none), each node's rows of weights (-1 is none), and each fragment's oxygens.
    """
    around = _environments(atoms, bonds)
    packed = np.zeros(len(atoms))  # Five counts of 8 bits: atoms, N, O, acidic OH and aromatic atoms.
    for atom in range(len(atoms)):
        element = atoms[atom, 0]
        packed[atom] = (
            1 + 2**8 * (element == 7) + 2**16 * (element == 8) + 2**24 * (element == 8 and atoms[atom, 1] > 0)
        )
    for bond in range(len(bonds)):
        if bonds[bond, 2] == 3 and packed[bonds[bond, 0]] < 2**32:
            packed[bonds[bond, 0]] += 2**32
    sums = sum_over(fragments, place, packed)
    whole = _wide(sums[0])
    nodes, oxygens = np.zeros((len(fragments), _SLOTS), np.int64), np.full(len(fragments), 0)
    features = np.full((_CLASSES + 4 * len(bonds), _FEATURES), -1)
    for fragment in range(len(fragments)):
        kind, kept = _wide(fragments[fragment, KIND]), _wide(sums[fragment])
        lost = whole - kept
        oxygens[fragment] = kept >> 16 & 255
        nodes[fragment, 0] = 1 + 8 * kind + min(7, 8 * (kept & 255) // max(1, whole & 255))
        nodes[fragment, 1] = 33 + min(kept & 255, 12)
        charge = 3 * min(kept >> 8 & 255, 2) + min(kept >> 24 & 255, 2)
        nodes[fragment, 2] = 46 + 8 * charge + 4 * (lost >> 8 & 255 > 0) + 2 * (kept >> 32 > 1) + (lost >> 32 > 1)
        for slot in range(3):
            features[nodes[fragment, slot], 0] = _mix(context, nodes[fragment, slot]) % WEIGHT_ROWS
        for slot in range(2):
            end = fragments[fragment, BOND_A + slot]
            node = _CLASSES + 2 * end + (kind == TWO_CUTS) if end >= 0 else 0
            nodes[fragment, 3 + slot] = node
            if node and features[node, 0] < 0:
                stays, leaves = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
                near, far = _wide(atoms[stays, 0]), _wide(atoms[leaves, 0])
                views = (
                    (near, far),
                    (around[0, stays], around[0, leaves]),
                    (around[1, stays], around[1, leaves]),
                    (around[1, stays], far),
                    (near, around[1, leaves]),
                    (around[2, stays], far),
                    (near, around[2, leaves]),
                    (around[0, stays], around[0, leaves]),
                )
                for view in range(_FEATURES):
                    setting = 0 if view == _FEATURES - 1 else 4 * context + kind  # The last is shared by all.
                    code = _mix(_mix(views[view][0], views[view][1]), 256 * setting + 16 * bonds[end >> 1, 2] + view)
                    features[node, view] = code % WEIGHT_ROWS
    return nodes, features, oxygens


@kernel
def cleavage_likelihood(
    graphs: Graphs,
    rows: Array,
    element_da: Array,
    needs: Needs,
    weights: Array,
    squares: Array,
    rate: float,
    scores: Array,
) -> None:
    """Add how well each candidate's ions explain the peaks; with a `rate`, take an Adagrad step towards that.

    Each fragment and mode gets a probability by a softmax over the candidate's ions. A peak's probability is the sum
    over the ions of its mass. So an easy cleavage that left no peak counts against a candidate.
    """
    for candidate in range(len(rows)):
        atoms, bonds, fragments, place, spans = _explain(graphs, rows[candidate], element_da, needs)
        nodes, features, oxygens = _nodes(atoms, bonds, fragments, place, needs.context)
        factors, odds = np.zeros((len(features), N_MODES)), np.zeros((len(fragments), N_MODES))
        for node in range(len(features)):
            for feature in features[node]:
                if feature >= 0:
                    for mode in range(N_MODES):
                        factors[node, mode] += weights[feature, mode]
            if node == 0 or features[node, 0] >= 0:
                for mode in range(N_MODES):
                    factors[node, mode] = np.exp(np.float32(factors[node, mode]))
        total, peak_odds = 0.0, np.zeros(len(needs.weight))
        for fragment in range(len(fragments)):
            a, b, c, d, e = (
                nodes[fragment, 0],
                nodes[fragment, 1],
                nodes[fragment, 2],
                nodes[fragment, 3],
                nodes[fragment, 4],
            )
            for mode in range(N_MODES if oxygens[fragment] else MODES_WITHOUT_LOSS):
                odds[fragment, mode] = (
                    factors[a, mode] * factors[b, mode] * factors[c, mode] * factors[d, mode] * factors[e, mode]
                )
                total += odds[fragment, mode]
            for need in range(spans[fragment, 0], spans[fragment, 1]):
                peak_odds[needs.peak[need]] += odds[fragment, needs.mode[need]]
        explained = 0.0
        for peak in range(len(peak_odds)):
            for level in range(len(_NOISE)):
                scores[candidate, level] += needs.weight[peak] * np.log1p(peak_odds[peak] / total / _NOISE[level])
            scores[candidate, len(_NOISE)] += needs.weight[peak] * np.log1p(peak_odds[peak] / _NOISE[0] / 100)
            explained += needs.weight[peak] * peak_odds[peak] / (peak_odds[peak] + _NOISE[0] * total)
        if rate == 0:
            continue
        gradient, pull = np.zeros((len(features), N_MODES)), np.zeros(N_MODES)
        for fragment in range(len(fragments)):
            for mode in range(N_MODES):
                pull[mode] = -explained / total
            for need in range(spans[fragment, 0], spans[fragment, 1]):
                peak = needs.peak[need]
                pull[needs.mode[need]] += needs.weight[peak] / (peak_odds[peak] + _NOISE[0] * total)
            for node in nodes[fragment]:
                for mode in range(N_MODES):
                    gradient[node, mode] += pull[mode] * odds[fragment, mode]
        for node in range(len(features)):
            for feature in features[node]:
                if feature >= 0:
                    for mode in range(N_MODES):
                        squares[feature, mode] += gradient[node, mode] ** 2
                        weights[feature, mode] += rate * gradient[node, mode] / np.sqrt(squares[feature, mode])


@kernel
def place_shifts(
    graphs: Graphs,
    rows: Array,
    element_da: Array,
    needs: Needs,
    analog_graphs: Graphs,
    analogs: Array,
    in_place: Array,
    shifted: Array,
    scores: Array,
) -> None:
    """For each candidate and analog, the weight of shared peaks that agree on where the two structures differ.

    A peak that the analog has in place needs a fragment without the differing atoms; a shifted one, with them all.
    """
    known = np.zeros((len(analogs), 4096), np.int64)
    for analog in range(len(analogs)):
        row = analogs[analog]
        atom_starts, atoms, bond_starts, bonds = analog_graphs
        around = _environments(
            atoms[atom_starts[row] : atom_starts[row + 1]], bonds[bond_starts[row] : bond_starts[row + 1]]
        )
        for atom in range(around.shape[1]):
            for radius in range(3):
                known[analog, around[radius, atom] % 4096] = 1
    for candidate in range(len(rows)):
        atoms, bonds, fragments, place, spans = _explain(graphs, rows[candidate], element_da, needs)
        around = _environments(atoms, bonds)
        for analog in range(len(analogs)):
            novel, agreement = np.zeros(len(atoms)), np.zeros(len(needs.weight))
            for atom in range(len(atoms)):
                for radius in range(3):
                    novel[atom] += (1 - known[analog, around[radius, atom] % 4096]) / 3
            inside = sum_over(fragments, place, novel)
            for fragment in range(len(fragments)):
                for need in range(spans[fragment, 0], spans[fragment, 1]):
                    peak = needs.peak[need]
                    for same, misplaced in ((in_place, inside[fragment]), (shifted, inside[0] - inside[fragment])):
                        if same[analog, peak]:
                            agreement[peak] = max(agreement[peak], 1 / (1 + misplaced / 2))
            for peak in range(len(agreement)):
                scores[candidate, analog] += needs.weight[peak] * agreement[peak]
