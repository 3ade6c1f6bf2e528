import sys

import numba
import numpy as np

from casmi_eval.support.borrowing import borrowed


@numba.njit
def add_into(given):
    target, (source, factor) = borrowed(given)
    for place in range(len(target)):
        target[place] += factor * source[1:][place]


def test_borrowed_arrays_are_the_callers_own_and_stay_so():
    target, source = np.ones(2), np.arange(3.0)
    add_into((target, (source, 2)))
    n_references = sys.getrefcount(target)
    add_into((target, (source, 2)))
    assert target.tolist() == [5, 9]
    assert sys.getrefcount(target) == n_references
