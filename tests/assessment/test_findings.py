import json

import pandas as pd
import pytest

from casmi_eval.assessment.findings import judge_router

MOLECULES = pd.DataFrame(
    {
        "library_similarity": [0.9, 0.8, 0.8, 0.4, 0.3, None, 0.95],
        "route": ["class1", "class1", "class1", "class2", "class2", "class2", "class1"],
        "novelty_class": pd.array([1, 1, 2, 1, 3, 2, None], "Int64"),
    }
)


def test_the_router_as_a_classifier():
    router = json.loads(json.dumps(judge_router(MOLECULES), allow_nan=False))
    assert router["confusion"] == {"tp": 2, "fp": 1, "fn": 1, "tn": 2}
    assert (router["precision"], router["recall"]) == (2 / 3, 2 / 3)
    assert router["auc"] == pytest.approx((3 + 2.5 + 2) / 9)
    assert router["average_precision"] == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)
    assert router["pr"] == {"recall": [1 / 3, 2 / 3, 1, 1, 1], "precision": [1, 2 / 3, 3 / 4, 3 / 5, 3 / 6]}
    assert router["roc"] == {"fpr": [0, 0, 1 / 3, 1 / 3, 2 / 3, 1], "tpr": [0, 1 / 3, 2 / 3, 1, 1, 1]}


def test_a_router_that_sends_nothing_to_the_library_has_no_precision():
    router = judge_router(MOLECULES.assign(route="class2", library_similarity=pd.NA))
    assert (router["precision"], router["recall"], router["auc"]) == (None, 0, 0.5)


@pytest.mark.parametrize(
    "molecules",
    [
        MOLECULES.drop(columns="novelty_class"),
        MOLECULES.assign(novelty_class=pd.NA),
        MOLECULES.assign(novelty_class=1),
        MOLECULES.assign(novelty_class=2),
        MOLECULES.assign(route="outside"),
    ],
)
def test_nothing_to_judge(molecules):
    assert judge_router(molecules) is None
