"""The first version of the library evidence. It stands apart, so that no other kind's code reruns that evidence."""

import numpy as np

from casmi_eval.evidence.kinds.library_match import LibraryMatch
from casmi_eval.support.arrays import Array


class FirstLibraryMatch(LibraryMatch):
    """Of equally similar references it takes the first in the library's files."""

    def best_first(self, similarity: Array, of_each_pair: dict[str, Array]) -> Array:
        return np.argsort(-similarity, kind="stable")
