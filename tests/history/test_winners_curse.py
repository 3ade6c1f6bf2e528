"""Simulations in which each try's true MRR is known."""

import numpy as np
import pytest

from casmi_eval.history.winners_curse import winners_curse

N_MOLECULES, N_WORLDS = 300, 40
OWN_ANSWERS = np.arange(N_MOLECULES)
TRUE_MRR = 0.5


def tries(generator, n_tries, *, share_redrawn=0.3, gain=0.0):
    """Each shares most molecules' outcomes with the others. The first is truly better by `gain`."""
    shape = (n_tries, N_MOLECULES)
    common, own = generator.random(N_MOLECULES) < TRUE_MRR, generator.random(shape) < TRUE_MRR
    values = np.where(generator.random(shape) < share_redrawn, own, common).astype(float)
    values[0, generator.random(N_MOLECULES) < gain / (1 - TRUE_MRR)] = 1
    return values


def worlds(n_tries, **options):
    generator = np.random.default_rng(0)
    return [tries(generator, n_tries, **options) for _ in range(N_WORLDS)]


@pytest.mark.parametrize("n_tries", [5, 30])
def test_the_apparent_gain_of_equal_methods_is_explained(n_tries):
    curses = [winners_curse(values, OWN_ANSWERS) for values in worlds(n_tries)]
    lead, luck = np.mean([(curse.lead, curse.luck) for curse in curses], axis=0)
    assert lead > 0.02
    assert 0.8 * lead < luck <= lead
    assert all(curse.n_contenders > 1 for curse in curses)


@pytest.mark.parametrize(("gain", "most_explained_share"), [(0.1, 0.2), (0.2, 0.01)])
def test_a_real_gain_is_not_explained(gain, most_explained_share):
    curses = [winners_curse(values, OWN_ANSWERS) for values in worlds(20, gain=gain)]
    lead, luck = np.mean([(curse.lead, curse.luck) for curse in curses], axis=0)
    assert lead == pytest.approx(gain * 19 / 20, abs=0.015)
    assert luck < most_explained_share * lead


def test_a_poor_baseline_neither_hides_nor_adds_luck():
    for values in worlds(10)[:10]:
        with_baseline = winners_curse(np.vstack([values, np.zeros(N_MOLECULES)]), OWN_ANSWERS)
        assert with_baseline.luck == pytest.approx(winners_curse(values, OWN_ANSWERS).luck, abs=0.003)


def test_tries_that_are_alike_count_as_fewer():
    generator = np.random.default_rng(1)
    unrelated, related, twins = (
        winners_curse(tries(generator, 20, share_redrawn=share), OWN_ANSWERS) for share in (1, 0.3, 0.02)
    )
    assert unrelated.n_independent == pytest.approx(20, abs=3)
    assert 1 < twins.n_independent < 2 < related.n_independent < 10


def test_neither_repeats_nor_the_order_of_tries_change_anything():
    values = tries(np.random.default_rng(2), 6)
    assert winners_curse(np.vstack([values[::-1], values[:2]]), OWN_ANSWERS) == winners_curse(values, OWN_ANSWERS)
    assert winners_curse(values[[0, 0, 0]], OWN_ANSWERS).luck == 0


def test_queries_of_one_answer_are_drawn_together():
    values = tries(np.random.default_rng(3), 10)
    repeated = winners_curse(values.repeat(9, axis=1), OWN_ANSWERS.repeat(9))
    assert repeated == pytest.approx(winners_curse(values, OWN_ANSWERS))
    assert winners_curse(values.repeat(9, axis=1), np.arange(9 * N_MOLECULES)).luck < repeated.luck / 2
    assert winners_curse(values, OWN_ANSWERS % 5) is None
