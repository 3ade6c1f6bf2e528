"""Version 1 of the cleavage evidence, a linear model. It is kept for the frozen models that hold its weights."""

import numpy as np

from casmi_eval.evidence.kinds.cleavage.likelihood import exponential
from casmi_eval.evidence.kinds.cleavage.links import add_row, multiply_row
from casmi_eval.fragments import fragmenter
from casmi_eval.fragments.fragmenter import CHAIN, KIND, RING, RING_AND_LINK, TWO_CHAINS, Pieces, WantedMasses, mix
from casmi_eval.fragments.ions import POSSIBLE_MODES, stock_of
from casmi_eval.fragments.matching import match_pieces
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide
from casmi_eval.support.lanes import N_LANES, load, store

N_MODES = N_LANES  # see `ions.MODES`
WEIGHT_ROWS = 2**17
_FEATURES, _CLASSES, _SLOTS = 8, 128, 6
_POSSIBLE_MODES = np.ascontiguousarray(POSSIBLE_MODES[:, :N_MODES])
_NOISE = (1e-4, 3e-3)  # The probability below which a peak might as well be noise.


@kernel
def _ordered_pieces(atoms: Array, bonds: Array) -> Pieces:
    """The pieces, and each one's ends, in the order in which version 1 adds them up. Another rounds differently."""
    table, place, ranges = fragmenter.pieces_of(atoms, bonds, wide(RING_AND_LINK))
    n_under, turns = ranges[:, fragmenter.STOP] - ranges[:, fragmenter.START], np.arange(len(table))
    for piece in range(1, len(table)):
        kind, first, second, link = table[piece, KIND], table[piece, 0], table[piece, 1], table[piece, 2]
        if kind != CHAIN and n_under[second] > n_under[first]:
            table[piece, 0], table[piece, 1] = second, first
        if kind == RING_AND_LINK:  # by link, and then by whether the piece lies under it
            turns[piece] = len(table) + 2 * (link >> 1) + (ranges[link, fragmenter.SIGN] > 0)
        elif kind != TWO_CHAINS:  # Of a cut's two sides, the one with the first atom comes second.
            turns[piece] += 1 if table[piece, fragmenter.HOLDS_FIRST] else -1
    return Pieces(table[np.argsort(turns, kind="mergesort")], place, ranges)


@kernel
def _describe_cut(atoms: Array, bonds: Array, around: Array, end: int, setting: int, features: Array) -> None:
    """Fill `features` with this end's rows of weights. `setting` is the ion type and the kind of cut."""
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
def _nodes(atoms: Array, bonds: Array, pieces: Pieces, context: int) -> tuple[Array, Array, Array, Array]:
    """A piece's score sums its nodes (three classes and its cut bonds) and a weight for its pair of cuts.

    Gives each piece's nodes (0 is none), each node's rows of weights (-1 is none), each piece's row for the
    pair, and its packed counts of atoms.
    """
    around, table = fragmenter.atom_environments(atoms, bonds), pieces.table
    packed = np.zeros(len(atoms), np.int64)  # Five counts of 8 bits: atoms, N, O, acidic OH and aromatic atoms.
    for atom in range(len(atoms)):
        element = atoms[atom, 0]
        packed[atom] = (
            1 + 2**8 * (element == 7) + 2**16 * (element == 8) + 2**24 * (element == 8 and atoms[atom, 1] > 0)
        )
    for end in range(2 * len(bonds)):
        if bonds[end >> 1, 2] == 3 and packed[bonds[end >> 1, end & 1]] < 2**32:
            packed[bonds[end >> 1, end & 1]] += 2**32
    counts = fragmenter.sum_over(pieces, packed)
    whole = counts[0]
    nodes, pairs = np.zeros((len(table), _SLOTS), np.int64), np.full(len(table), 0)
    features = np.full((_CLASSES + 4 * len(bonds), _FEATURES), -1)
    for piece in range(len(table)):
        kind, kept = wide(table[piece, KIND]), counts[piece]
        lost = whole - kept
        nodes[piece, 0] = 1 + 8 * kind + min(7, 8 * (kept & 255) // max(1, whole & 255))
        nodes[piece, 1] = 41 + min(kept & 255, 12)
        charge = 3 * min(kept >> 8 & 255, 2) + min(kept >> 24 & 255, 2)
        nodes[piece, 2] = 54 + 8 * charge + 4 * (lost >> 8 & 255 > 0) + 2 * (kept >> 32 > 1) + (lost >> 32 > 1)
        for slot in range(3):
            features[nodes[piece, slot], 0] = mix(context, nodes[piece, slot]) % WEIGHT_ROWS
        pair = first_cuts = min(kind, RING)
        for slot in range(min(kind, 2) + (kind == RING_AND_LINK)):
            end = wide(table[piece, slot])
            cut = first_cuts if slot < 2 else TWO_CHAINS
            node = nodes[piece, 3 + slot] = _CLASSES + 2 * end + (cut == TWO_CHAINS)
            if features[node, 0] < 0:
                _describe_cut(atoms, bonds, around, end, 4 * context + cut, features[node])
            if slot < 2 and kind > CHAIN:
                pair += around[0, bonds[end >> 1, end & 1]] + 7 * around[0, bonds[end >> 1, 1 - (end & 1)]]
        pairs[piece] = mix(mix(pair, context), 7) % WEIGHT_ROWS
    return nodes, features, pairs, counts


@kernel
def _ion_odds(nodes: Array, features: Array, pairs: Array, counts: Array, weights: Array) -> Array:
    """By piece and mode; 0 where the piece lacks the atoms that the mode loses."""
    logits, odds = np.zeros((len(features), N_MODES), np.float32), np.zeros((len(nodes), N_MODES), np.float32)
    for node in range(len(features)):
        for view in range(_FEATURES):
            if features[node, view] >= 0:
                add_row(logits, node, weights, features[node, view])
    for piece in range(len(nodes)):
        for slot in range(_SLOTS):
            add_row(odds, piece, logits, nodes[piece, slot])
        add_row(odds, piece, weights, pairs[piece])
        store(odds, piece, 0, exponential(load(odds, piece, 0)))
    possible = _POSSIBLE_MODES.copy()  # A constant is read-only, which is another type.
    for piece in range(len(nodes)):
        multiply_row(odds, piece, possible, stock_of(counts[piece] >> 8 & 255, counts[piece] >> 16 & 255))
    return odds


@kernel
def add_scores(
    graphs: fragmenter.Graphs, element_da: Array, needs: WantedMasses, weights: Array, scores: Array
) -> None:
    """Add to each structure's row of `scores`. A peak's probability is the sum over the ions of its mass."""
    for row in range(len(scores)):
        atoms, bonds = fragmenter.structure_at(graphs, row)
        pieces = _ordered_pieces(atoms, bonds)
        spans = match_pieces(atoms, pieces, element_da, needs)
        nodes, features, pairs, counts = _nodes(atoms, bonds, pieces, needs.context)
        odds = _ion_odds(nodes, features, pairs, counts, weights)
        mode_odds, peak_odds = np.zeros((1, N_MODES), np.float32), np.zeros(len(needs.weight))
        for piece in range(len(nodes)):
            add_row(mode_odds, wide(0), odds, piece)
            for need in range(spans[piece, 0], spans[piece, 1]):
                peak_odds[needs.peak[need]] += odds[piece, needs.mode[need]]
        total = np.float64(mode_odds.sum())
        for peak in range(len(peak_odds)):
            weight, probability = needs.weight[peak], peak_odds[peak] / total
            scores[row, 0] += weight * np.log1p(probability / _NOISE[0])
            scores[row, 1] += weight * np.log1p(probability / _NOISE[1])
            scores[row, 2] += weight * np.log1p(peak_odds[peak] / _NOISE[0] / 100)
            scores[row, 3] += np.sqrt(weight * probability)
