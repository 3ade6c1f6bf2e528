"""Version 1 of the cleavage evidence, a linear model. It is kept for the frozen models that hold its weights."""

import numpy as np

from casmi_eval.evidence.kinds.cleavage.rows import ROW_LENGTH, add_row, exponentiate, multiply_row
from casmi_eval.fragments.fragmenter import (
    BOND_A,
    KIND,
    LESS,
    ONE_CUT,
    TWO_CUTS,
    Graphs,
    WantedMasses,
    atom_environments,
    match_fragments,
    mix,
    sum_over,
)
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

N_MODES = ROW_LENGTH  # see `ions.MODES`
WEIGHT_ROWS = 2**17
_FEATURES, _CLASSES, _SLOTS = 8, 128, 6
_MOST_LOST = 3  # atoms of one element
_NOISE = (1e-4, 3e-3)  # The probability below which a peak might as well be noise.


@kernel
def _describe_cut(atoms: Array, bonds: Array, around: Array, end: int, setting: int, features: Array) -> None:
    stays, leaves = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
    near, far = wide(atoms[stays, 0]), wide(atoms[leaves, 0])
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
        code = mix(mix(views[view][0], views[view][1]), 256 * own + 16 * bonds[end >> 1, 2] + view)
        features[view] = code % WEIGHT_ROWS


@kernel
def _nodes(
    atoms: Array, bonds: Array, fragments: Array, place: Array, context: int
) -> tuple[Array, Array, Array, Array]:
    """A fragment's score sums its nodes (three classes and its cut bonds) and a weight for its pair of cuts.

    Gives each fragment's nodes (0 is none), each node's rows of weights (-1 is none), each fragment's row for the
    pair, and its packed counts of atoms.
    """
    around = atom_environments(atoms, bonds)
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
    whole = wide(counts[0])
    nodes, pairs = np.zeros((len(fragments), _SLOTS), np.int64), np.full(len(fragments), 0)
    features = np.full((_CLASSES + 4 * len(bonds), _FEATURES), -1)
    for fragment in range(len(fragments)):
        kind, kept, less = wide(fragments[fragment, KIND]), wide(counts[fragment]), fragments[fragment, LESS]
        lost = whole - kept
        nodes[fragment, 0] = 1 + 8 * (kind + (less >= 0)) + min(7, 8 * (kept & 255) // max(1, whole & 255))
        nodes[fragment, 1] = 41 + min(kept & 255, 12)
        charge = 3 * min(kept >> 8 & 255, 2) + min(kept >> 24 & 255, 2)
        nodes[fragment, 2] = 54 + 8 * charge + 4 * (lost >> 8 & 255 > 0) + 2 * (kept >> 32 > 1) + (lost >> 32 > 1)
        for slot in range(3):
            features[nodes[fragment, slot], 0] = mix(context, nodes[fragment, slot]) % WEIGHT_ROWS
        pair = kind
        for slot in range(min(kind, 2) + (less >= 0)):
            end = wide(fragments[fragment, BOND_A + slot] if slot < 2 else fragments[less, BOND_A] ^ 1)
            cut = kind if slot < 2 else TWO_CUTS
            node = nodes[fragment, 3 + slot] = _CLASSES + 2 * end + (cut == TWO_CUTS)
            if features[node, 0] < 0:
                _describe_cut(atoms, bonds, around, end, 4 * context + cut, features[node])
            if slot < 2 and kind > ONE_CUT:
                pair += around[0, bonds[end >> 1, end & 1]] + 7 * around[0, bonds[end >> 1, 1 - (end & 1)]]
        pairs[fragment] = mix(mix(pair, context), 7) % WEIGHT_ROWS
    return nodes, features, pairs, counts


@kernel
def _possible_modes(needs: WantedMasses) -> Array:
    """For each count of nitrogens and oxygens, up to the most that any mode loses: 1 if it has enough, else 0."""
    possible = np.zeros(((_MOST_LOST + 1) ** 2, N_MODES), np.float32)
    for row in range(len(possible)):
        nitrogens, oxygens = divmod(row, _MOST_LOST + 1)
        for mode in range(N_MODES):
            possible[row, mode] = needs.lost[0, mode] <= nitrogens and needs.lost[1, mode] <= oxygens
    return possible


@kernel
def _ion_odds(nodes: Array, features: Array, pairs: Array, counts: Array, needs: WantedMasses, weights: Array) -> Array:
    """By fragment and mode; 0 where the fragment lacks the atoms that the mode loses."""
    logits, odds = np.zeros((len(features), N_MODES), np.float32), np.zeros((len(nodes), N_MODES), np.float32)
    for node in range(len(features)):
        for view in range(_FEATURES):
            if features[node, view] >= 0:
                add_row(logits, node, weights, features[node, view])
    for fragment in range(len(nodes)):
        for slot in range(_SLOTS):
            add_row(odds, fragment, logits, nodes[fragment, slot])
        add_row(odds, fragment, weights, pairs[fragment])
    exponentiate(odds.reshape(-1))
    possible = _possible_modes(needs)
    for fragment in range(len(nodes)):
        kept = wide(counts[fragment])
        row = (_MOST_LOST + 1) * min(kept >> 8 & 255, _MOST_LOST) + min(kept >> 16 & 255, _MOST_LOST)
        multiply_row(odds, fragment, possible, row)
    return odds


@kernel
def add_scores(graphs: Graphs, element_da: Array, needs: WantedMasses, weights: Array, scores: Array) -> None:
    """Add to each structure's row of `scores`. A peak's probability is the sum over the ions of its mass."""
    for row in range(len(scores)):
        atoms, bonds, fragments, place, spans = match_fragments(graphs, row, element_da, needs, wide(3))
        nodes, features, pairs, counts = _nodes(atoms, bonds, fragments, place, needs.context)
        odds = _ion_odds(nodes, features, pairs, counts, needs, weights)
        mode_odds, peak_odds = np.zeros((1, N_MODES), np.float32), np.zeros(len(needs.weight))
        for fragment in range(len(nodes)):
            add_row(mode_odds, 0, odds, fragment)
            for need in range(spans[fragment, 0], spans[fragment, 1]):
                peak_odds[needs.peak[need]] += odds[fragment, needs.mode[need]]
        total = np.float64(mode_odds.sum())
        for peak in range(len(peak_odds)):
            weight, probability = needs.weight[peak], peak_odds[peak] / total
            scores[row, 0] += weight * np.log1p(probability / _NOISE[0])
            scores[row, 1] += weight * np.log1p(probability / _NOISE[1])
            scores[row, 2] += weight * np.log1p(peak_odds[peak] / _NOISE[0] / 100)
            scores[row, 3] += np.sqrt(weight * probability)
