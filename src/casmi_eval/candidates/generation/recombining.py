"""Join a part of one analog to a part of another, as the members of a series of drugs are made."""

from typing import NamedTuple

import numpy as np

from casmi_eval.chem.adducts import HYDROGEN_DA
from casmi_eval.chem.describe import formulas_and_masses
from casmi_eval.chem.graphs.reading import Graphs, graph_at
from casmi_eval.chem.graphs.surgery import (
    BOND,
    LEAVES,
    SIZE,
    STAYS,
    add_graph,
    add_joined,
    bridges,
    colours,
    has_room,
    part_of,
    room_for,
)
from casmi_eval.support.arrays import Array, expand_ranges
from casmi_eval.support.borrowing import borrowed
from casmi_eval.support.compiled import kernel, wide

_SMALLEST_PART, _MOST_PARTS = 4, 1200
_SEED, _ROOT, _OWN_END, _OTHER_END = range(4)


class Joined(NamedTuple):
    graphs: Graphs
    larger_seed: Array
    smaller_seed: Array


@kernel
def _cut_up(seeds: Graphs, rows: Array, parts: Graphs, facts: Array) -> int:
    seeds, parts, count = borrowed(seeds), borrowed(parts), wide(0)
    for row in rows:
        seed = graph_at(seeds, row)
        if not len(seed[0]):
            continue
        kinds = colours(seed, wide(0))[0]
        for cut in bridges(seed):
            if cut[SIZE] >= _SMALLEST_PART and has_room(parts, count, len(seed[0]), len(seed[1])):
                part, root = part_of(seed, cut[BOND], cut[LEAVES])
                add_graph(parts, count, part)
                facts[count, _SEED], facts[count, _ROOT] = row, root
                facts[count, _OWN_END], facts[count, _OTHER_END] = kinds[cut[LEAVES]], kinds[cut[STAYS]]
                count += 1
    return count


@kernel
def _join(parts: Graphs, roots: Array, firsts: Array, seconds: Array, out: Graphs) -> None:
    parts, out = borrowed(parts), borrowed(out)
    for row in range(len(firsts)):
        first, second = firsts[row], seconds[row]
        add_joined(out, row, graph_at(parts, first), roots[first], graph_at(parts, second), roots[second])


def join_parts(seeds: Graphs, rows: Array, fit: Array, low_da: Array, high_da: Array, most: int) -> Joined:
    """The joins within a window of mass whose bond is of a kind that one of the two lost; those of the best fit."""
    parts = room_for(_MOST_PARTS, _MOST_PARTS * np.diff(seeds.atom_starts)[rows].max(initial=0))
    facts = np.zeros((_MOST_PARTS, 4), np.int64)
    count = _cut_up(seeds, rows, parts, facts)
    parts, facts = parts.first(count), facts[:count]
    mass_da = formulas_and_masses(parts)[1] - HYDROGEN_DA
    order = np.argsort(mass_da, kind="stable")
    starts, stops = (mass_da[order].searchsorted((edge_da[:, None] - mass_da).ravel()) for edge_da in (low_da, high_da))
    places, owner = expand_ranges(starts, stops)
    first, second = owner % max(1, count), order[places]
    is_known_bond = (facts[first, _OTHER_END] == facts[second, _OWN_END]) | (
        facts[second, _OTHER_END] == facts[first, _OWN_END]
    )
    kept = np.flatnonzero(
        is_known_bond & (mass_da[first] >= mass_da[second]) & (facts[first, _SEED] != facts[second, _SEED])
    )
    both_fit = fit[facts[first[kept], _SEED]] + fit[facts[second[kept], _SEED]]
    kept = kept[np.argsort(-both_fit, kind="stable")[:most]]
    first, second, sizes = first[kept], second[kept], np.diff(parts.atom_starts)
    joined = room_for(len(kept), 2 * (sizes[first].sum() + sizes[second].sum()))
    _join(parts, facts[:, _ROOT].copy(), first, second, joined)
    return Joined(joined.first(len(kept)), facts[first, _SEED], facts[second, _SEED])
