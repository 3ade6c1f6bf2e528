import numpy as np
import pytest

from casmi_eval.evidence.kinds.cleavage.links import add_row, multiply_row, product, step_table

WIDTH = 32


def test_rows_are_changed_as_numpy_would_and_no_others():
    found = np.random.default_rng(0).random((2, 4, WIDTH), np.float32)
    weights, gradients = expected = found.copy()
    weights[0] += gradients[2]
    weights[2] *= gradients[0]
    add_row(found[0], 0, found[1], 2)
    multiply_row(found[0], 2, found[1], 0)
    assert np.array_equal(found, expected)


def test_a_step_sums_its_squares_by_halves_and_moves_only_the_rows_in_use():
    gradients = np.random.default_rng(0).standard_normal((50, WIDTH), np.float32)
    table, squares = np.zeros((51, WIDTH), np.float32), np.zeros(51, np.float32)
    step_table(table, squares, np.column_stack([np.arange(50), np.arange(1, 51)]).astype(np.int32), gradients, 0.5)
    sums = gradients**2
    while sums.shape[1] > 1:
        sums = np.add(*np.hsplit(sums, 2))
    assert np.array_equal(squares[1:], sums[:, 0] / WIDTH)
    assert np.array_equal(table[1:], 0.5 / np.sqrt(sums / WIDTH) * gradients)
    assert not table[0].any()


@pytest.mark.parametrize("width", [64, 96])
def test_a_step_counts_every_unit_of_any_width(width):
    gradients = np.random.default_rng(0).standard_normal((5, width), np.float32)
    table, squares = np.zeros((5, width), np.float32), np.zeros(5, np.float32)
    step_table(table, squares, np.column_stack([np.arange(5)] * 2).astype(np.int32), gradients, 0.5)
    assert squares == pytest.approx((gradients**2).mean(1), rel=1e-5)


@pytest.mark.parametrize("n_rows", [0, 1, 4, 7])
def test_a_product_is_numpys_for_any_number_of_rows(n_rows):
    rng = np.random.default_rng(0)
    rows, matrix = rng.standard_normal((n_rows, 5), np.float32), rng.standard_normal((5, 64), np.float32)
    assert product(rows, matrix) == pytest.approx(rows @ matrix, abs=1e-5)
