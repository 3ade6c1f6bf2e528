import numba
import numpy as np
import pytest

from casmi_eval.support.lanes import N_LANES, load, multiply_add, spread, store, sum_by_halves, where_above


@numba.njit
def mix_rows(rows):
    first, second = load(rows, 0, 1), load(rows, 1, 0)
    store(rows, 2, 1, where_above(first, second, first * second + spread(3), multiply_add(first, first, second)))
    return sum_by_halves(first)


def test_lanes_compute_as_numpy_does_and_touch_nothing_beside_them():
    rows = np.random.default_rng(0).integers(-9, 9, (3, N_LANES + 2)).astype(np.float32)
    expected, first, second = rows.copy(), rows[0, 1:-1], rows[1, :-2]
    expected[2, 1:-1] = np.where(first > second, first * second + 3, first * first + second)
    assert mix_rows(rows) == first.sum()
    assert np.array_equal(rows, expected)


def test_a_matrix_of_another_type_is_refused():
    with pytest.raises(numba.TypingError):
        mix_rows(np.zeros((3, N_LANES + 2)))
