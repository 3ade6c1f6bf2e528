import numpy as np
import pytest
from scipy import stats

from casmi_eval.measures.significance import (
    bootstrap_interval,
    difference_interval,
    holm,
    randomisation_p_value,
    sign_test_p_value,
)

VALUES = np.random.default_rng(0).normal(0.1, 1, 400)


def test_intervals_of_a_large_sample_are_the_normal_ones():
    assert bootstrap_interval(VALUES) == pytest.approx(stats.ttest_1samp(VALUES, 0).confidence_interval(), abs=0.006)
    welch = stats.ttest_ind(VALUES[:300], 2 * VALUES[300:], equal_var=False).confidence_interval()
    assert difference_interval(VALUES[:300], 2 * VALUES[300:]) == pytest.approx(welch, abs=0.025)


@pytest.mark.parametrize("function", [bootstrap_interval, randomisation_p_value])
def test_the_seed_matters_and_the_order_does_not(function):
    assert function(VALUES) == function(VALUES[::-1]) != function(VALUES, seed=1)
    with pytest.raises(ValueError, match="finite"):
        function([1, np.nan])


def test_no_values_give_no_interval_and_no_evidence():
    assert np.isnan([*bootstrap_interval([]), *difference_interval([1, 2], [])]).all()
    assert randomisation_p_value([]) == randomisation_p_value([0, 0]) == sign_test_p_value(0, 0) == 1


def test_randomisation_is_exact_for_few_changes_and_close_for_many():
    exact = stats.permutation_test([VALUES[:9]], np.mean, permutation_type="samples", n_resamples=np.inf).pvalue
    assert randomisation_p_value([*VALUES[:9], *[0] * 100]) == pytest.approx(exact)
    assert randomisation_p_value([0.1] * 20 + [-0.1] * 10) == pytest.approx(stats.binomtest(20, 30).pvalue, abs=0.01)
    assert randomisation_p_value([1] * 100) > 0


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (6, 0), (5, 5), (3, 12), (5100, 4900)])
def test_sign_test(wins, losses):
    assert sign_test_p_value(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert (holm([0.7, 0.8]), holm([])) == ([1, 1], [])
