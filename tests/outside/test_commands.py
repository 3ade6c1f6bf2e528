"""Outside models that the workflow trains and calls as programs."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from outside_models import MEMORISING, USEFUL, commands
from processes import is_gone, wait_until
from runs import molecules, new_rules, record, warned

from casmi_eval.engine.local import make
from casmi_eval.outside.program import filled
from casmi_eval.panels.tables import read_answers
from casmi_eval.support.errors import InputError

# The built-in side gets weak evidence, so that there is something to gain.
WEAK = {"evidence": ["library"], "panel": {"size": 50, "fit_size": 120}}
ECHO = "import sys, pandas as pd; t = pd.read_parquet(sys.argv[1] + '/candidates.parquet').assign(score=1.0)"


def steps_of(method, rule):
    return list(
        {
            step.folder: step for last in (method.result, method.model) for step in last.lineage() if step.rule == rule
        }.values()
    )


def scoring(change="t"):
    Path("score.py").write_text(f"{ECHO}\n({change}).to_parquet(sys.argv[2])")
    return {"methods": {"mine": {"score_command": f"{sys.executable} score.py {{input}} {{output}}"}}}


@pytest.mark.parametrize("command", ["printf %s {path}/x", 'printf %s "{path}/x"', "printf %s '{path}/x'"])
def test_a_path_stays_text_within_any_quotes(command):
    path = """a b'c"d$(echo e)`f`\\g;{model}"""
    assert subprocess.check_output(["bash", "-c", filled(command, {"path": path})], text=True) == f"{path}/x"


def test_other_braces_are_the_shells():
    assert filled("awk '{print}' ${path} {path}", {"path": "a b"}) == "awk '{print}' ${path} 'a b'"


def test_it_is_trained_twice_and_the_panels_model_never_sees_what_they_hide(home, plan_of, example_tables):
    keys = commands(USEFUL, "model.py")
    plan = plan_of(**WEAK, methods={"alone": keys, "fused": keys | {"fuse": "auto"}}, shards=2)
    trainings = {step.folder: step for method in plan.methods.values() for step in steps_of(method, "train_outside")}
    assert len(trainings) == 2
    assert len(steps_of(plan.methods["fused"], "outside_evidence")) == 2 * 2  # sets and shards
    libraries = [pd.read_parquet(make(step.fields["library"]) / "train.parquet") for step in trainings.values()]
    for_panels, whole = sorted(libraries, key=len)
    assert list(whole) == list(for_panels) and set(whole) == set(example_tables.library)
    assert 0.45 * whole["inchikey14"].nunique() <= for_panels["inchikey14"].nunique() < whole["inchikey14"].nunique()

    answers = read_answers(make(plan.prepared.panel))
    called = plan.methods["alone"].steps.sets.panel.calls()["outside"]
    scored = pd.concat(pd.read_parquet(make(step.fields["pool"]) / "pool.parquet").iloc[
        pd.read_parquet(make(step) / "evidence.parquet")["pool_row"]] for step in called)  # fmt: skip
    answers = answers.loc[scored["molecule"].unique()]
    assert {"report", "unmatched", "tune"} <= set(answers["purpose"])
    assert not answers.query("novelty_class > 1")["smiles"].isin(for_panels["normalized_smiles"]).any()
    peaks = {mzs.tobytes() for mzs in for_panels["ms2_mzs"]}
    spectra = pd.read_parquet(plan.prepared.panel.folder / "spectra.parquet").query("molecule in @answers.index")
    assert peaks.isdisjoint(mzs.tobytes() for mzs in spectra["mzs"])
    assert any(mzs.tobytes() in {own.tobytes() for own in whole["ms2_mzs"]} for mzs in spectra["mzs"])


def test_an_edit_to_the_scoring_code_does_not_train_again(home, method_of):
    Path("train.sh").write_text('touch "$2"/model')
    keys = {"train_command": "sh train.sh {library} {model}", "scorer_files": ["train.sh", "score.py"]}
    keys["score_command"] = "python score.py {input} {output} {model} {bias}"

    def result(bias):
        return method_of(methods={"mine": keys | {"scorer_options": {"bias": bias}}}).result

    scoring()
    old = result(1)
    assert "outside_evidence" in new_rules(old, result(2)) and "train_outside" not in new_rules(old, result(2))
    scoring("t[::-1]")
    assert "outside_evidence" in new_rules(old, result(1)) and "train_outside" not in new_rules(old, result(1))
    Path("train.sh").write_text('touch "$2"/other')
    assert "train_outside" in new_rules(old, result(1))


def test_a_batch_tells_neither_class_nor_answer(home, method_of):
    changes = scoring()
    changes["methods"]["mine"]["score_command"] += " && cp -r {input} seen"
    make(method_of(**changes).steps.sets.panel.calls()["outside"][0])
    spectra, candidates = (pd.read_parquet(f"seen/{name}.parquet") for name in ("spectra", "candidates"))
    assert list(candidates) == ["molecule_id", "smiles", "formula", "mass_da"]
    assert not {"smiles", "normalized_smiles", "name", "ingest_lib"} & set(spectra)
    assert set(spectra["molecule_id"]) == set(candidates["molecule_id"])
    assert candidates["molecule_id"].str.fullmatch("m[0-9a-f]{15}").all()
    assert candidates["molecule_id"].nunique() > 2 * 30  # The unmatched panel and the control are in the same call.
    assert (candidates["molecule_id"] != candidates["molecule_id"].shift()).mean() > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("t[1:]", r"left a score missing, in 1 of \d+ rows. The first is row 1 of candidates.parquet: molecule_id m"),
        ("pd.concat([t[:3], t])", "repeated a candidate, in 3 of .* row 4 of its output"),
        ("t.assign(score=t.score.mask(t.index == 6))", "no finite number, in 1 of .* row 7 of its output"),
        ("t.assign(score=float('inf'))", "no finite number"),
        ("t.assign(smiles=t.smiles.mask(t.index == 1, 'junk'))", "unknown candidate.* row 2 .* smiles junk"),
        ("t.drop(columns='score')", "wrote no column `score`"),
        ("sys.exit()", "ended without writing"),
        ("sys.exit('out of GPU memory')", r"(?s)exit code 1: .*score.py.*Its log is .*\.log, which ends:\s+out of GPU"),
    ],
)
def test_a_fault_names_its_row_or_shows_the_log(home, method_of, change, message):
    with pytest.raises(InputError, match=message):
        make(method_of(**scoring(change), solution=None).steps.sets.submitted.calls()["outside"][0])


def test_a_training_that_saves_elsewhere_is_refused(home, method_of):
    keys = {"train_command": "true {library} {model}", "score_command": "true {model} {input} {output}"}
    with pytest.raises(InputError, match=r"left the folder \{model\} empty"):
        make(method_of(methods={"mine": keys}).steps.sets.submitted.calls()["outside"][0])


def test_a_command_ends_with_a_job_that_is_killed(tmp_path):
    code = (
        "from casmi_eval.outside.commands import Surroundings, run_command\n"
        "run_command('it', 'sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; wait', {}, Surroundings(1, None))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as job:
        while not (tmp_path / "pid").exists():
            assert job.poll() is None
            time.sleep(0.02)
        sleeper = psutil.Process(int((tmp_path / "pid").read_text()))
        job.kill()
    wait_until(lambda: is_gone(sleeper), 30)


@pytest.mark.slow
def test_a_useful_model_gets_all_that_ours_does(home, plan_of, result_of):
    keys = commands(USEFUL, "model.py")
    plan = plan_of(**WEAK, methods={"alone": keys, "fused": keys | {"fuse": "auto"}})
    alone, fused = (make(method.result) for method in plan.methods.values())
    for folder in (alone, fused):
        findings, metrics = record(folder, "findings"), record(folder, "metrics")
        assert metrics["mrr"] > metrics["control_mrr"]
        assert molecules(folder)["confidence"].notna().all() and 0 < findings["forecast"]["mrr"] < 1
        assert findings["leak_checks"]["seen_in_training"] == "checked" and not findings["leaks"]
        assert not warned(folder, "memorised") and not findings.get("unsupported_categories")
        assert "trained 2 times" in (folder / "summary.txt").read_text()
    fusion = record(fused, "findings")["fusion"]
    assert fusion["weights"]["score_command"] > 0 and fusion["gain"] > 0
    assert record(fused, "metrics")["mrr"] > record(result_of(**WEAK), "metrics")["mrr"]
    assert "trained on" in Path(steps_of(plan.methods["alone"], "train_outside")[0].job.log).read_text()


@pytest.mark.slow
def test_a_model_that_memorises_gains_nothing_on_class_2(home, plan_of):
    keys = commands(MEMORISING, "model.py")
    methods = {"built_in": {}, "alone": keys, "fused": keys | {"fuse": "auto"}}
    plan = plan_of(**WEAK, methods=methods, queries=None, solution=None)
    built_in, alone, fused = (
        molecules(make(method.result)).query("novelty_class == 2") for method in plan.methods.values()
    )
    assert len(alone) >= 25
    assert alone["reciprocal_rank"].mean() <= alone["chance_reciprocal_rank"].mean()
    assert fused["reciprocal_rank"].mean() <= built_in["reciprocal_rank"].mean()
