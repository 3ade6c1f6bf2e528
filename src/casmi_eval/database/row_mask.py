"""The rows of the database that one query may not see."""

from typing import NamedTuple

import numpy as np

from casmi_eval.support.arrays import Array


class RowMask(NamedTuple):
    rows: Array
    like: Array = np.zeros(0, np.uint64)  # a sketch; empty for none
    least_similarity: float = 1.0

    def hides(self, rows: Array, places: Array, sketches: Array) -> Array:
        """For these places of a run, whose `rows` and `sketches` are given whole."""
        is_hidden = np.isin(rows[places], self.rows)
        if len(self.like):
            from casmi_eval.chem.tanimoto import tanimoto  # Only panels need the kernel.

            is_hidden |= tanimoto(sketches.take(places, 0), self.like[None])[:, 0] >= self.least_similarity
        return is_hidden
