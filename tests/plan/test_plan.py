"""Which steps a config leads to. Nothing runs here."""

import os
from pathlib import Path

import pytest
from runs import new_rules, rules

FROM_TUNE_ON = {"tune", "rank", "assess", "assess_panel", "annotate", "report"}
OWN_FILE = __file__  # Planning only needs a file to exist.


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"ranker": "learned"},
        {"candidates": OWN_FILE},
        {"methods": {"a": {"scores": OWN_FILE, "fuse": 1}}},
        {"methods": {"a": {"scorer": f"{OWN_FILE}:f"}}},
        {"methods": {"a": {"submission": OWN_FILE}}},
    ],
)
def test_no_step_before_the_submission_or_model_reads_the_solution(method_of, changes):
    method = method_of(**changes)
    assert "read_solution" in rules(method.result)
    for last in filter(None, [method.ranking, method.model]):
        assert not any("solution" in step.job.as_json() for step in last.lineage())
        assert "read_solution" not in rules(last)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"threshold": 0.5}, FROM_TUNE_ON),
        ({"routing": False}, FROM_TUNE_ON),
        ({"k": 5}, FROM_TUNE_ON),
        ({"pool": {"sizes": [3]}}, FROM_TUNE_ON),
        ({"outdir": "elsewhere"}, set()),
    ],
)
def test_a_setting_reruns_only_what_depends_on_it(method_of, changes, expected):
    old = method_of(ranker="learned").result
    assert new_rules(old, method_of(ranker="learned", **changes).result) == expected


def test_other_queries_refit_nothing_under_one_tune_like(method_of):
    same = {"ranker": "learned", "tune_like": "example:test.parquet"}
    assert method_of(**same).model.folder == method_of(**same, queries=OWN_FILE).model.folder


def test_evidence_models_depend_on_the_library_alone(method_of):
    changed = method_of(ranker="learned", queries=OWN_FILE, structures=OWN_FILE, panel={"size": 9})
    again = new_rules(method_of(ranker="learned").ranking, changed.ranking)
    assert "train_ranker" in again and again.isdisjoint({"train_fingerprint", "train_cleavage", "index"})


def test_methods_share_the_steps_that_they_agree_on(plan_of):
    own = {"a": {}, "b": {"prior": "citations"}, "c": {"search": {"similarity": "cosine"}}}
    own["d"] = {"ranker": "learned", "generate": False}
    a, b, c, d = (method.ranking for method in plan_of(methods=own).methods.values())
    assert new_rules(a, b) == {"priors", "score", "tune", "rank"}
    assert new_rules(a, c) == {"search", "analog_evidence", "library_evidence", "score", "tune", "rank"}
    assert new_rules(d, a) == {"score", "audit_panel", "tune", "rank"}


def test_a_first_prior_reruns_no_pool_panel_or_evidence(method_of):
    old, new = (method_of(ranker="learned", prior=prior).ranking for prior in (None, "citations"))
    assert new_rules(old, new) == {"priors", "score", "tune", "rank"}


def test_each_method_reads_its_own_prior_column(plan_of):
    plan = plan_of(methods={"a": {"prior": "x"}, "b": {"prior": "y"}})
    assert [method.steps.sets.submitted.priors.fields["column"] for method in plan.methods.values()] == [
        "x",
        "y",
    ]


def test_only_a_method_that_trains_asks_for_training_molecules(plan_of):
    assert plan_of(ranker="learned").prepared.panel.fields["train"]
    assert not plan_of(ranker="learned", methods={"a": {"submission": OWN_FILE}}).prepared.panel.fields["train"]


def test_a_changed_input_file_reruns_what_reads_it(method_of, tmp_path):
    solution = tmp_path / "solution.csv"
    solution.write_text("a")
    old = method_of(solution=solution).result
    solution.write_text("ab")
    expected = {"read_solution", "find_answers", "audit", "assess", "annotate", "hash_input", "report"}
    assert new_rules(old, method_of(solution=solution).result) == expected


@pytest.mark.parametrize("key", ["library", "structures", "queries"])
def test_another_spelling_of_a_path_fits_and_ranks_nothing_again(method_of, key):
    own = Path(OWN_FILE)
    spellings = [own, os.path.relpath(own), own.parent / ".." / own.parent.name / own.name]
    methods = [method_of(ranker="learned", **{key: spelling}) for spelling in spellings]
    assert len({(method.ranking.folder, method.model.folder) for method in methods}) == 1


def test_folders_are_labelled_and_keep_their_label_when_a_method_is_renamed(plan_of, tmp_path):
    def method(name):
        return plan_of(methods={name: {}}, shards=2, work_dir=tmp_path).methods[name]

    first = method("my-first")
    labels = {(step.rule, step.folder.name.rsplit("-", 2)[0]) for step in first.result.lineage()}
    assert {("index", "library"), ("pool", "panel.shard2"), ("pool", "queries.shard1")} < labels
    assert {("tune", "my-first.panel"), ("rank", "my-first.queries")} < labels
    assert method("second").ranking.folder.name.startswith("second.queries-")
    first.ranking.folder.mkdir(parents=True)
    assert method("second").ranking.folder == first.ranking.folder
