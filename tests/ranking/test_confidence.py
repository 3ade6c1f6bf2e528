import numpy as np
import pandas as pd
import pytest

from casmi_eval.ranking.confidence.version1 import confidence
from casmi_eval.ranking.policy import Calibration


def test_a_calibration_of_format_1_is_applied_to_the_first_guesss_lead():
    ranked = pd.DataFrame({"molecule": [4, 4, 7, 7], "rank": [1, 2, 1, 0], "class2_score": [3.0, 1.0, 0.0, 9.0]})
    stated = confidence(ranked, Calibration(-1.0, {"margin": 2.0, "alone": 0.5}))
    logits = np.array([-1 + 2 * np.tanh(1), -1 + 2 * np.tanh(5) + 0.5])
    assert stated.to_dict() == pytest.approx(dict(zip([4, 7], 1 / (1 + np.exp(-logits)), strict=True)))
