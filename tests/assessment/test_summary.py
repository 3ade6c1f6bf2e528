import json

import pandas as pd
import pytest
from made_up_results import molecules, varied_molecules

from casmi_eval.assessment.slices import slice_levels
from casmi_eval.assessment.summary import format_summary, summarise


def test_mrr_counts_every_molecule():
    metrics = summarise(molecules([1, 2, None, 4]), k=25, threshold=0.5)
    assert (metrics["mrr"], metrics["recall"], metrics["conditional_mrr"]) == (0.4375, 0.75, 1.75 / 3)
    assert metrics["hit_at"] == {"1": 0.25, "3": 0.5, "5": 0.75, "10": 0.75, "20": 0.75, "25": 0.75}
    assert metrics["recall_at"] == metrics["hit_at"]
    assert metrics["mrr_interval"][0] < 0.4375 < metrics["mrr_interval"][1]
    assert metrics["chance_mrr"] is metrics["control_mrr"] is metrics["reliability"] is None


def test_an_answer_past_k_is_recalled_and_scores_nothing():
    metrics = summarise(molecules([1, 5], k=4), k=4, threshold=None)
    assert (metrics["mrr"], metrics["recall"], metrics["conditional_mrr"]) == (0.5, 1.0, 0.5)
    assert metrics["hit_at"] == {"1": 0.5, "3": 0.5, "4": 0.5}


def test_conditional_mrr_is_undefined_if_none_is_recalled():
    metrics = summarise(molecules([None, None], confidence=pd.NA, tied=pd.NA, adduct=None), k=25, threshold=None)
    assert metrics["conditional_mrr"] is None
    assert "no answer is in its pool" in format_summary(metrics)


def test_every_slice_adds_up():
    table = varied_molecules(60)
    table.loc[:4, ["instrument", "neutral_mass_da"]] = None
    metrics = json.loads(json.dumps(summarise(table, k=25, threshold=0.5), allow_nan=False))
    assert set(metrics["by_class"]) == {"1", "2", "3"}
    assert set(metrics["by_slice"]) == {"instrument", "adduct", "polarity", "mass", "spectra", "pool size"}
    assert metrics["by_slice"]["mass"]["unknown"]["n"] == 5
    assert sum(row["mrr_lost"] for row in metrics["lost_by_category"]) == pytest.approx(1 - metrics["mrr"])
    assert metrics["lost_by_category"] == sorted(metrics["lost_by_category"], key=lambda row: -row["mrr_lost"])
    for levels in (metrics["by_class"], metrics["by_route"], *metrics["by_slice"].values()):
        for key in ("mrr", "chance_mrr", "control_mrr"):
            assert sum(part["n"] * part[key] for part in levels.values()) == pytest.approx(60 * metrics[key])
        for part in levels.values():
            assert part["mrr"] == pytest.approx(part["recall"] * (part["conditional_mrr"] or 0))


def test_bins_do_not_depend_on_the_run():
    table = molecules([1] * 4, neutral_mass_da=[199.99, 200, 599.9, 2000], pool_size=[0, 10, 11, 1001])
    levels = slice_levels(table)
    assert list(levels["mass"]) == ["under 200 Da", "200-300 Da", "400-600 Da", "600 Da or more"]
    assert list(levels["pool size"]) == ["0-1", "2-10", "11-25", "1001 or more"]


def test_reliability_ties_and_fallbacks():
    columns = {"confidence": [1.0, 0.9, 0.2, None], "tied": [True, False, True, False]}
    metrics = summarise(molecules([1, 2, None, 1], fallback=[None, None, "empty", None], **columns), k=25, threshold=0)
    reliability = metrics["reliability"]
    assert [(row["low"], row["n"], row["share_right"]) for row in reliability["bins"]] == [(0.2, 1, 0), (0.9, 2, 0.5)]
    assert reliability["brier_score"] == pytest.approx((0.81 + 0.04) / 3)
    assert reliability["calibration_error"] == pytest.approx((0.2 + 2 * 0.45) / 3)
    assert "fallbacks: 1; answers in a tie: 2" in format_summary(metrics)
