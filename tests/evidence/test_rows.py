import numba
import numpy as np
import pytest

from casmi_eval.evidence.kinds.cleavage.rows import ROW_LENGTH, add_row, add_scaled_row, multiply_row, squares_of_row


def test_rows_are_changed_as_numpy_would_and_no_others():
    @numba.njit
    def change(weights, gradients):
        add_row(weights, 0, gradients, 2)
        multiply_row(weights, 2, gradients, 0)
        add_scaled_row(weights, 1, gradients, 3, 0.5)
        return squares_of_row(gradients, 1)

    found = np.random.default_rng(0).random((2, 4, ROW_LENGTH), np.float32)
    weights, gradients = expected = found.copy()
    weights[0] += gradients[2]
    weights[2] *= gradients[0]
    weights[1] += 0.5 * gradients[3]
    assert change(*found) == pytest.approx((gradients[1] ** 2).sum())
    assert np.array_equal(found, expected)
