"""No verdict rests on a leak, on a score that cannot be trusted, or on ids that only look alike."""

import json

import pytest
from made_up_results import distinct_answers, molecules, write_folder

import casmi_eval
from casmi_eval.assessment.trust import doubts_of
from casmi_eval.cli.main import main
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.comparison.versions import what_moved
from casmi_eval.report.comparisons import write_method_diffs, write_method_leaderboard
from casmi_eval.results.folders import archive_version

SCORER = {"scorer": "model.py:score", "training_structures": "seen.smi"}


@pytest.fixture
def folder(tmp_path):
    def write(name, table, n_leaked=0, **run):
        path = write_folder(tmp_path / name, table, method=name, **run)
        leaks = [{"kind": "query_in_library", "molecule_id": f"m{number}"} for number in range(n_leaked)]
        (path / "findings.json").write_text(json.dumps({"leaks": leaks}))
        return path

    return write


def controlled(rank, blind, novelty_class):
    columns = {"chance_reciprocal_rank": 0.1, "control_reciprocal_rank": blind, "novelty_class": novelty_class}
    return molecules([rank] * 20, **columns)


@pytest.mark.parametrize("n_leaked", [10, 20])
def test_a_gain_from_leaks_is_no_gain(folder, tmp_path, n_leaked):
    old, new = folder("old", molecules([2] * 20)), folder("new", molecules([1] * 10 + [2] * 10), n_leaked)
    summary = casmi_eval.diff(old, new).summary
    assert (summary["verdict"], summary["p_value"], summary["delta"]) == ("not distinguishable", 1, 0.25)
    assert summary["n_leaked"] == {"old": 0, "new": n_leaked}
    assert not casmi_eval.diff(new, old).summary["regression"]
    assert casmi_eval.diff(old, new / "submission.csv").summary["n_leaked"]["new"] == n_leaked
    for write in (write_method_diffs, write_method_leaderboard):
        text = write({"old": old, "new": new}, tmp_path)
        assert f"new: {n_leaked} molecules leak" in text and "is better" not in text
    assert f"{n_leaked} molecules leak" in (tmp_path / "old-vs-new" / "diff.html").read_text(encoding="utf-8")
    for source in (old, new):
        archive_version(source, tmp_path / "method")
    assert f"{n_leaked} molecules leak" in what_moved(tmp_path / "method")


def test_leaks_cannot_hide_a_regression(folder, tmp_path):
    old, new = folder("old", molecules([None] * 20 + [1] * 10)), folder("new", molecules([1] * 20 + [2] * 10), 20)
    assert main(["diff", str(old), str(new), "--fail-on-regression"]) == 1
    verdict = "new has the highest MRR, but is worse than old, on the 10 of 30 molecules without a leak."
    assert verdict in write_method_leaderboard({"old": old, "new": new}, tmp_path)


def test_a_gain_beside_a_leak_still_counts(folder):
    summary = casmi_eval.diff(folder("old", molecules([2] * 20)), folder("new", molecules([1] * 20), 2)).summary
    assert "new is better than old, on the 18 of 20 molecules without a leak." in format_diff(summary)


@pytest.mark.parametrize(
    ("table", "config", "is_panel", "words"),
    [
        (controlled(2, 0.1, 2), {"submission": "theirs.csv"}, True, "training_structures"),
        (controlled(2, 0.5, 2), SCORER, True, "memorised molecules of the library"),
        (controlled(2, 0.5, 1), SCORER, False, "memorised molecules of the library"),
        (controlled(2, 0.5, 2), SCORER | {"fuse": 1}, True, "memorised molecules of the library"),
        (controlled(1, 0.1, 2), SCORER, True, "20 of 20 answers first"),
        (controlled(1, 1.0, 2), SCORER, False, "memorised the query molecules"),
        (controlled(2, 0.1, 2), SCORER, True, None),
        (controlled(1, 0.1, 1), SCORER, False, None),
        (controlled(2, 0.5, 2), SCORER, False, None),
        (controlled(2, 0.5, 1), SCORER | {"fuse": 1}, False, None),
        (controlled(2, 0.5, 1), {}, True, None),
    ],
)
def test_which_scores_are_doubted(table, config, is_panel, words):
    doubts = doubts_of(table, config, is_panel=is_panel)
    assert [words in doubt for doubt in doubts] == ([True] if words else [])


def test_added_peaks_do_not_hide_a_scorer_that_looks_spectra_up():
    columns = {"chance_reciprocal_rank": 0.1, "control_reciprocal_rank": 0.1, "novelty_class": 2}
    table = molecules([1] * 20 + [5] * 10, **columns)
    (doubt,) = doubts_of(table.assign(has_added_peaks=table["rank"] > 1), SCORER, is_panel=True)
    assert "20 of 20 answers first" in doubt
    assert doubts_of(table.assign(has_added_peaks=table.index < 10), SCORER, is_panel=True) == []


def test_a_doubted_run_can_lose_but_not_win(folder, tmp_path):
    runs = {
        "weak": folder("weak", controlled(4, 0.1, 1)),
        "memoriser": folder("memoriser", controlled(2, 0.5, 1), config=SCORER),
    }
    for sides in (runs.values(), reversed(runs.values())):
        summary = casmi_eval.diff(*sides).summary
        assert (summary["verdict"], summary["regression"]) == ("untrusted", False)
        assert "memoriser scores above weak, but its score cannot be trusted" in format_diff(summary)
    text = write_method_leaderboard(runs, tmp_path)
    assert "so it does not win" in text and "seems to have memorised" in text
    assert casmi_eval.diff(runs["memoriser"], folder("good", controlled(1, 0.1, 1))).summary["verdict"] == "better"


def test_two_panels_share_molecules_by_answer_and_not_by_id(folder, tmp_path):
    first, second, third, fourth, fifth = distinct_answers(5)
    old = molecules([1, 2, 4, None], answer_smiles=[first, second, third, fourth], novelty_class=2)
    new = molecules([1, 4, 1, 1], answer_smiles=[first, third, fifth, fourth], novelty_class=[2, 2, 2, 1])
    sides = [folder(name, table, scored_on="panel", queries_digest=name) for name, table in (("a", old), ("b", new))]
    with pytest.raises(casmi_eval.InputError, match="different panels"):
        casmi_eval.diff(*sides)
    diff = casmi_eval.diff(*sides, common=True)
    assert (sorted(diff.molecules["answer_smiles"]), diff.summary["unchanged"]) == (sorted([first, third]), 2)
    assert "on only the 2 of 4 and 4 molecules" in format_diff(diff.summary)
    for side in sides:
        archive_version(side, tmp_path / "method")
    moved = what_moved(tmp_path / "method")
    assert "the panels differ, so they are not compared" in moved and "MRR@25 0.438 on its own 4 molecules" in moved
