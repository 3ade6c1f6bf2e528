import numba
import numpy as np

from casmi_eval.evidence.kernels.rows import ROW_LENGTH, adagrad_row, add_row, multiply_row


def test_rows_are_changed_as_numpy_would_and_no_others():
    @numba.njit
    def change(weights, squares, gradients):
        add_row(weights, 0, gradients, 2)
        multiply_row(weights, 2, gradients, 0)
        adagrad_row(weights, 1, squares, 1, gradients, 3, 0.5)

    found = np.random.default_rng(0).random((3, 4, ROW_LENGTH), np.float32)
    weights, squares, gradients = expected = found.copy()
    weights[0] += gradients[2]
    weights[2] *= gradients[0]
    squares[1] += gradients[3] ** 2
    weights[1] += 0.5 * gradients[3] / np.sqrt(squares[1])
    change(*found)
    assert np.array_equal(found, expected)
