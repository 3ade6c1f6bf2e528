import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import SAME_PANELS, record, saved, warned
from sklearn.isotonic import isotonic_regression

from casmi_eval.engine.local import make
from casmi_eval.fit.calibration import fit_choice, fit_logits
from casmi_eval.ranking.confidence.claims import q_values
from casmi_eval.ranking.confidence.forecast import misfit
from casmi_eval.ranking.confidence.outcomes import inferred_shares
from casmi_eval.ranking.confidence.probability import never_rising
from casmi_eval.ranking.threshold import THRESHOLDS, RouteCurves, curve_under

USUAL = np.array([0.25, 0.6, 0.1, 0.05])


def likelihoods(shares, n):
    """Each outcome shows as a number with noise."""
    rng = np.random.default_rng(0)
    seen = 2 * rng.choice(4, n, p=shares) + rng.normal(size=n)
    return np.exp(-((seen[:, None] - 2 * np.arange(4)) ** 2) / 2)


@pytest.mark.parametrize("shares", [[0.5, 0.5, 0, 0], [0.02, 0.05, 0.03, 0.9]])
def test_many_molecules_give_their_own_mix_and_a_few_the_models(shares):
    many, few = (inferred_shares(likelihoods(shares, n), USUAL, np.ones((1, n)))[0] for n in (3000, 1))
    assert many == pytest.approx(shares, abs=0.04)
    assert few == pytest.approx(USUAL, abs=1 / 3)  # One molecule counts against two of the model's.


def test_a_q_value_is_the_expected_share_of_wrong_guesses_and_ties_share_it():
    assert q_values(np.array([0.5, 0.9, 0.7, 0.5])) == pytest.approx([0.35, 0.1, 0.2, 0.35])


@given(st.lists(st.lists(st.floats(0, 1), min_size=1, max_size=8), min_size=1, max_size=3))
def test_probabilities_are_levelled_as_by_isotonic_regression(pools):
    owner = np.arange(len(pools)).repeat(list(map(len, pools)))
    expected = np.concatenate([isotonic_regression(pool, increasing=False) for pool in pools])
    assert never_rising(np.concatenate(pools), owner) == pytest.approx(expected)


def test_the_threshold_follows_the_mix():
    falling, rising = (0.9 - 0.3 * THRESHOLDS**2).tolist(), (0.4 + 0.3 * np.sqrt(THRESHOLDS)).tolist()
    curves = RouteCurves(1000, [falling, rising], [0.9, 0.4], [0.6, 0.7], [0.9, 0.7])
    chosen = [
        curve_under(curves, np.array(mix))["chosen"]
        for mix in ([0.9, 0.1, 0], [0.5, 0.5, 0], [0.05, 0.05, 0.9], [0.1, 0.9, 0])
    ]
    assert chosen[0] < chosen[1] == chosen[2] < chosen[3]


def test_the_fits_find_the_weights_that_made_their_data():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2000, 3))
    right = (1.5 * scores + rng.gumbel(size=scores.shape)).argmax(1)[:, None] == np.arange(3)
    rows = pd.DataFrame({"molecule": np.arange(2000).repeat(3), "class2_score": scores.ravel(), "right": right.ravel()})
    assert fit_choice(rows, ["score"])["score"] == pytest.approx(1.5, abs=0.1)
    labels = np.where(rng.random(2000) < 0.8, 1, 3)
    logits = fit_logits(pd.DataFrame({"x": 5 + (labels == 3) + rng.normal(size=2000)}), labels, 4, balanced=True)
    assert logits.slopes["x"] == pytest.approx([0, 0, 0, 1], abs=0.15)
    assert logits.intercepts[3] / logits.slopes["x"][3] == pytest.approx(-5.5, abs=0.1)


def test_the_forecast_reads_no_answer_and_agrees_with_the_ranking(result_of):
    forecast = record(result_of(), "findings")["forecast"]
    assert forecast == record(result_of(solution=None), "findings")["forecast"]
    assert sum(forecast["mix"]) == pytest.approx(1) and forecast["mix_source"] == "inferred"
    assert forecast["interval"][0] < record(result_of(), "metrics")["mrr"] < forecast["interval"][1]
    firsts = pd.read_parquet(result_of() / "ranking.parquet").query("rank == 1")
    assert firsts[["p_class1", "p_class2", "p_class3"]].sum(axis=1).to_numpy() == pytest.approx(1)
    assert (firsts["confidence"] <= firsts[["top5_confidence", "formula_confidence"]].min(axis=1) + 1e-9).all()
    assert forecast["passing"]["0.2"] == (firsts["q_value"] <= 0.2).sum()
    assert forecast["first_right"] < forecast["mrr"]


def test_class_3_makes_a_forecast_less_sure_unless_it_promises_nothing():
    of_known_molecules = misfit(0.4, class3_share=0, outside_share=0)
    assert misfit(0.4, class3_share=0.8, outside_share=0) > 2 * of_known_molecules
    assert misfit(0, class3_share=0.8, outside_share=0) == of_known_molecules


def test_a_frozen_model_follows_its_queries_unless_the_mix_is_given(method_of, example_tables, tmp_path):
    def forecast(novelty_class, **changes):
        ids = example_tables.solution.query("novelty_class == @novelty_class")["molecule_id"]
        queries = saved(
            example_tables.queries[example_tables.queries["molecule_id"].isin(ids)], tmp_path / "some.parquet"
        )
        ranking = method_of(queries=queries, model=make(method_of().model), solution=None, **changes).ranking
        return record(make(ranking), "findings")["forecast"]

    assert forecast(1)["mix"][0] > 0.5 > 0.2 > forecast(2)["mix"][0]
    mostly_class3 = forecast(2, panel={"mix": [1, 1, 18]})
    assert (mostly_class3["mix"], mostly_class3["mix_source"]) == (pytest.approx([0.05, 0.05, 0.9]), "given")
    assert mostly_class3["mrr"] < forecast(2)["mrr"] - 0.1


def test_queries_unlike_any_panel_molecule_are_said_to_be(result_of, example_tables, tmp_path):
    noise = example_tables.queries.assign(ms2_mzs=example_tables.queries["ms2_mzs"] + 0.37)
    folder = result_of(queries=saved(noise, tmp_path / "noise.parquet"), solution=None, **SAME_PANELS)
    assert warned(folder, "outside what the panels cover") and not warned(result_of(), "outside what")
