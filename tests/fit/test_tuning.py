import numpy as np
import pandas as pd
import pytest
from runs import record

from casmi_eval.assessment.findings import compare_estimates
from casmi_eval.engine.local import make
from casmi_eval.fit.threshold import threshold_curve
from casmi_eval.fit.trials import choose_pool, class_weights, pool_curves
from casmi_eval.queries.query_set import BLIND, QuerySet
from casmi_eval.ranking.threshold import THRESHOLDS, flat_optimum


def test_the_threshold_falls_between_the_classes():
    outcomes = pd.DataFrame({"similarity": [0.8, 0.4] * 50, "class1": [1, 0.5] * 50, "class2": [0.25, 1] * 50})
    curve = threshold_curve(outcomes, pd.Series(1.0, outcomes.index), used=0.9)
    assert curve["chosen"] == pytest.approx(0.6, abs=0.021)
    assert [curve[key] for key in ("mrr_at_chosen", "mrr_at_used", "always_class1", "always_class2", "oracle")] == [
        1,
        0.625,
        0.75,
        0.625,
        1,
    ]


def test_a_plateau_beats_a_higher_spike():
    mrr = np.where((THRESHOLDS >= 0.5) & (THRESHOLDS <= 0.9), 0.6, 0.5)
    mrr[5] = 0.7
    assert flat_optimum(mrr, 500) == pytest.approx(0.7)


def test_weights_give_each_class_that_is_present_its_share():
    assert class_weights(pd.Series([1, 2, 2]), (20, 60, 20)).tolist() == pytest.approx([0.25, 0.375, 0.375])


def test_a_pool_is_cut_only_for_a_clear_gain():
    def outcome(ranks):
        return pd.DataFrame({"recalled": np.array(ranks) > 0, "reciprocal_rank": ranks})

    weights, large = pd.Series(1.0, range(100)), outcome([0.5] * 100)
    noisy, clear = outcome([1.0] * 51 + [0] * 49), outcome([1.0] * 80 + [0] * 20)
    assert choose_pool({(5, 10): noisy, (5, 100): large}, weights) == (5, 100)
    assert choose_pool({(5, 10): clear, (5, 100): large}, weights) == (5, 10)
    slightly = outcome([0.55] * 3 + [0.5] * 97)
    assert choose_pool({(5, 10): slightly, (5, 100): large}, weights) == (5, 100)
    row = pool_curves({(5, 10): clear}, weights, "a set")[0]
    assert (row["recall"], row["conditional_mrr"], row["mrr"]) == (0.8, 1, 0.8)


def test_tuning_reports_each_curve_and_uses_the_tuning_panel_alone(method_of):
    fit = record(make(method_of().steps.fit.policy), "policy")
    curves = {(curve["set"], curve["slice"]): curve for curve in fit["findings"]["threshold_curves"]}
    assert {("whole library", "all"), ("matched panel", "mix: 16/45/39")} <= set(curves)
    own = curves["matched panel", "all"]
    assert (own["n"], own["chosen"]) == (60, fit["policy"]["threshold"])
    assert own["oracle"] >= max(own["mrr"]) and fit["findings"]["fit"]["threshold_source"] == "tuned"


def test_a_blind_twin_has_another_molecules_spectra_and_both_masks(method_of):
    queries = QuerySet.load(make(method_of().steps.sets.panel.controls))
    by_number = {query.molecule: query for query in queries}
    peaks = {number: str(queries.spectra["mzs"].take(query.rows).to_pylist()) for number, query in by_number.items()}
    donors = {
        peaks[number]: number
        for number in queries.for_purpose("report").molecules["molecule"].to_pylist()
        if number < BLIND
    }
    twins = [number for number in by_number if number >= BLIND]
    assert len(twins) == 30
    for twin in twins:
        own, donor = by_number[twin - BLIND], by_number[donors[peaks[twin]]]
        assert own is not donor
        assert set(by_number[twin].hidden_spectra) == {*own.hidden_spectra, *donor.hidden_spectra}


def test_an_estimate_is_set_against_the_queries_class_by_class():
    panel = pd.DataFrame({"novelty_class": [1, 1, 2, 2], "reciprocal_rank": [1, 1, 0.5, 0]})
    queries = pd.DataFrame({"novelty_class": pd.array([1, None], "Int64"), "reciprocal_rank": [0.5, 0]})
    rows = compare_estimates({"matched": panel, "queries": queries}, seed=0)
    found = {row["novelty_class"]: (row["mrr"], row.get("difference")) for row in rows if row["panel"] == "matched"}
    assert found == {1: (1, 0.5), 2: (0.25, None), "all": (0.625, 0.375)}
