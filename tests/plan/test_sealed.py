"""A look at the sealed keys: its steps, what it refuses, and its record."""

import json

import pandas as pd
import pytest
from runs import new_rules

from casmi_eval.candidates.generation.edit_book import mined_structures
from casmi_eval.cli.confirm import _with_setting
from casmi_eval.cli.main import main
from casmi_eval.engine.local import make
from casmi_eval.history.confirming import SealedOutcomes, confirm
from casmi_eval.history.looks import read_looks
from casmi_eval.history.recording import record_version
from casmi_eval.plan.config import load_config
from casmi_eval.plan.sealed import methods_to_confirm, sealed_steps
from casmi_eval.support.errors import InputError

SCORER = "def score(spectra, candidates):\n    return [len(text) for text in candidates['smiles']]\n"


def step_of(last, rule, **fields):
    (found,) = (step for step in last.lineage() if step.rule == rule and fields.items() <= step.fields.items())
    return found


def sealed_answers(method):
    return pd.read_parquet(make(step_of(sealed_steps(method).fits[0], "panels", sealed=True)) / "answers.parquet")


def look(plan, outdir):
    """As the workflow's target does it."""
    methods = {}
    for name, method in plan.methods.items():
        record_version(make(method.result), outdir / name)
        fits, audits = ([make(step) for step in steps] for steps in sealed_steps(method))
        methods[name] = SealedOutcomes(fits=fits, audits=audits)
    confirm(folder=outdir, methods=methods, message_file=outdir.parent / "message.txt")
    return (outdir.parent / "message.txt").read_text()


def test_no_run_plans_the_sealed_panel_and_a_look_fits_nothing_anew(plan_of, learned):
    plan = plan_of(**learned, repeats=2)
    method = plan.methods["default"]
    assert method.result and plan.exported_panel() and plan.compared_searches()
    assert not any(step.fields.get("sealed") for step in plan.store.steps.values())
    steps = sealed_steps(method)
    added = {rule for step in (*steps.fits, *steps.audits) for rule in new_rules(method.result, step)}
    assert len({step.key for step in steps.fits}) == 2 and {"mine_edits", "audit_panel"} <= added
    assert not [rule for rule in added if rule.startswith("train_") or rule in ("tune", "control")]


def test_an_outside_model_is_trained_without_the_sealed_molecules(method_of):
    commands = {"train_command": "fit {library} {model}", "score_command": "score {model} {input} {output}"}
    method = method_of(methods={"theirs": commands})
    trained = sealed_steps(method).fits[0].fields["scored"].fields["evidence"]["outside"][0].fields["trained"].step
    library = make(trained.fields["library"])
    held_out = sealed_answers(method).query("novelty_class > 1")["smiles"]
    assert len(held_out) and not held_out.isin((library / "structures.smi").read_text().splitlines()).any()


@pytest.mark.slow
def test_edits_are_not_mined_from_a_sealed_answer_of_class_3(method_of):
    method = method_of(generate=True)
    answers = sealed_answers(method).query("novelty_class == 3")["smiles"]
    pool = sealed_steps(method).fits[0].fields["scored"].fields["pools"][0]
    usual, sealed = (
        mined_structures(make(edits))["smiles"] for edits in (method.steps.sets.generation.edits, pool.fields["edits"])
    )
    assert answers.isin(usual).any() and not answers.isin(sealed).any()


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"model": "results/default/model"}, "frozen model, whose networks were trained on its whole library"),
        ({"submission": "theirs.csv"}, "no guesses for the sealed molecules"),
        ({"scores": "theirs.csv", "fuse": 1}, "no guesses for the sealed molecules"),
        ({"scorer": "theirs.py:score"}, "may have been trained on the sealed keys"),
    ],
)
def test_what_cannot_be_confirmed_is_refused_before_any_step(example_config, method, message):
    config = load_config(example_config | {"methods": {"ours": {}, "theirs": method}})
    assert methods_to_confirm(config, ["ours", "ours"]) == ["ours"]
    with pytest.raises(InputError, match=f"theirs cannot be confirmed: .*{message}"):
        methods_to_confirm(config, ["ours", "theirs"])
    with pytest.raises(InputError, match=r"no method 'mine'\. Its methods are ours, theirs"):
        methods_to_confirm(config, "mine")


@pytest.mark.slow
def test_a_model_that_lists_a_sealed_answer_is_refused_and_no_look_is_counted(plan_of, method_of, tmp_path):
    (tmp_path / "theirs.py").write_text(SCORER)
    (tmp_path / "seen.smi").write_text(sealed_answers(method_of()).query("novelty_class == 2")["smiles"].iloc[0])
    theirs = {"scorer": f"{tmp_path / 'theirs.py'}:score", "training_structures": str(tmp_path / "seen.smi")}
    with pytest.raises(InputError, match=r"theirs cannot be confirmed: .* 1 of the sealed answers, by .*seen\.smi"):
        look(plan_of(methods={"theirs": theirs}), tmp_path / "out")
    assert not read_looks(tmp_path / "out")


@pytest.mark.slow
def test_each_look_gives_a_verdict_and_is_counted_in_the_log_without_its_score(plan_of, tmp_path, capsys):
    plan, outdir = plan_of(methods={"whole": {}, "cut": {"pool": {"sizes": [1]}}}), tmp_path / "out"
    ranks = pd.read_parquet(make(sealed_steps(plan.methods["whole"]).fits[0]) / "molecules.parquet")
    message = look(plan, outdir)
    assert f"{ranks['reciprocal_rank'].mean():.3f}" in message and "verdict: whole (version 1)" in message
    assert "looked at once" in message and "looked at 2 times, for 2 versions" in look(plan, outdir)
    stored = json.loads((outdir / "_looks" / "0002.json").read_text())
    assert set(stored) == {"format_version", "date", "casmi_eval_version", "versions", "n_molecules"}

    (outdir / "_looks" / "0001.json").write_text("{")
    assert main(["log", str(outdir), "--html", str(tmp_path / "log.html")]) == 0
    for text in (capsys.readouterr().out, (tmp_path / "log.html").read_text()):
        assert all(words in text for words in ("2 times", "wear out", "whole (version 1), cut (version 1)", "Damaged"))
    assert main(["log", str(outdir), "--json"]) == 0
    entry = json.loads(capsys.readouterr().out)[0]
    assert (len(entry["sealed_looks"]), entry["n_sealed_looks_in_all"]) == (1, 2)


def test_the_names_join_the_users_own_config_option():
    assert _with_setting(["-n"], "a=1") == ["-n", "--config", "a=1"]
    assert _with_setting(["--config", "k=5", "-n"], "a=1") == ["--config", "a=1", "k=5", "-n"]
    assert _with_setting(["--config=k=5"], "a=1") == ["--config", "a=1", "k=5"]
