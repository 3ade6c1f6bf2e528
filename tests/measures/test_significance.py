import numpy as np
import pytest
from scipy import stats

from casmi_eval.measures.significance import (
    PairedTest,
    bootstrap_interval,
    difference_interval,
    first_place_shares,
    holm,
)

VALUES = np.random.default_rng(0).normal(0.1, 1, 400)


def randomisation_p_value(changes, seed=0):
    return PairedTest(np.array(changes, float), seed).p_value


def sign_test_p_value(wins, losses):
    return PairedTest(np.repeat([0.3, -2.0, 0.0], [wins, losses, 3])).sign_p_value


def test_a_paired_test_of_a_few_changes():
    test = PairedTest(np.array([0.5, 0.5, 0.5, 0.0, -0.25]))
    assert (test.delta, test.tally) == (0.25, {"wins": 3, "ties": 1, "losses": 1})
    # Of the 16 patterns of signs, the four in which the three gains agree lie as far from 0.
    assert (test.p_value, test.sign_p_value) == (4 / 16, 10 / 16)
    gains = test.among(test.changes > 0)
    assert (gains.interval, gains.p_value) == ([0.5, 0.5], 2 / 8)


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


def test_first_places_of_two_queries():
    # The first run leads on three of the four resamples, and its twin shares them.
    shares = first_place_shares(np.array([[1, 0], [1, 0], [0, 0.5]]))
    assert shares == pytest.approx([0.375, 0.375, 0.25], abs=0.03)


def test_the_detectable_gain_is_found_four_times_in_five():
    noise = np.random.default_rng(0).choice([-0.5, 0, 0, 0.5], (1000, 400))
    gain = np.mean([PairedTest(row).detectable_gain(0.05) for row in noise])
    assert (stats.ttest_1samp(noise + gain, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.04)
    assert PairedTest(np.zeros(5)).detectable_gain(0.05) is None


def test_large_sets_of_few_values_agree_with_theory():
    changes = np.repeat([1, -1, 0.5, -0.5, 0], [1080, 1000, 2000, 2000, 4000])
    reach = 1.96 * stats.sem(changes)
    assert bootstrap_interval(changes) == pytest.approx((changes.mean() - reach, changes.mean() + reach), abs=5e-4)
    assert randomisation_p_value(changes) == pytest.approx(stats.ttest_1samp(changes, 0).pvalue, abs=0.015)


@pytest.mark.parametrize("n_groups", [300, 3000])
def test_groups_of_unequal_size_agree_with_theory(n_groups):
    generator = np.random.default_rng(0)
    groups = np.repeat(np.arange(n_groups), generator.integers(1, 6, n_groups))
    values = generator.choice([0, 0.5, 1], n_groups)[groups]
    reach = 1.96 * np.linalg.norm(np.bincount(groups, values - values.mean())) / len(values)
    interval = bootstrap_interval(values, groups=groups)
    assert interval == pytest.approx((values.mean() - reach, values.mean() + reach), abs=reach / 15)
    assert interval == bootstrap_interval(values[::-1], groups=n_groups - groups[::-1])
