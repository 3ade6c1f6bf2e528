"""Whether an analog's shifted peaks are the fragments in which a candidate differs from it."""

import numpy as np

from casmi_eval.fragments.fragmenter import (
    Graphs,
    WantedMasses,
    atom_environments,
    match_fragments,
    sum_over,
)
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide


@kernel
def _matching(fragments: Array, spans: Array) -> tuple[Array, Array]:
    """The whole molecule, and the fragments that explain a peak. Both arrays are overwritten."""
    count = 1
    for fragment in range(1, len(fragments)):
        if spans[fragment, 0] < spans[fragment, 1]:
            for column in range(fragments.shape[1]):
                fragments[count, column] = fragments[fragment, column]
            spans[count, 0], spans[count, 1] = spans[fragment, 0], spans[fragment, 1]
            count += 1
    return fragments[:count], spans[:count]


@kernel
def place_shifts(
    graphs: Graphs,
    rows: Array,
    element_da: Array,
    needs: WantedMasses,
    analog_graphs: Graphs,
    analogs: Array,
    in_place: Array,
    shifted: Array,
    scores: Array,
) -> None:
    """For each candidate and analog, the weight of shared peaks that agree on where the two structures differ.

    A peak that the analog has in place needs a fragment without the differing atoms; a shifted one, with them all.
    """
    known = np.zeros((len(analogs), 4096), np.uint8)
    for analog in range(len(analogs)):
        row = analogs[analog]
        atom_starts, atoms, bond_starts, bonds = analog_graphs
        around = atom_environments(
            atoms[atom_starts[row] : atom_starts[row + 1]], bonds[bond_starts[row] : bond_starts[row + 1]]
        )
        for atom in range(around.shape[1]):
            for radius in range(3):
                known[analog, around[radius, atom] % 4096] = 1
    for candidate in range(len(rows)):
        atoms, bonds, fragments, place, spans = match_fragments(graphs, rows[candidate], element_da, needs, wide(2))
        fragments, spans = _matching(fragments, spans)
        around = atom_environments(atoms, bonds)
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
