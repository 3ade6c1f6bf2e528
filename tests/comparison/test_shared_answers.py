"""Queries that share an answer count once, in every interval and test."""

import numpy as np
import pandas as pd
import pytest
from made_up_results import distinct_answers, molecules, result, write_folder

import casmi_eval
from casmi_eval.assessment.answer_groups import answer_groups
from casmi_eval.assessment.findings import compare_estimates
from casmi_eval.assessment.summary import format_summary, summarise
from casmi_eval.comparison.diff import diff_results
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.comparison.leaderboard import Entrant, rank_runs
from casmi_eval.measures import significance
from casmi_eval.measures.measure_quality import discriminative_power
from casmi_eval.measures.significance import PairedTest

KETONE, ENOL = "CC(=O)CC", "CC(O)=CC"


def repeated(ranks, times):
    answers = np.repeat(distinct_answers(len(ranks)), times)
    return molecules([rank for rank in ranks for _ in range(times)], answer_smiles=answers, novelty_class=2)


def board(*tables):
    return rank_runs([Entrant(str(place), result(table, str(place))) for place, table in enumerate(tables)]).summary


@pytest.mark.parametrize(
    ("answers", "identity", "expected"),
    [
        (["C[C@H](N)C(=O)O", "OC(=O)[C@H](N)C", "CC([NH3+])C(=O)[O-]", "NCCC(=O)O"], "inchikey14", [0, 0, 0, 1]),
        ([KETONE, ENOL, "CCC(O)C"], "contest", [0, 0, 1]),
        ([KETONE, ENOL], "inchikey14", [0, 1]),
        (["CCO", "CCN", "CCC", "OCC, NCC"], "contest", [0, 0, 1, 0]),
        ([None, None, "?", "?"], "contest", [0, 1, 2, 2]),
    ],
)
def test_answers_are_grouped_by_their_key(answers, identity, expected):
    assert pd.factorize(answer_groups(answers, identity))[0].tolist() == expected


def test_one_structure_with_ten_spectra_proves_nothing(tmp_path):
    old, new = repeated([2], 10), repeated([1], 10)
    summary = casmi_eval.diff(write_folder(tmp_path / "old", old), write_folder(tmp_path / "new", new)).summary
    assert (summary["verdict"], summary["p_value"], summary["delta_interval"]) == ("not distinguishable", 1, [-1, 1])
    assert "only 1 distinct answer: too few" in format_diff(summary)
    metrics = summarise(new, k=25, threshold=None)
    assert metrics["mrr_interval"] == metrics["by_class"]["2"]["mrr_interval"] == [0, 1]
    assert "n = 10, 1 distinct answer" in format_summary(metrics)
    ranked = board(old, new)
    assert [run["first_share"] for run in ranked["runs"]] == [0.5, 0.5]
    assert (ranked["pairs"][0]["verdict"], ranked["detectable_gain"]) == ("not distinguishable", None)
    panel = compare_estimates({"matched": repeated([2] * 20, 1), "queries": new}, 0)[0]
    assert (panel["difference_low"], panel["difference_high"]) == (-1, 1)


def test_repeating_every_query_adds_no_certainty():
    ranks = [[2, 4, None, 1, 2, 2, 4, None, 1, 4, 2, 1], [1, 1, 2, 2, 1, 2, 1, None, 1, 2, 4, 1]]

    def figures(times):
        old, new = (repeated(own, times) for own in ranks)
        references = [
            {row.molecule_id: {"ranks": [round(9 - 8 * row.reciprocal_rank)], "n_relevant": 1} for row in rows}
            for rows in (old.itertuples(), new.itertuples())
        ]
        diff = diff_results(result(old, "old", references[0]), result(new, "new", references[1])).summary
        ranked = board(old, new)
        return [
            *diff["delta_interval"],
            diff["p_value"],
            diff["reference_lexirecall"]["p_value"],
            *(row[key] for row in diff["concentration"] for key in ("share", "p_value_without")),
            *ranked["runs"][0]["mrr_interval"],
            *ranked["best_choice"]["mrr_interval"],
            ranked["runs"][0]["first_share"],
            ranked["detectable_gain"],
        ]

    assert figures(8) == pytest.approx(figures(1))


def test_repeats_give_a_measure_no_discriminative_power():
    merits = np.array([[1, 0.5, 1, 0, 1, 0.5, 0, 1], [0.5, 0.5, 0, 0.5, 1, 0, 0.5, 1]]).repeat(20, axis=1)
    assert discriminative_power(merits) == 1
    assert discriminative_power(merits, np.arange(160) // 20) == 0
    assert discriminative_power(merits, np.arange(160) // 80) is None


@pytest.mark.parametrize("n_answers", [8, 40])
def test_equal_methods_are_rarely_called_different_on_clustered_queries(monkeypatch, n_answers):
    monkeypatch.setattr(significance, "N_RESAMPLES", 999)
    generator, by_answer, by_query = np.random.default_rng(0), [], []
    for _ in range(1000):
        groups = np.repeat(np.arange(n_answers), generator.geometric(0.15, n_answers))
        # Each method is good at some answers by luck, and then at all of their spectra.
        old, new = 1 / generator.geometric(generator.uniform(0.05, 1, (2, n_answers))[:, groups])
        by_answer.append(PairedTest(new - old, groups=groups).p_value < 0.05)
        by_query.append(PairedTest(new - old).p_value < 0.05)
    print(f"{n_answers} answers: {np.mean(by_answer):.1%} called different, and {np.mean(by_query):.1%} by query")
    assert np.mean(by_answer) <= 0.065 and np.mean(by_query) > 0.2
