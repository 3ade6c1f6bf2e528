"""The share of the peaks that one or two cuts explain."""

import numpy as np

from casmi_eval.fragments.fragmenter import (
    KIND,
    ONE_CUT,
    Graphs,
    WantedMasses,
    match_fragments,
)
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide


@kernel
def explained_shares(graphs: Graphs, rows: Array, element_da: Array, needs: WantedMasses, shares: Array) -> None:
    """Add each candidate's weight of peaks explained by one cut, and by one or two."""
    for candidate in range(len(rows)):
        _, _, fragments, _, spans = match_fragments(graphs, rows[candidate], element_da, needs, wide(2))
        cuts = np.full(len(needs.weight), 3)
        for fragment in range(len(fragments)):
            for need in range(spans[fragment, 0], spans[fragment, 1]):
                cuts[needs.peak[need]] = min(cuts[needs.peak[need]], 1 + (fragments[fragment, KIND] > ONE_CUT))
        for peak in range(len(cuts)):
            for most in range(2):
                shares[candidate, most] += needs.weight[peak] * (cuts[peak] <= most + 1)
