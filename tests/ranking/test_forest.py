import lightgbm
import numpy as np
import pytest

from casmi_eval.ranking.forest import Forest


def features(n_rows, seed, missing_in):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((n_rows, 4)).round(1).astype(np.float32)
    values[:, missing_in] = np.where(rng.random((n_rows, len(missing_in))) < 0.2, np.nan, values[:, missing_in])
    return values


def trained(**parameters):
    rows = features(400, 0, [0, 1])
    target = np.isnan(rows[:, 0]) + np.nan_to_num(rows).sum(1)
    return lightgbm.train({"verbose": -1, "num_threads": 1, **parameters}, lightgbm.Dataset(rows, target), 20)


@pytest.mark.parametrize("parameters", [{}, {"num_leaves": 70, "min_data_in_leaf": 1}, {"min_data_in_leaf": 400}])
@pytest.mark.parametrize("n_rows", [1, 1100])
def test_the_sums_are_lightgbms_to_the_bit(parameters, n_rows):
    booster, rows = trained(**parameters), features(n_rows, 1, [0, 1, 2, 3])
    assert np.array_equal(Forest.read(booster.model_to_string()).predict(rows, 1), booster.predict(rows, num_threads=1))


def test_other_splits_and_too_few_features_are_refused():
    with pytest.raises(ValueError, match="another kind"):
        Forest.read(trained(zero_as_missing=True).model_to_string())
    with pytest.raises(ValueError, match="not those"):
        Forest.read(trained().model_to_string()).predict(features(3, 1, [])[:, :2], 1)
