"""Which peaks a structure's pieces explain, and what share of a query's spectra that is."""

import numpy as np

from casmi_eval.chem.adducts import HYDROGEN_DA
from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS
from casmi_eval.fragments import fragmenter
from casmi_eval.fragments.fragmenter import CHAIN, KIND, Graphs, Pieces, WantedMasses
from casmi_eval.fragments.ions import ELEMENT_DA, PLAIN_MODES, needs_by_ion_type, wanted_between
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_UNEXPLAINED = 3  # as a peak's number of cuts


@kernel
def match_pieces(atoms: Array, pieces: Pieces, element_da: Array, needs: WantedMasses) -> Array:
    """For each piece, the start and stop of the `needs` that its mass meets. `element_da` is by atomic number."""
    atom_da = np.zeros(len(atoms))
    for atom in range(len(atoms)):
        atom_da[atom] = element_da[atoms[atom, ELEMENT]] + HYDROGEN_DA * atoms[atom, HYDROGENS]
    mass_da = fragmenter.sum_over(pieces, atom_da)
    spans = np.zeros((len(mass_da), 2), np.int64)
    for piece in range(len(spans)):
        low_da, high_da = mass_da[piece] - needs.tolerance_da, mass_da[piece] + needs.tolerance_da
        spans[piece, 0], spans[piece, 1] = wanted_between(needs.mass_da, needs.bin_starts, low_da, high_da)
    return spans


@kernel
def _add_shares(graphs: Graphs, element_da: Array, needs: WantedMasses, shares: Array) -> None:
    """Add to each structure's row of `shares` the weight of the peaks of `needs` that it explains."""
    for row in range(len(shares)):
        atoms, bonds = fragmenter.structure_at(graphs, row)
        pieces = fragmenter.pieces_of(atoms, bonds, wide(fragmenter.RING))
        spans = match_pieces(atoms, pieces, element_da, needs)
        cuts = np.full(len(needs.weight), _UNEXPLAINED)
        for piece in range(len(spans)):
            for need in range(spans[piece, 0], spans[piece, 1]):
                cuts[needs.peak[need]] = min(cuts[needs.peak[need]], 1 + (pieces.table[piece, KIND] > CHAIN))
        for peak in range(len(cuts)):
            for most in range(2):
                shares[row, most] += needs.weight[peak] * (cuts[peak] <= most + 1)


def explained_shares(graphs: Graphs, query: QuerySpectra, tolerance_da: float) -> Array:
    """For each structure, the share of the query's peaks that one cut explains, and that one or two do."""
    shares = np.zeros((len(graphs[0]) - 1, 2))
    for needs in needs_by_ion_type(query.spectra, query.usable, query.conditions.adduct, tolerance_da, PLAIN_MODES):
        _add_shares(graphs, ELEMENT_DA, needs, shares)
    return shares
