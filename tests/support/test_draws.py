import numpy as np
import pytest

from casmi_eval.support.draws import Draws, paired, rounded_up

THINGS = np.arange(-5000, 5000)


def test_a_things_draws_do_not_depend_on_the_others():
    draws, some = Draws(3), np.array([9000, 17, 4000])
    assert np.array_equal(draws.uniform(THINGS)[some], draws.uniform(THINGS[some]))
    assert np.array_equal(draws.uniform_rows(THINGS, 4)[some], draws.uniform_rows(THINGS[some], 4))
    shuffled = THINGS[draws.order(THINGS)]
    assert np.array_equal(THINGS[1:][draws.order(THINGS[1:])], shuffled[shuffled != THINGS[0]])


def test_draws_are_even_and_independent_between_seeds_purposes_and_columns():
    others = (Draws(0), Draws(1), Draws(0).about("a"), Draws(0).about("a", 1))
    values = np.vstack([*(draws.uniform(THINGS) for draws in others), Draws(2).uniform_rows(THINGS, 3).T])
    assert np.corrcoef(values) == pytest.approx(np.eye(7), abs=0.04)
    assert np.sort(values) == pytest.approx(np.tile(np.linspace(0, 1, len(THINGS)), (7, 1)), abs=0.025)
    assert np.bincount(Draws(0).below(THINGS, 4)) == pytest.approx([2500] * 4, abs=150)


def test_pairs_have_distinct_hashes_in_either_order():
    assert len(np.unique(paired(np.arange(200)[:, None], np.arange(200)))) == 200**2


def test_rounding_up_is_slight_and_seldom_moves():
    counts = range(8192, 16384)
    assert all(count <= rounded_up(count) <= count * 17 / 16 for count in counts)
    assert len(set(map(rounded_up, counts))) == 17
    assert [rounded_up(count) for count in (0, 1, 31)] == [0, 1, 31]
