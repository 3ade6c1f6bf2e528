import itertools
import re
import shutil

import numpy as np
import pytest
from made_up_logs import add_version, leaks, log_of, records
from made_up_results import distinct_answers, molecules, varied_molecules

import casmi_eval
from casmi_eval.contest.ties import BEST_RANK, WORST_RANK
from casmi_eval.history import public_scores, verdicts
from casmi_eval.history.log_text import agreement_sentence, format_log
from casmi_eval.history.notes import add_note
from casmi_eval.history.public_scores import Point, agreement
from casmi_eval.history.versions import Version

POOR, GOOD = [5] * 20, [1] * 20
DOUBT = {"doubts": ["It has memorised them."]}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(verdicts, "cache_folder", lambda: tmp_path / "cache")


@pytest.fixture
def method(tmp_path):
    return tmp_path / "default"


def column(outdir, name):
    return [record[name] for record in records(outdir)]


def test_methods_are_listed_oldest_first_and_each_against_its_own_previous(tmp_path):
    for name, ranks, threshold in (("b", POOR, 0.5), ("a", GOOD, 0.5), ("b", GOOD, 0.7), ("a", POOR, 0.5)):
        add_version(tmp_path / name, ranks, config={"threshold": threshold})
    found = records(tmp_path)
    assert [(each["method"], each["version"], each["verdict"]) for each in found] == [
        ("b", 1, None), ("a", 1, None), ("b", 2, "better"), ("a", 2, "worse"),
    ]  # fmt: skip
    assert [each["mrr"] for each in found] == pytest.approx([0.2, 1, 1, 0.2])
    assert all(word in " ".join(found[2]["changes"]) for word in ("threshold", "0.5", "0.7"))
    assert (found[0]["tries"]["n"], found[0]["tries"]["best"]["method"]) == (4, "a")


@pytest.mark.parametrize(
    ("old", "new", "changes", "verdict"),
    [
        (varied_molecules(40, 0), varied_molecules(40, 1), {"seed": 3}, "not distinguishable"),
        (POOR, GOOD, {"findings": DOUBT}, "untrusted"),
        (POOR, [1] * 10 + POOR[10:], {"findings": leaks(range(10))}, "not distinguishable"),
        (POOR, GOOD, {"findings": leaks(range(20))}, "not distinguishable"),
        (POOR, GOOD, {"findings": leaks(range(2)), "k": 3}, "better"),
    ],
)
def test_the_verdict_is_the_diffs(method, old, new, changes, verdict):
    add_version(method, old)
    add_version(method, new, **changes)
    summary, record = casmi_eval.diff(method).summary, records(method.parent)[1]
    assert record["verdict"] == summary["verdict"] == verdict
    assert record["comparison"]["p_value"] == summary["p_value"]
    assert record["comparison"]["delta_interval"] == (summary["without_leaks"] or summary)["delta_interval"]


def test_a_verdict_that_rests_on_ties_says_so(method):
    add_version(method, POOR)
    add_version(method, molecules(GOOD, tied=True, **{BEST_RANK: 1, WORST_RANK: 9}))
    assert "ties alone could reverse" in format_log(log_of(method.parent))


def test_a_verdict_is_made_once_but_anew_for_other_files(method, monkeypatch):
    add_version(method, POOR)
    second = add_version(method, GOOD)
    with monkeypatch.context() as patch:
        patch.setattr(verdicts, "diff_results", None)
        assert column(method.parent, "verdict") == [None, "better"]
    (second / "findings.json").write_text('{"format_version": 1, "doubts": ["It has memorised them."]}')
    assert column(method.parent, "verdict") == [None, "untrusted"]


def test_panels_solutions_and_estimates_are_kept_apart(method):
    estimates = [{"panel": name, "novelty_class": "all", "n": 9, "mrr": mrr} for name, mrr in
                 (("matched", 0.6), ("unmatched", 0.7))]  # fmt: skip
    add_version(method, POOR, scored_on="panel")
    add_version(method, GOOD, scored_on="panel", queries_digest="another")
    add_version(method, POOR)
    add_version(method, molecules(GOOD, answer_smiles=distinct_answers(20)[::-1]))
    add_version(method, GOOD, answers=False, findings={"estimates": estimates, "forecast": {"mrr": 0.4}})
    found = records(method.parent)
    assert [each["tries"]["on"] for each in found[:4]] == ["panel 1", "panel 2", "solution 1", "solution 2"]
    assert [each["verdict"] for each in found] == [None] * 5
    assert found[1]["why_not_compared"] == "the panels differ"
    assert [found[4][name] for name in ("mrr", "estimate_mrr", "forecast_mrr")] == [None, 0.6, 0.4]
    for number in range(1, 6):
        add_note(method / "versions" / str(number), "", 0.1 * number)
    assert [len(each.points) for each in log_of(method.parent).agreements] == [1] * 6


def test_an_estimate_of_an_unchecked_outside_model_is_not_trusted(method):
    findings = {"estimates": [{"panel": "matched", "novelty_class": "all", "n": 9, "mrr": 0.99}]}
    add_version(method, GOOD, answers=False, findings=findings, config={"scorer": "mine.py:score"})
    assert "cannot be trusted" in format_log(log_of(method.parent))


def test_a_solution_in_another_order_or_spelling_is_the_same(method):
    add_version(method, POOR)
    respelt = molecules(GOOD).replace({"answer_smiles": {"COC(C)N": "NC(C)OC"}})
    add_version(method, respelt[::-1], queries_digest="other spectra")
    assert [tries["n"] for tries in column(method.parent, "tries")] == [2, 2]


def test_neither_a_leak_nor_an_untrusted_score_wins(method):
    add_version(method, [2] * 20)
    add_version(method, GOOD, findings=DOUBT)
    add_version(method, GOOD, findings=leaks(range(20)))
    add_version(method, [1] * 10 + POOR[10:], findings=leaks(range(10)))
    tries = column(method.parent, "tries")[0]
    assert (tries["n"], tries["n_untrusted"]) == (4, 2)
    assert [tries["best"][name] for name in ("version", "mrr", "n")] == [1, 0.5, 10]


DAMAGE = {
    "missing": None,
    "empty": b"",
    "binary": b"\xff\x00\xfe",
    "list": b"[]",
    "bare": b'{"format_version": 1, "n": 20, "leaks": 3}',
    "newer": b'{"format_version": 99, "leaks": [1]}',
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["run.json", "molecules.csv"])
def test_a_damaged_version_hides_no_other_and_keeps_its_notes(method, name, damage):
    _, second, _ = [add_version(method, ranks) for ranks in (POOR, [2] * 20, GOOD)]
    add_note(second, "mine", 0.3)
    (second / name).unlink() if DAMAGE[damage] is None else (second / name).write_bytes(DAMAGE[damage])
    first, damaged, third = records(method.parent)
    assert (damaged["mrr"], damaged["note"], len(damaged["problems"])) == (None, "mine", 1)
    assert (first["problems"], third["previous_version"], third["verdict"]) == ([], 1, "better")
    assert "Damaged" in format_log(log_of(method.parent))


@pytest.mark.parametrize("damage", list(DAMAGE)[1:])
def test_a_damaged_origin_or_note_hides_no_score_and_no_other_note(method, damage):
    version = add_version(method, GOOD)
    add_note(method, "first")
    for path in (version / "origin.json", *(version / "notes").iterdir()):
        path.write_bytes(DAMAGE[damage])
    add_note(method, "second")
    (record,) = records(method.parent)
    assert (record["mrr"], record["date"], record["note"], len(record["problems"])) == (1, None, "second", 2)


def test_the_winners_code_is_pointed_to(method):
    kept = add_version(method, GOOD) / "scorer_files"
    kept.mkdir()
    shutil.copy(__file__, kept)
    add_version(method, POOR)
    assert f"are in {kept}: copy them back" in format_log(log_of(method.parent))
    assert column(method.parent, "scorer_files") == [str(kept), None]


def agreement_of(local, public):
    return agreement("MRR", [Point(Version(None), *scores) for scores in zip(local, public, strict=True)])


@pytest.mark.parametrize(
    ("local", "public", "words"),
    [
        ([1], [1], "too early"),
        ([1, 2, 3, 4], [1, 2, 3, 4], "too early.*6 of 6 pairs"),
        ([1, 2] * 5, [1, 2] * 5, "2 distinct results, it is too early"),
        ([1, 2, 3, 4, 5], [1, 2, 3, 4, 5], "can be trusted.*10 of 10 pairs"),
        ([1, 2, 3, 4, 5], [2, 1, 3, 4, 5], "has not been shown.*9 of 10 pairs"),
        ([1, 2, 3, 4, 5], [5, 4, 3, 2, 1], "cannot be trusted.*0 of 10 pairs"),
        ([1] * 6, range(6), "has not been shown.*0 of 15 pairs"),
        (range(6), [1] * 6, "has not been shown"),
        (range(30), [number + 25 * (number % 2) for number in range(30)], "only a rough guide"),
    ],
)
def test_the_sentence_on_public_scores(local, public, words):
    assert re.search(words, agreement_sentence(agreement_of(local, public)))


def test_a_local_score_that_tells_nothing_is_rarely_trusted():
    outcomes = [agreement_of(range(5), public).outcome for public in itertools.permutations(range(5))]
    assert outcomes.count(public_scores.TRUSTED) == 1
    generator = np.random.default_rng(0)
    with_ties = [agreement_of(generator.integers(4, size=8), generator.random(8)).outcome for _ in range(400)]
    assert with_ties.count(public_scores.TRUSTED) + with_ties.count(public_scores.ROUGH) < 0.05 * 400
