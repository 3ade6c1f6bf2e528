import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from casmi_eval.ranking.confidence import RIDGE, logistic_regression


@pytest.mark.parametrize("noise", [0, 2])
def test_equals_scikit_learn_even_where_the_outcomes_separate(noise):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(300, 4)), rng.uniform(0.5, 1.5, 300)
    outcome = features @ [2, -1, 0, 0.5] + noise * rng.normal(size=300) > 1
    peer = LogisticRegression(C=1 / RIDGE, tol=1e-10).fit(features, outcome, weights)
    assert logistic_regression(features, outcome, weights) == pytest.approx(
        [*peer.intercept_, *peer.coef_[0]], abs=1e-5
    )
