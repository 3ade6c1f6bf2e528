import json

import numpy as np
import pytest
from made_up_results import SALICYLIC_ACID, molecules, result, run, varied_molecules

from casmi_eval.comparison.changes import format_changes, run_changes
from casmi_eval.comparison.diff import correct_among, diff_results
from casmi_eval.comparison.diff_text import concentration_sentence
from casmi_eval.comparison.pairing import pair_up, shared_slices
from casmi_eval.comparison.verdict import slice_p_values, verdict
from casmi_eval.measures import significance
from casmi_eval.measures.significance import PairedTest
from casmi_eval.support.errors import InputError


def diff(old_ranks, new_ranks, **columns):
    return diff_results(result(molecules(old_ranks, **columns), "old"), result(molecules(new_ranks, **columns), "new"))


@pytest.mark.parametrize(
    ("old", "new", "sentence"),
    [
        ([2] * 40, [1] * 40, "No: without the 10 molecules with the largest gain, it is still 0.500 and significant."),
        ([1] * 40, [None] + [1] * 39, "Yes: without the molecule with the largest loss, no loss is left."),
        ([2] * 40, [1] * 13 + [2] * 27, "Yes: without the 10 molecules with the largest gain, it is 0.050 and no"),
        ([2] * 14, [1] * 14, "Partly: without the 10 molecules with the largest gain, it is 0.500 and no longer"),
        (
            [2] * 40,
            [1] * 14 + [3] * 10 + [None] * 3 + [2] * 13,
            "Yes: without the 10 molecules with the largest gain, no gain",
        ),
        ([2] * 4, [1] * 4, "The gain is not significant even with all of them, and without the molecule with the"),
        ([1, 2], [2, 1], "There is no net change"),
    ],
)
def test_whether_it_rests_on_a_few_molecules_is_one_sentence(old, new, sentence):
    assert concentration_sentence(diff(old, new).summary).startswith(sentence)


def test_counts_and_the_split_into_recall_and_ranking():
    found = diff([1, 2, None, 4, None, 30, 2], [2, 1, 1, 4, 30, 40, None])
    summary = json.loads(json.dumps(found.summary, allow_nan=False))
    assert (summary["improved"], summary["worsened"], summary["unchanged"]) == (2, 2, 3)
    assert (summary["first_places_gained"], summary["first_places_lost"]) == (2, 1)
    assert summary["delta"] == summary["delta_from_recall"] == pytest.approx(0.5 / 7)
    assert summary["delta_from_ranking"] == 0
    assert {"old": "not_in_database", "new": "correct", "n": 1, "delta": 1 / 7} in summary["category_moves"]
    assert found.molecules.loc[0, ["molecule_id", "new_rank", "outcome"]].tolist() == ["m2", 1, "improved"]


def test_verdicts():
    assert diff([2] * 10, [1] * 10).summary["verdict"] == "better"
    worse, same = diff([1] * 10, [2] * 10).summary, diff([2] * 10, [2] * 10).summary
    assert (worse["verdict"], worse["regression"]) == ("worse", True)
    assert (same["verdict"], same["regression"], same["p_value"]) == ("not distinguishable", False, 1)


def test_a_gain_that_rests_on_a_few_molecules():
    summary = diff([None] * 5 + [5] * 2 + [1] * 20, [1] * 5 + [4] * 2 + [1] * 20).summary
    assert summary["verdict"] == "better"
    assert [row["share"] for row in summary["concentration"]] == pytest.approx([1 / 5.1, 5 / 5.1, 1])
    assert [row["survives"] for row in summary["concentration"]] == [True, False, False]
    assert summary["concentration"][1]["delta_without"] == pytest.approx(0.1 / 22)


def test_a_better_total_can_hide_a_broken_class():
    summary = diff([1] * 12 + [3] * 40, [4] * 12 + [1] * 40, novelty_class=[1] * 12 + [2] * 40).summary
    assert (summary["verdict"], summary["regressed_slices"], summary["regression"]) == ("better", ["class: 1"], True)
    assert summary["slice_leximin"]["winner"] == "old"
    assert summary["slice_leximin"]["decided_by"]["new_slice"] == "class: 1"


def test_holm_among_methods():
    diffs = [diff([2] * 6, [1] * 6), diff([2] * 6, [2] * 6)]
    assert diffs[0].summary["verdict"] == "better"
    correct_among(diffs)
    assert (diffs[0].summary["p_value_corrected"], diffs[0].summary["verdict"]) == (4 / 64, "not distinguishable")


def test_rows_are_paired_by_id():
    table = molecules([1, 2, 3])
    assert diff_results(result(table), result(table[::-1])).summary["unchanged"] == 3


@pytest.mark.parametrize(
    ("other", "n_common"),
    [
        (result(molecules([1, 1])), 2),
        (result(molecules([1, 1, 1]), queries_digest="other"), 3),
        (result(molecules([1, 1, 1]).replace({"molecule_id": {"m2": "m9"}})), 2),
        (result(molecules([1, 1, 1], answer_smiles=["CN1C=NC2=C1C(=O)N(C)C(=O)N2C", SALICYLIC_ACID, "C"])), 1),
    ],
)
def test_different_queries_need_common(other, n_common):
    old = result(molecules([1, 2, 3]))
    with pytest.raises(InputError, match=r"different queries.*--common"):
        diff_results(old, other)
    summary = diff_results(old, other, common=True).summary
    assert summary["n"] == n_common
    assert "The queries differ" in summary["notes"][0]


def test_a_larger_cutoff_is_no_gain():
    summary = diff_results(result(molecules([1, 7], k=5), k=5), result(molecules([1, 7]))).summary
    assert (summary["k"], summary["delta"], summary["category_moves"]) == (5, 0, [])


def test_lexirecall_on_reference_spectra():
    def side(*rank_lists):
        references = {f"m{number}": {"ranks": ranks, "n_relevant": 3} for number, ranks in enumerate(rank_lists)}
        return result(molecules([1] * 5), reference_ranks=references)

    summary = diff_results(side([1, 4, 9], [1, 2], [5], [1, 3]), side([2, 3, 7], [3, 8, 10], [5], [1, 4])).summary
    assert summary["reference_lexirecall"] == {"wins": 2, "ties": 1, "losses": 1, "p_value": 1}


def test_an_input_changes_by_content_not_by_place():
    def with_library(path, digest):
        return run(inputs={"library": [{"path": path, "sha256": digest * 64, "bytes": 1000}]})

    assert run_changes(run(), with_library("moved.parquet", "a")) == []
    [change] = run_changes(run(), with_library("train.parquet", "b"))
    assert (change["kind"], change["name"]) == ("inputs", "library")


def test_changes_are_told_in_plain_words_without_hashes_or_folders():
    def made(folder, digest, **config):
        files = [{"path": f"{folder}/model.py:score", "sha256": digest * 64}]
        config |= {"scorer": files[0]["path"], "scorer_options": {"weights": f"{folder}/w.pt"}}
        return run(config=config, inputs={"scorer": files}, code={"rank": digest, "pool": "1", "tune": digest})

    old = made("/home/a", "a", threshold=None, score_command="/opt/env/python '/home/my files/a.py' x/y")
    new = made("/home/b", "b", threshold=0.7, score_command="python --in=/home/b/b.py", filters=[])
    assert format_changes(run_changes(old, new), 9) == [
        "settings changed: score_command python 'a.py' x/y -> python --in=b.py, "
        "scorer_options.weights w.pt -> w.pt in another folder, threshold unset -> 0.7",
        "inputs changed: scorer (model.py:score with other content)",
        "casmi-eval's own code changed: fitting, ranking",
    ]


def test_methods_that_take_other_steps_have_the_same_code():
    assert run_changes(run(code={"rank": "1", "tune": "2"}), run(code={"rank": "1", "train_ranker": "3"})) == []


def test_rerouting_by_luck_makes_no_route_look_worse():
    old = molecules([1] * 20 + [2] * 20, route=["class1"] * 20 + ["class2"] * 20)
    new = molecules([2] * 20 + [1] * 20, route=["class2"] * 20 + ["class1"] * 20)
    assert not diff_results(result(old), result(new)).summary["regression"]


def test_equal_methods_are_called_different_about_one_time_in_twenty(monkeypatch):
    monkeypatch.setattr(significance, "N_RESAMPLES", 999)
    table = varied_molecules(200)
    masks = list(shared_slices(pair_up(result(table), result(table), common=False)).values())
    generator = np.random.default_rng(0)
    # Both methods draw each molecule's rank from the same distribution; some molecules are harder than others.
    ranks = generator.geometric(generator.uniform(0.05, 1, 200), size=(1000, 2, 200))
    old, new = np.where(ranks <= 25, 1 / ranks, 0).transpose(1, 0, 2)
    verdicts = [verdict(changes.mean(), PairedTest(changes).p_value) for changes in new - old]
    regressed = []
    for changes in (new - old)[:200]:
        tests = zip(masks, slice_p_values([PairedTest(changes[mask]) for mask in masks]), strict=True)
        regressed.append(any(verdict(changes[mask].mean(), p_value) == "worse" for mask, p_value in tests))
    different = 1 - verdicts.count("not distinguishable") / len(verdicts)
    print(f"called different: {different:.1%}; one of {len(masks)} slices regressed: {np.mean(regressed):.1%}")
    assert 0.03 <= different <= 0.07
    assert np.mean(regressed) <= 0.05
