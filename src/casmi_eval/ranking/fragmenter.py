"""The compiled fragmenter, and the three scores built on it.

Atoms are renumbered in depth-first order. What lies under a bond is then a range of atoms, a fragment is at most
two ranges or their complement, and any sum over it is a difference of prefix sums. A third cut takes one
such fragment from another.

Kernels that call each other share this file, because Numba's cache misses a change in another.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from casmi_eval.arrays import Array
from casmi_eval.chem.adducts import HYDROGEN_DA

_wide: Any = np.int64  # Numba compiles a function again for each width of integer that it is given.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")

WHOLE_MOLECULE, ONE_CUT, TWO_CUTS, RING_CUT = range(4)
# A fragment's row: its kind, its cut bonds (each as 2 x bond + which end it keeps), its atoms, and the row of the
# fragment that a third cut takes from those.
KIND, BOND_A, BOND_B, START_A, STOP_A, START_B, STOP_B, SIGN_B, COMPLEMENT, LESS, _COLUMNS = range(11)
_MAX_THIRD_CUTS = 10_000
N_MODES = 32  # see `ions.MODES`
WEIGHT_ROWS = 2**17
CLEAVAGE_SCORES = ("cleavage_score", "cleavage_strong_ions", "cleavage_unnormalised", "cleavage_overlap")
_FEATURES, _CLASSES, _SLOTS = 8, 128, 6
_NOISE = (1e-4, 3e-3)  # The probability below which a peak might as well be noise; training uses the first.


class Needs(NamedTuple):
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
    place, below = _depth_first(n_atoms, bonds)
    fragments = np.empty((len(bonds) * (len(bonds) + 1) + 1, _COLUMNS), np.int32)
    for column in range(_COLUMNS):
        fragments[0, column] = -1 if column in (BOND_A, BOND_B, LESS) else column == COMPLEMENT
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
def _explain(
    graphs: Graphs, row: int, element_da: Array, needs: Needs, most_cuts: int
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
def explained_shares(graphs: Graphs, rows: Array, element_da: Array, needs: Needs, shares: Array) -> None:
    """Add each candidate's weight of peaks explained by one cut, and by one or two."""
    for candidate in range(len(rows)):
        _, _, fragments, _, spans = _explain(graphs, rows[candidate], element_da, needs, _wide(2))
        cuts = np.full(len(needs.weight), 3)
        for fragment in range(len(fragments)):
            for need in range(spans[fragment, 0], spans[fragment, 1]):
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
def _describe_cut(atoms: Array, bonds: Array, around: Array, end: int, setting: int, features: Array) -> None:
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
        own = 0 if view == _FEATURES - 1 else setting  # The last is shared by all ion types and kinds of cut.
        code = _mix(_mix(views[view][0], views[view][1]), 256 * own + 16 * bonds[end >> 1, 2] + view)
        features[view] = code % WEIGHT_ROWS


@kernel
def _nodes(
    atoms: Array, bonds: Array, fragments: Array, place: Array, context: int
) -> tuple[Array, Array, Array, Array]:
    """A fragment's score sums its nodes (three classes and its cut bonds) and a weight for its pair of cuts.

    Gives each fragment's nodes (0 is none), each node's rows of weights (-1 is none), each fragment's row for the
    pair, and its packed counts of atoms.
    """
    around = _environments(atoms, bonds)
    packed = np.zeros(len(atoms))  # Five counts of 8 bits: atoms, N, O, acidic OH and aromatic atoms.
    for atom in range(len(atoms)):
        element = atoms[atom, 0]
        packed[atom] = (
            1 + 2**8 * (element == 7) + 2**16 * (element == 8) + 2**24 * (element == 8 and atoms[atom, 1] > 0)
        )
    for end in range(2 * len(bonds)):
        if bonds[end >> 1, 2] == 3 and packed[bonds[end >> 1, end & 1]] < 2**32:
            packed[bonds[end >> 1, end & 1]] += 2**32
    counts = sum_over(fragments, place, packed)
    whole = _wide(counts[0])
    nodes, pairs = np.zeros((len(fragments), _SLOTS), np.int64), np.full(len(fragments), 0)
    features = np.full((_CLASSES + 4 * len(bonds), _FEATURES), -1)
    for fragment in range(len(fragments)):
        kind, kept, less = _wide(fragments[fragment, KIND]), _wide(counts[fragment]), fragments[fragment, LESS]
        lost = whole - kept
        nodes[fragment, 0] = 1 + 8 * (kind + (less >= 0)) + min(7, 8 * (kept & 255) // max(1, whole & 255))
        nodes[fragment, 1] = 41 + min(kept & 255, 12)
        charge = 3 * min(kept >> 8 & 255, 2) + min(kept >> 24 & 255, 2)
        nodes[fragment, 2] = 54 + 8 * charge + 4 * (lost >> 8 & 255 > 0) + 2 * (kept >> 32 > 1) + (lost >> 32 > 1)
        for slot in range(3):
            features[nodes[fragment, slot], 0] = _mix(context, nodes[fragment, slot]) % WEIGHT_ROWS
        pair = kind
        for slot in range(min(kind, 2) + (less >= 0)):
            end = _wide(fragments[fragment, BOND_A + slot] if slot < 2 else fragments[less, BOND_A] ^ 1)
            cut = kind if slot < 2 else TWO_CUTS
            node = nodes[fragment, 3 + slot] = _CLASSES + 2 * end + (cut == TWO_CUTS)
            if features[node, 0] < 0:
                _describe_cut(atoms, bonds, around, end, 4 * context + cut, features[node])
            if slot < 2 and kind > ONE_CUT:
                pair += around[0, bonds[end >> 1, end & 1]] + 7 * around[0, bonds[end >> 1, 1 - (end & 1)]]
        pairs[fragment] = _mix(_mix(pair, context), 7) % WEIGHT_ROWS
    return nodes, features, pairs, counts


@kernel
def _ion_odds(nodes: Array, features: Array, pairs: Array, counts: Array, needs: Needs, weights: Array) -> Array:
    """By fragment and mode; 0 where the fragment lacks the atoms that the mode loses."""
    logits, odds = np.zeros((len(features), N_MODES), np.float32), np.zeros((len(nodes), N_MODES), np.float32)
    for node in range(len(features)):
        for feature in features[node]:
            if feature >= 0:
                for mode in range(N_MODES):
                    logits[node, mode] += weights[feature, mode]
    for fragment in range(len(nodes)):
        pair, kept = pairs[fragment], _wide(counts[fragment])
        a, b, c = nodes[fragment, 0], nodes[fragment, 1], nodes[fragment, 2]
        d, e, f = nodes[fragment, 3], nodes[fragment, 4], nodes[fragment, 5]
        for mode in range(N_MODES):
            logit = logits[a, mode] + logits[b, mode] + logits[c, mode] + logits[d, mode] + logits[e, mode]
            logit = max(np.float32(-40), min(np.float32(40), logit + logits[f, mode] + weights[pair, mode]))
            value = np.float32(1) + logit * np.float32(1 / 256)
            for _ in range(8):  # Near enough to the exponential, and it vectorises.
                value *= value
            possible = (needs.lost[0, mode] <= kept >> 8 & 255) & (needs.lost[1, mode] <= kept >> 16 & 255)
            odds[fragment, mode] = value if possible else np.float32(0)
    return odds


@kernel
def _adagrad(weights: Array, squares: Array, row: int, gradients: Array, place: int, rate: float) -> None:
    for mode in range(N_MODES):
        squares[row, mode] += gradients[place, mode] * gradients[place, mode]
        weights[row, mode] += np.float32(rate) * gradients[place, mode] / np.sqrt(squares[row, mode])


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
    """Add each candidate's `CLEAVAGE_SCORES`; with a `rate`, take an Adagrad step towards a higher first one.

    Each fragment and mode gets a probability by a softmax over the candidate's ions. A peak's probability is the sum
    over the ions of its mass. So an easy cleavage that left no peak counts against a candidate.
    """
    for candidate in range(len(rows)):
        atoms, bonds, fragments, place, spans = _explain(graphs, rows[candidate], element_da, needs, _wide(3))
        nodes, features, pairs, counts = _nodes(atoms, bonds, fragments, place, needs.context)
        odds = _ion_odds(nodes, features, pairs, counts, needs, weights)
        mode_odds, peak_odds = np.zeros(N_MODES), np.zeros(len(needs.weight))
        for fragment in range(len(fragments)):
            for mode in range(N_MODES):
                mode_odds[mode] += odds[fragment, mode]
            for need in range(spans[fragment, 0], spans[fragment, 1]):
                peak_odds[needs.peak[need]] += odds[fragment, needs.mode[need]]
        total, explained = mode_odds.sum(), 0.0
        for peak in range(len(peak_odds)):
            weight, probability = needs.weight[peak], peak_odds[peak] / total
            scores[candidate, 0] += weight * np.log1p(probability / _NOISE[0])
            scores[candidate, 1] += weight * np.log1p(probability / _NOISE[1])
            scores[candidate, 2] += weight * np.log1p(peak_odds[peak] / _NOISE[0] / 100)
            scores[candidate, 3] += np.sqrt(weight * probability)
            explained += weight * probability / (probability + _NOISE[0])
        if rate == 0:
            continue
        gradients = np.zeros((len(features), N_MODES), np.float32)
        own, push = np.zeros((1, N_MODES), np.float32), np.float32(-explained / total)
        for fragment in range(len(fragments)):
            for mode in range(N_MODES):
                own[0, mode] = push * odds[fragment, mode]
            for need in range(spans[fragment, 0], spans[fragment, 1]):
                peak, mode = needs.peak[need], needs.mode[need]
                own[0, mode] += odds[fragment, mode] * needs.weight[peak] / (peak_odds[peak] + _NOISE[0] * total)
            for slot in range(_SLOTS):
                node = nodes[fragment, slot]
                for mode in range(N_MODES):
                    gradients[node, mode] += own[0, mode]
            _adagrad(weights, squares, pairs[fragment], own, _wide(0), rate)
        for node in range(len(features)):
            for feature in features[node]:
                if feature >= 0:
                    _adagrad(weights, squares, feature, gradients, node, rate)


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
        atoms, bonds, fragments, place, spans = _explain(graphs, rows[candidate], element_da, needs, _wide(2))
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
