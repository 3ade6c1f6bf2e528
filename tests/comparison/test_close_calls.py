import math

import numpy as np
import pandas as pd
import pytest
from made_up_results import molecules, result
from runs import molecules as stored_molecules

from casmi_eval.comparison.diff import diff_results
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.engine.local import make
from casmi_eval.results.folders import load_result

# A swap of near equals, a real gain, a real loss, a gain in rank with a loss in probability, and no move.
OLD = molecules([1, 5, 1, 2, 1], answer_probability=[0.41, 0.02, 0.9, 0.45, 0.6])
NEW = molecules([2, 1, None, 1, 1], answer_probability=[0.39, 0.8, 0.0, 0.1, 0.99])


def diff(old_fit, new_fit, old=OLD, new=NEW):
    return diff_results(result(old, "old", fit=old_fit), result(new, "new", fit=new_fit))


def counts(found):
    return [found.summary[key] for key in ("improved", "worsened", "reliably_improved", "reliably_worsened")]


@pytest.mark.parametrize(("fit", "shared"), [("b", False), (None, None)])
def test_a_swap_between_near_equals_is_a_close_call(fit, shared):
    found = diff("a", fit)
    assert (counts(found), found.summary["shared_fit"]) == ([2, 2, 1, 1], shared)
    assert found.molecules["molecule_id"].tolist() == ["m2", "m1", "m4", "m3", "m0"]
    assert found.molecules["close_call"].tolist() == [False, False, False, True, True]
    assert "the other 2 moves are close calls" in format_diff(found.summary, brief=True)


def test_with_a_shared_fit_every_move_is_real():
    for tables in ((OLD, NEW), (molecules([1, 5, 1, 2, 1]), molecules([2, 1, None, 1, 1]))):
        found = diff("a", "a", *tables)
        assert counts(found) == [2, 2, 2, 2] and "every move is real" in format_diff(found.summary)


def test_without_probabilities_or_a_shared_fit_no_move_is_called_reliable():
    found = diff("a", "b", new=molecules([2, 1, None, 1, 1]))
    assert counts(found) == [2, 2, None, None] and found.summary["log_probability"] is None


def test_the_log_probability_has_a_floor():
    logs = diff("a", "b").summary["log_probability"]
    assert logs["new"] == pytest.approx(math.log(0.39 * 0.8 * 0.001 * 0.1 * 0.99) / 5)
    assert logs["delta"] == pytest.approx(logs["new"] - math.log(0.41 * 0.02 * 0.9 * 0.45 * 0.6) / 5)


def test_the_log_probability_is_tested_only_within_one_fit():
    old, new = (molecules([1] * 10, answer_probability=[probability] * 10) for probability in (0.6, 0.7))
    assert diff("a", "a", old, new).summary["log_probability"]["p_value"] == pytest.approx(2 / 2**10)
    for fit in ("b", None):
        summary = diff("a", fit, old, new).summary
        assert summary["log_probability"]["p_value"] is summary["log_probability"]["delta_interval"] is None
        assert "change +0.154 (not tested" in format_diff(summary)


def test_a_run_records_its_answers_probabilities(result_of):
    table, ranking = stored_molecules(result_of()), pd.read_parquet(result_of() / "ranking.parquet")
    at_the_answers = table.reset_index().dropna(subset="rank").merge(ranking, on=["molecule_id", "rank"])
    assert np.allclose(at_the_answers["answer_probability"], at_the_answers["probability"])
    assert table.loc[table["rank"].isna(), "answer_probability"].eq(0).all() and table["rank"].isna().any()


def test_a_new_threshold_shares_the_fit_and_a_new_seed_does_not(result_of):
    usual = load_result(result_of())
    assert diff_results(usual, load_result(result_of(threshold=0.5))).summary["shared_fit"] is True
    assert diff_results(usual, load_result(result_of(seed=1))).summary["shared_fit"] is False


@pytest.mark.slow
def test_a_frozen_model_shares_the_fit_of_the_run_that_made_it(method_of, result_of, learned):
    fitted, frozen = result_of(**learned), result_of(**learned, model=make(method_of(**learned).model))
    assert diff_results(load_result(fitted), load_result(frozen)).summary["shared_fit"] is True
