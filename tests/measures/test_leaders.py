import numpy as np
import pytest
from scipy import stats

from casmi_eval.measures.significance import (
    bootstrap_interval,
    detectable_gain,
    first_place_shares,
    randomisation_p_value,
)


def test_first_places_of_two_queries():
    # The first run leads on three of the four resamples, and its twin shares them.
    shares = first_place_shares(np.array([[1, 0], [1, 0], [0, 0.5]]))
    assert shares == pytest.approx([0.375, 0.375, 0.25], abs=0.03)


def test_the_detectable_gain_is_found_four_times_in_five():
    noise = np.random.default_rng(0).choice([-0.5, 0, 0, 0.5], (1000, 400))
    gain = np.mean([detectable_gain(row, 0.05) for row in noise])
    assert (stats.ttest_1samp(noise + gain, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.04)
    assert detectable_gain(np.zeros(5), 0.05) is None


def test_large_sets_of_few_values_agree_with_theory():
    changes = np.repeat([1, -1, 0.5, -0.5, 0], [1080, 1000, 2000, 2000, 4000])
    reach = 1.96 * stats.sem(changes)
    assert bootstrap_interval(changes) == pytest.approx((changes.mean() - reach, changes.mean() + reach), abs=5e-4)
    assert randomisation_p_value(changes) == pytest.approx(stats.ttest_1samp(changes, 0).pvalue, abs=0.015)
