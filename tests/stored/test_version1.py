from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest

from casmi_eval.plan.declarations import declarations
from casmi_eval.stored.formats import EARLIER_KINDS, format_of_model
from casmi_eval.stored.version1.confidence import Calibration
from casmi_eval.support.code_hashes import modules_behind


def test_a_calibration_is_applied_to_the_first_guesss_lead():
    ranked = pd.DataFrame({"molecule": [4, 4, 7, 7], "rank": [1, 2, 1, 0], "class2_score": [3.0, 1.0, 0.0, 9.0]})
    stated = Calibration(-1.0, {"margin": 2.0, "alone": 0.5}).confidence(ranked)
    logits = np.array([-1 + 2 * np.tanh(1), -1 + 2 * np.tanh(5) + 0.5])
    assert stated.to_dict() == pytest.approx(dict(zip([4, 7], 1 / (1 + np.exp(-logits)), strict=True)))


def test_a_set_without_any_candidate_has_no_confidence():
    ranked = pd.DataFrame({"molecule": [4], "rank": [0], "class2_score": [3.0]})
    assert Calibration(-1.0, {"margin": 2.0}).confidence(ranked).empty


@pytest.mark.parametrize(
    ("rule", "path"),
    [
        ("pool", format_of_model(1).twin_finder),
        *((f"{name}_evidence", path) for (name, _), path in EARLIER_KINDS.items()),
    ],
)
def test_a_steps_code_hash_covers_what_it_loads_for_an_earlier_model(rule, path):
    assert resolve_name(path).__module__ in modules_behind(*declarations().steps[rule].modules)


@pytest.mark.parametrize("rule", ["train_cleavage", "train_fingerprint", "database"])
def test_an_edit_for_an_earlier_format_retrains_nothing(rule):
    assert not [name for name in modules_behind(*declarations().steps[rule].modules) if ".stored." in name]
