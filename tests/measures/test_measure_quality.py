import numpy as np
import pytest
from scipy import stats

from casmi_eval.measures.catalogue import measure_named
from casmi_eval.measures.comparison import criteria, verdicts
from casmi_eval.measures.measure_quality import agreement, discriminative_power, stability, tie_rate, tukey_hsd
from casmi_eval.measures.rankings import Rankings


def test_with_two_runs_tukey_is_the_paired_t_test():
    samples = np.random.default_rng(0).normal([[0], [0.8]], 1, (200, 2, 12))
    ours = [tukey_hsd(merits)[0] for merits in samples]
    assert ours == (stats.ttest_rel(samples[:, 0], samples[:, 1], axis=1).pvalue < 0.05).tolist()
    assert 0.2 < np.mean(ours) < 0.8


def test_equal_runs_are_told_apart_one_time_in_twenty():
    generator = np.random.default_rng(0)
    errors = [tukey_hsd(generator.random(50) + generator.normal(0, 0.1, (6, 50))).any() for _ in range(2000)]
    assert np.mean(errors) == pytest.approx(0.05, abs=0.015)


def test_pairing_finds_what_the_spread_of_queries_hides():
    generator = np.random.default_rng(0)
    merits = generator.random(30) + generator.normal([[0], [0], [0.03]], 0.01, (3, 30))
    assert stats.f_oneway(*merits).pvalue > 0.5
    assert tukey_hsd(merits).tolist() == [False, True, True]
    assert discriminative_power(merits) == 2 / 3


def test_identical_runs_and_single_queries_show_no_difference():
    assert discriminative_power(np.array([[0.1 + 0.2] * 9, [0.3] * 9])) == 0
    assert discriminative_power(np.array([[0.0], [1.0]])) is None


def test_rounding_is_a_tie_but_a_tiny_value_is_not():
    outcomes = verdicts(np.array([[0.1 + 0.2, 1e-40, 0, 1], [0.3, 1e-41, 0, 2]]))
    assert outcomes.tolist() == [[0, 1, 0, -1]]
    assert tie_rate(outcomes) == 0.5


def test_agreement_ignores_what_both_call_a_tie():
    assert agreement(np.array([1, -1, 1, 0, 0]), np.array([1, -1, -1, 1, 0])) == 0.5
    assert agreement(np.zeros(3), np.zeros(3)) is None


def test_stability_falls_when_a_verdict_rests_on_one_label():
    by = criteria({"map": measure_named("map")})
    everywhere = [Rankings.from_ranks(ranks) for ranks in ([1, 2, 3, 4], [5, 6, 7, 8])]
    by_one_item = [Rankings.from_ranks(ranks) for ranks in ([1, 2, 3, 4], [1, 2, 3, 9])]
    for criterion in by.values():
        assert stability(criterion, everywhere, 0.25) == stability(criterion, by_one_item, 1) == 1
        draws = [stability(criterion, by_one_item, 0.25, seed=seed) for seed in range(20)]
        assert np.mean(draws) == pytest.approx(0.25, abs=0.08)
        assert stability(criterion, [everywhere[0]] * 2, 0.5) is None
