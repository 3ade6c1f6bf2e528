import numpy as np
import pytest

from casmi_eval.evidence.kinds.analog import ridge_weights


def test_a_singular_matrix_gives_bounded_weights():
    """One spectrum matches four others, which do not match each other: shifted matches can do that."""
    gram = 2 * np.eye(5)
    gram[0, 1:] = gram[1:, 0] = 1
    targets = np.array([0.9, 0.1, 0.2, 0.3, 0.4])
    assert np.linalg.matrix_rank(gram) == 4
    weights = ridge_weights(gram, targets)
    assert np.linalg.norm(weights) <= np.linalg.norm(targets)
    assert weights.argmax() == 0
    assert ridge_weights(gram + 1e-9 * np.eye(5), targets) == pytest.approx(weights)


def test_a_true_kernel_gives_the_plain_ridge_regression():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(20, 6)), rng.random(20)
    gram = points @ points.T + np.eye(20)
    assert ridge_weights(gram, targets) == pytest.approx(np.linalg.solve(gram, targets))
