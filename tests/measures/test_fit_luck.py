"""Tests over queries and fits. Run with -s to see the simulated rates."""

import numpy as np
import pytest
from scipy import stats

from casmi_eval.measures.fit_luck import FitValues, mean_interval, paired_test, resampled_luck
from casmi_eval.measures.significance import PairedTest

N_MOLECULES, N_TRIALS = 200, 600


def drawn_fits(generator, usual_ranks, shifts):
    """A fit ranks one molecule in five anew. Its shift is the share of all that it moves to first, or else to last."""
    shape = (len(shifts), len(usual_ranks))
    ranks = np.where(generator.random(shape) < 0.2, generator.geometric(0.5, shape), usual_ranks)
    is_shifted = generator.random(shape) < np.abs(shifts)[:, None]
    return np.where(is_shifted, (shifts > 0)[:, None], 1 / ranks)


def share_called_different(n_new, n_old, luck, *, share_unlike=0.0, has_shared_luck=False, queries_per_answer=1):
    """Methods that are `unlike` rank some molecules differently in every fit, but are equally good."""
    generator, n_called = np.random.default_rng(0), 0
    groups = np.arange(N_MOLECULES).repeat(queries_per_answer) if queries_per_answer > 1 else None
    for _ in range(N_TRIALS):
        usual, other = generator.geometric(0.5, (2, N_MOLECULES))
        shifts = generator.normal(0, luck, n_new + n_old)
        new = drawn_fits(generator, usual, shifts[:n_new])
        unlike = np.where(generator.random(N_MOLECULES) < share_unlike, other, usual)
        old = drawn_fits(generator, unlike, shifts[n_new:])
        if has_shared_luck:
            old = np.where(generator.random(old.shape) < 0.8, new, old)
        seeds = tuple(range(n_new)) if has_shared_luck else None
        sides = (FitValues(values.repeat(queries_per_answer, axis=1), seeds) for values in (new, old))
        low, high = paired_test(*sides, groups=groups).interval
        n_called += not low <= 0 <= high
    return n_called / N_TRIALS


@pytest.mark.parametrize("n_fits", [2, 3, 5, 10])
@pytest.mark.parametrize("is_one_sided", [False, True])
@pytest.mark.parametrize("luck", [0.0, 0.1])
def test_equal_methods_are_called_different_about_one_time_in_twenty(n_fits, is_one_sided, luck):
    share = share_called_different(n_fits, 1 if is_one_sided else n_fits, luck)
    print(f"{n_fits} fits, one-sided {is_one_sided}, luck {luck}: {share:.1%}")
    assert 0.025 <= share <= 0.075


@pytest.mark.parametrize("n_fits", [2, 3, 5, 10])
@pytest.mark.parametrize("case", [{"share_unlike": 0.3}, {"has_shared_luck": True}, {"queries_per_answer": 3}], ids=str)
def test_equal_methods_are_seldom_called_different_however_they_are_related(n_fits, case):
    share = share_called_different(n_fits, n_fits, 0.05, **case)
    print(f"{n_fits} fits, {case}: {share:.1%}")
    assert 0 < share <= 0.075  # With two or three fits, the test is cautious here.


def test_the_test_of_molecules_alone_mistakes_a_lucky_fit_for_a_gain():
    generator = np.random.default_rng(0)
    p_values = []
    for _ in range(100):
        new, old = drawn_fits(generator, generator.geometric(0.5, N_MOLECULES), generator.normal(0, 0.1, 2))
        p_values.append(stats.ttest_rel(new, old).pvalue)
    assert np.mean(np.less(p_values, 0.05)) > 0.2


def test_fits_that_only_shift_give_students_t_test():
    base = np.linspace(0.2, 0.6, 50)
    new, old = np.array([0.10, 0.14, 0.09]), np.array([0.0, 0.05, 0.02])
    test = paired_test(FitValues(base + new[:, None]), FitValues(base + old[:, None]))
    expected = stats.ttest_ind(new, old)
    assert test.p_value == pytest.approx(expected.pvalue)
    assert test.interval == pytest.approx(list(expected.confidence_interval()))


def test_fits_that_are_alike_give_the_plain_test():
    new, old = 1 / np.random.default_rng(0).geometric(0.5, (2, 60))
    test, plain = paired_test(FitValues(np.tile(new, (3, 1))), FitValues(old[None])), PairedTest(new - old)
    assert test.tally == plain.tally
    assert [test.p_value, *test.interval] == pytest.approx([plain.p_value, *plain.interval], abs=0.005)


def test_shared_seeds_show_a_small_gain_that_luck_would_hide():
    generator = np.random.default_rng(0)
    old = drawn_fits(generator, generator.geometric(0.5, N_MOLECULES), np.array([-0.2, 0.0, 0.2]))
    new = old.copy()
    new[:, :30] = 1
    assert paired_test(FitValues(new, (0, 1, 2)), FitValues(old, (0, 1, 2))).p_value < 0.05
    assert paired_test(FitValues(new, (3, 4, 5)), FitValues(old, (0, 1, 2))).p_value > 0.3


def test_a_run_that_learns_nothing_adds_no_luck():
    generator = np.random.default_rng(0)
    usual = generator.geometric(0.5, N_MOLECULES)
    fits = FitValues(drawn_fits(generator, usual, np.array([-0.2, 0.0, 0.2])))
    lucky, steady = (paired_test(fits, FitValues(1 / usual[None], has_luck=own)).interval for own in (True, False))
    assert np.ptp(steady) == pytest.approx(np.ptp(lucky) / 2, rel=0.05)


def test_few_molecules_decide_nothing_and_none_break_nothing():
    test = paired_test(FitValues(np.array([[1.0] * 4, [1, 1, 1, 0.99]])), FitValues(np.zeros((2, 4))))
    assert test.p_value > 0.05
    for n_molecules in (0, 1):
        assert test.among(np.arange(n_molecules)).p_value == 1


def test_the_luck_of_fits_widens_a_runs_own_interval_and_is_drawn_alike_for_shared_seeds():
    values = np.linspace(0.4, 0.6, 100) + np.array([[-0.05], [0.0], [0.05]])
    low, high = mean_interval(FitValues(values), 0, None)
    assert low < 0.4 and high > 0.6
    luck = resampled_luck([FitValues(values, (0, 1, 2)), FitValues(values + 0.1, (0, 1, 2)), FitValues(values[:1])], 0)
    assert luck[:, 0] == pytest.approx(luck[:, 1]) and not luck[:, 2].any()
    assert luck[:, 0].std() == pytest.approx(0.05 / np.sqrt(3), rel=0.05)
