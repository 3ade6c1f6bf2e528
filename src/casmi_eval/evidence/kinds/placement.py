"""Evidence that an analog's mass shift lies on the part where the candidate differs from it."""

from typing import ClassVar

import numpy as np

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns, Kind, first_of_each
from casmi_eval.fragments import fragmenter
from casmi_eval.fragments.fragmenter import Graphs, Pieces, WantedMasses, atom_environments, structure_at
from casmi_eval.fragments.ions import COMMON_MODES, ELEMENT_DA, needs_by_ion_type
from casmi_eval.fragments.matching import match_pieces
from casmi_eval.search.masked import Hits
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_ANALOGS_PER_SPECTRUM = 8
_SPECTRA = 4
_ENVIRONMENT_SLOTS = 4096


@kernel
def _known_environments(graphs: Graphs) -> Array:
    """For each structure, 1 in the slots of its atoms' environments."""
    known = np.zeros((len(graphs[0]) - 1, _ENVIRONMENT_SLOTS), np.uint8)
    for row in range(len(known)):
        for environment in atom_environments(*structure_at(graphs, row)).ravel():
            known[row, environment % _ENVIRONMENT_SLOTS] = 1
    return known


@kernel
def _keep_matching(pieces: Pieces, spans: Array) -> Pieces:
    """The whole molecule, and the pieces that explain a peak. They move up in the table, and so do their `spans`."""
    table, count = pieces.table, 1
    for piece in range(1, len(table)):
        if spans[piece, 0] < spans[piece, 1]:
            for column in range(table.shape[1]):
                table[count, column] = table[piece, column]
            spans[count, 0], spans[count, 1] = spans[piece, 0], spans[piece, 1]
            count += 1
    return Pieces(table[:count], pieces.place, pieces.ranges)


@kernel
def place_shifts(
    graphs: Graphs, element_da: Array, needs: WantedMasses, analogs: Graphs, in_place: Array, shifted: Array
) -> Array:
    """For each of `graphs` and `analogs`, the weight of shared peaks that agree on where the two structures differ.

    `in_place` and `shifted` tell, by analog and peak, how the analog has it. A peak in place needs a piece without
    the differing atoms; a shifted one, with them all.
    """
    known = _known_environments(analogs)
    scores = np.zeros((len(graphs[0]) - 1, len(known)))
    for candidate in range(len(scores)):
        atoms, bonds = structure_at(graphs, candidate)
        pieces, around = fragmenter.pieces_of(atoms, bonds, wide(fragmenter.RING)), atom_environments(atoms, bonds)
        spans = match_pieces(atoms, pieces, element_da, needs)
        pieces = _keep_matching(pieces, spans)
        for analog in range(len(known)):
            novel, agreement = np.zeros(len(atoms)), np.zeros(len(needs.weight))
            for atom in range(len(atoms)):
                for radius in range(3):
                    novel[atom] += (1 - known[analog, around[radius, atom] % _ENVIRONMENT_SLOTS]) / 3
            inside = fragmenter.sum_over(pieces, novel)
            for piece in range(len(inside)):
                for need in range(spans[piece, 0], spans[piece, 1]):
                    peak = needs.peak[need]
                    if in_place[analog, peak]:
                        agreement[peak] = max(agreement[peak], 1 / (1 + inside[piece] / 2))
                    if shifted[analog, peak]:
                        agreement[peak] = max(agreement[peak], 1 / (1 + (inside[0] - inside[piece]) / 2))
            for peak in range(len(agreement)):
                scores[candidate, analog] += needs.weight[peak] * agreement[peak]
    return scores


class Placement(Kind):
    """Place the analogs' mass shifts on each candidate."""

    columns: ClassVar[ColumnRoles] = {"placement_score": "score", "placement_best": "score"}
    uses_analogs = True

    def score(self, case: Case) -> Columns | None:
        hits = case.analogs
        if not len(hits.hit):
            return None
        agreements, similarities = [], []
        for row in hits.spectrum[first_of_each(hits.spectrum)][:_SPECTRA]:
            chosen = hits.take(np.flatnonzero(hits.spectrum == row)[:_ANALOGS_PER_SPECTRUM])
            agreements.append(self._agreement(case, row, chosen))
            similarities.append(chosen.similarity.astype(float))
        agreement, similarity = np.hstack(agreements), np.concatenate(similarities)
        return {
            "placement_score": (agreement * similarity**3).sum(1) / max(1e-9, (similarity**3).sum()),
            "placement_best": (agreement * similarity).max(1),
        }

    def _agreement(self, case: Case, row: int, hits: Hits) -> Array:
        """By candidate and hit, for one of the query's spectra."""
        query, tolerance_da = case.query, self.search.tolerance_da
        mz = query.spectra.peaks_of(row)[0].astype(float)
        analogs = case.library.peaks(hits.hit)
        in_place, shifted = [], []
        for number, shift_da in enumerate(hits.shift_da):
            gaps_da = mz[:, None] - analogs.peaks_of(number)[0]
            in_place.append((np.abs(gaps_da) <= tolerance_da).any(1))
            shifted.append((np.abs(gaps_da - shift_da) <= tolerance_da).any(1))
        (needs,) = needs_by_ion_type(
            query.spectra, np.array([row]), query.conditions.adduct, tolerance_da, COMMON_MODES
        )
        graphs, analog_graphs = case.candidates.descriptors.graphs, case.library.descriptors(hits.structure).graphs
        return place_shifts(graphs, ELEMENT_DA, needs, analog_graphs, np.array(in_place), np.array(shifted))
