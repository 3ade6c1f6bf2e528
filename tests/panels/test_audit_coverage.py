"""`checked` is said only of a check that covered every molecule and model whose figures are shown."""

import shutil

import pandas as pd
import pytest
from runs import SAME_PANELS, record, saved, warned

from casmi_eval.engine.local import make
from casmi_eval.panels.tables import read_answers

ON_THE_PANEL = {"queries": None, "solution": None, **SAME_PANELS}


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    path = tmp_path_factory.mktemp("scorer") / "longest_first.py"
    path.write_text("def score(spectra, candidates):\n    return candidates['smiles'].str.len()\n")
    return f"{path}:score"


def checks(method):
    return record(make(method.result.fields["audit"]), "audit")["leak_checks"]


def test_a_list_without_a_structure_checks_nothing(method_of, scorer, tmp_path):
    seen = saved(pd.DataFrame({"smiles": ["junk"]}), tmp_path / "seen.csv")
    method = method_of(methods={"a": {"scorer": scorer, "training_structures": seen}})
    assert checks(method)["seen_in_training"] == "training_structures has no usable structure"


def test_answers_without_a_class_are_counted(method_of, example_tables, tmp_path):
    solution = example_tables.solution.astype({"novelty_class": "Int64"})
    solution.loc[:9, "novelty_class"] = None
    found = checks(method_of(solution=saved(solution, tmp_path / "solution.csv")))
    assert found["candidate_only_because_held_out"] == "10 of the 60 answers have no novelty_class"
    assert checks(method_of())["candidate_only_because_held_out"] == "checked"


def test_our_pools_tell_nothing_of_a_files(method_of):
    method = method_of(methods={"a": {"submission": str(make(method_of().ranking) / "submission.csv")}})
    assert "does not tell where" in checks(method)["candidate_only_because_held_out"]


def test_a_frozen_models_panels_count(method_of, tmp_path):
    model = shutil.copytree(make(method_of().model), tmp_path / "model")
    notes = model / "notes.json"  # The manifest knows its size.
    notes.write_text(notes.read_text().replace('"one_source": false', '"one_source": true '))
    seen = saved(pd.DataFrame({"smiles": ["CCO"]}), tmp_path / "seen.csv")
    found = checks(method_of(model=model, methods={"a": {"training_structures": seen}}))
    assert "frozen model's" in found["same_source_reference"] and "frozen model's" in found["seen_in_training"]


@pytest.mark.slow
def test_our_own_models_records_do_not_vouch_for_a_fused_one(method_of, learned, scorer):
    built_in, fused = (
        method_of(**ON_THE_PANEL, **learned, methods={"a": keys}) for keys in ({}, {"scorer": scorer, "fuse": 1})
    )
    assert checks(built_in)["seen_in_training"] == "checked"
    assert checks(fused)["seen_in_training"] == "no training_structures were given"
    assert fused.steps.fit.fitted.ranker.folder == built_in.steps.fit.fitted.ranker.folder


@pytest.fixture
def trained_on(result_of, plan_of, scorer, tmp_path):
    """The result of a scorer that saw one answer of this panel and class, which the other panel lacks."""
    answers = read_answers(make(plan_of().prepared.panel)).drop_duplicates("smiles", keep=False)

    def result(purpose, novelty_class, **changes):
        own = answers[(answers["purpose"] == purpose) & (answers["novelty_class"] == novelty_class)]
        seen = saved(own[["smiles"]][:1], tmp_path / f"{purpose}.csv")
        return result_of(**changes, methods={"a": {"scorer": scorer, "training_structures": seen}})

    return result


def shown_sets(folder):
    return {row["panel"] for row in record(folder, "findings")["estimates"]}


@pytest.mark.parametrize(
    ("changes", "novelty_class", "shown"),
    [(ON_THE_PANEL, 2, {"matched"}), ({"solution": None}, 2, {"matched"}), ({}, 1, {"matched", "queries"})],
)
def test_an_unmatched_panel_that_the_model_saw_is_left_out(trained_on, changes, novelty_class, shown):
    folder = trained_on("unmatched", novelty_class, **changes)
    assert shown_sets(folder) == shown and warned(folder, "The unmatched panel's score is left out")


def test_so_is_the_matched_one_beside_scored_queries(trained_on):
    folder = trained_on("report", 2)
    assert shown_sets(folder) == {"unmatched", "queries"} and warned(folder, "The matched panel's score is left out")


def test_panels_that_it_never_saw_are_shown(trained_on):
    folder = trained_on("tune", 2)
    assert shown_sets(folder) == {"matched", "unmatched", "queries"} and not warned(folder, "left out")
    assert record(folder, "findings")["leak_checks"]["seen_in_training"] == "checked"


def test_a_panels_audit_does_not_vouch_for_queries_without_answers(result_of):
    found = record(result_of(solution=None), "findings")["leak_checks"]
    assert "checked" not in found.values() and "only the panel" in found["query_in_library"]
