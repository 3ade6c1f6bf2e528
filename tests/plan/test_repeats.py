"""`repeats`: which steps a further fit adds, and what the result then holds."""

import sys

import pandas as pd
import pytest
from runs import molecules, new_rules, record, warned

from casmi_eval.engine.local import make
from casmi_eval.results.folders import load_result

# It prefers long or short SMILES, as its seed says.
MODEL = """
import sys
from pathlib import Path
import pandas as pd

if sys.argv[1] == "train":
    Path(sys.argv[3], "seed").write_text(sys.argv[4])
else:
    table = pd.read_parquet(Path(sys.argv[3], "candidates.parquet"))
    table["score"] = table["smiles"].str.len() * (-1) ** int(Path(sys.argv[2], "seed").read_text())
    table.to_parquet(sys.argv[4])
"""


def outside(folder, seed):
    (folder / "model.py").write_text(MODEL)
    program = f"{sys.executable} {folder / 'model.py'}"
    train, score = f"{program} train {{library}} {{model}} {seed}", f"{program} score {{model}} {{input}} {{output}}"
    return {"methods": {"theirs": {"train_command": train, "score_command": score}}}


def test_a_further_fit_adds_only_what_depends_on_the_training(method_of, learned):
    once, thrice = method_of(**learned), method_of(**learned, repeats=3)
    assert (thrice.ranking.key, thrice.model.key) == (once.ranking.key, once.model.key)
    added = new_rules(once.result, thrice.result)
    trained = {rule.removeprefix("train_") for rule in added if rule.startswith("train_")} - {"ranker"}
    of_the_networks = {rule for kind in trained for rule in (f"train_{kind}", f"{kind}_evidence")}
    assert trained
    assert added - of_the_networks == {"audit_panel", "train_ranker", "score", "tune", "rank", "assess_fit", "report"}
    first = {step.key for step in once.result.lineage()}
    further = [step for step in thrice.result.lineage() if step.key not in first]
    assert not any(getattr(step.fields.get("queries"), "rule", None) == "control" for step in further)
    assert {step.fields["seed"] for step in further if "seed" in step.fields} == {1, 2}


def test_a_method_without_a_fit_is_not_repeated(method_of, example):
    for changes in ({}, {"methods": {"file": {"submission": str(example / "solution.csv")}}}):
        assert method_of(**changes, repeats=3).result.key == method_of(**changes).result.key


@pytest.mark.slow
def test_the_second_fit_is_the_run_with_the_next_seed_on_the_same_panels(result_of, learned):
    folder = result_of(**learned, repeats=2)
    next_seed = result_of(**learned | {"panel": learned["panel"] | {"seed": 0}}, seed=1)
    fits = load_result(folder).fits.set_index("molecule_id")
    for number, alone in ((1, molecules(folder)), (2, molecules(next_seed))):
        own = fits[fits["fit"] == number].loc[alone.index]
        assert own["top_smiles"].tolist() == alone["top_smiles"].tolist()
        for column in ("reciprocal_rank", "answer_probability"):
            assert own[column].tolist() == pytest.approx(alone[column].tolist(), abs=1e-4)
    mrrs = [record(each, "metrics")["mrr"] for each in (folder, next_seed)]
    assert record(folder, "findings")["fits"]["mrrs"] == pytest.approx(mrrs)
    for name in ("summary.txt", "report.html"):
        assert "is the one that is submitted and frozen" in (folder / name).read_text()


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{}, {"solution": None}, {"solution": None, "queries": None}], ids=str)
def test_an_outside_model_is_trained_for_each_fit_with_its_seed(result_of, tmp_path, changes):
    folder = result_of(**outside(tmp_path, "{seed}"), **changes, repeats=3)
    first, second, third = record(folder, "findings")["fits"]["mrrs"]
    assert first == third != second
    assert pd.read_parquet(folder / "fits.parquet")["seed"].unique().tolist() == [0, 1, 2]


@pytest.mark.slow
def test_a_command_without_a_seed_runs_again_and_fits_that_are_alike_are_told_of(method_of, tmp_path):
    result = method_of(**outside(tmp_path, 4), repeats=2).result
    assert sum(step.rule == "train_outside" for step in result.lineage()) == 4
    assert warned(make(result), "give it {seed}")
