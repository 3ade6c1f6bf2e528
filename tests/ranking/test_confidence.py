import numpy as np
import pandas as pd
import pytest

from casmi_eval.ranking.confidence import confidence, fit_confidence


def simulated(seed, n=2000):
    """Pools of two. The first guess is right more often, the further it leads."""
    rng = np.random.default_rng(seed)
    lead = rng.uniform(0, 4, n)
    chance = 1 / (1 + np.exp(1 - lead))
    ranked = pd.DataFrame(
        {"molecule": np.arange(n).repeat(2), "rank": [1, 2] * n, "class2_score": np.c_[lead, 0 * lead].ravel()}
    )
    return ranked, pd.Series(rng.random(n) < chance), chance


def test_confidence_is_calibrated_on_other_molecules():
    ranked, right, _ = simulated(0)
    calibration = fit_confidence(ranked, right, pd.Series(1.0, right.index))
    other, _, chance = simulated(1)
    assert np.abs(confidence(other, calibration) - chance).mean() < 0.05 < np.abs(chance - chance.mean()).mean() / 3


def test_weights_move_it_towards_the_class_mix():
    ranked, right, _ = simulated(0)
    weights = pd.Series(np.where(right, 1.0, 3.0))
    stated = confidence(ranked, fit_confidence(ranked, right, weights))
    assert np.average(stated, weights=weights) == pytest.approx(np.average(right, weights=weights), abs=0.01)


def test_too_few_misses_give_no_confidence():
    ranked, right, _ = simulated(0, 50)
    assert fit_confidence(ranked, pd.Series(right.index > 3), pd.Series(1.0, right.index)) is None
    assert confidence(ranked, None).empty
