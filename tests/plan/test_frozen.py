import json
import shutil

import pandas as pd
import pytest
from runs import record, rules, saved, submission, warned

from casmi_eval.database.database import Database
from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.local import make
from casmi_eval.engine.manifest import write_manifest
from casmi_eval.fit.database_drift import database_warnings
from casmi_eval.plan.config import load_config
from casmi_eval.plan.plan import Plan
from casmi_eval.plan.running.publish import Publications
from casmi_eval.support.errors import InputError

FIT_RULES = {"folds", "panels", "train_fingerprint", "train_cleavage", "train_ranker", "tune", "freeze"}


@pytest.fixture
def model(method_of, tmp_path):
    return shutil.copytree(make(method_of().model), tmp_path / "results" / "default" / "model")


def test_a_frozen_model_gives_the_same_submission_and_fits_nothing(method_of, model):
    frozen = method_of(model=model)
    assert rules(frozen.result).isdisjoint(FIT_RULES)
    assert submission(frozen) == submission(method_of())
    findings = record(make(frozen.result), "findings")
    assert findings["fit"]["threshold_source"] == "frozen" and findings["leak_checks"]["seen_in_training"] == "checked"


def test_a_stored_estimate_says_what_it_is_for(result_of, model):
    folder = result_of(model=model, solution=None, k=3)
    assert warned(folder, "stored with the frozen model")
    top, panel = (folder / "report.html").read_text(encoding="utf-8").split('<section id="panel">')
    assert "Estimated MRR@25" in panel
    assert "stored with the frozen model" in panel and "stored with the frozen model" not in top


@pytest.mark.slow
def test_a_learned_model_brings_its_own_settings(method_of, example_config, learned):
    fitted = method_of(**learned)
    config = {key: value for key, value in example_config.items() if key != "ranker"}
    frozen = Plan(load_config(config | {"model": str(make(fitted.model))})).methods["default"]
    assert rules(frozen.result).isdisjoint(FIT_RULES)
    assert (make(frozen.ranking) / "ranking.parquet").read_bytes() == (
        make(fitted.ranking) / "ranking.parquet"
    ).read_bytes()


@pytest.mark.slow
def test_a_model_keeps_the_sizes_of_its_networks(method_of, example_config, learned):
    networks = {"cleavage_examples": 1000, "cleavage_width": 64, "fingerprint_examples": 1500, "fingerprint_width": 20}
    fitted = method_of(**learned, evidence=["library", "analog", "fingerprint", "cleavage"], networks=networks)
    assert record(make(fitted.model), "model")["network_sizes"] == {
        "cleavage": {"examples": 1000, "width": 64},
        "fingerprint": {"examples": 1500, "width": 20},
    }
    config = {key: value for key, value in example_config.items() if key != "ranker"}
    frozen = Plan(load_config(config | {"model": str(make(fitted.model))})).methods["default"]
    assert submission(frozen) == submission(fitted)


@pytest.mark.parametrize("changes", [{}, {"threshold": 0.3}])
def test_a_model_in_its_own_outdir_survives_the_run(plan_of, model, changes):
    before = {path: path.read_bytes() for path in model.rglob("*.*")}
    publications = Publications(plan_of(model=model, outdir=model.parents[1], **changes))
    run_job(publications.all["default", "fitted"].job, 1)
    assert {path: path.read_bytes() for path in model.rglob("*.*")} == before


def test_a_model_that_another_method_would_replace_is_refused(plan_of, model):
    with pytest.raises(InputError, match="which the method default would replace"):
        plan_of(outdir=model.parents[1], methods={"default": {}, "old": {"model": str(model)}})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"peaks": {"max_peaks": 5}}, "`peaks.max_peaks` differs from that of the model"),
        ({"networks": {"cleavage_width": 64}}, "`networks.cleavage_width` differs from that of the model"),
        ({"pool": {"sizes": 5}}, "`pool.sizes` differs from that of the model"),
        ({"pool": {"tolerances_ppm": 20}}, "has met no candidate beyond 15"),
    ],
)
def test_other_settings_than_the_models_are_refused(plan_of, model, changes, message):
    with pytest.raises(InputError, match=message):
        plan_of(model=model, **changes)


@pytest.mark.parametrize(("threshold", "routes"), [(0.0, {"class1", "class2"}), (1.0, {"class2"})])
def test_the_threshold_of_a_frozen_model_can_be_changed(method_of, model, threshold, routes):
    method = method_of(model=model, threshold=threshold, solution=None)
    folder = make(method.result)
    assert not rules(method.result) & {"panels", "tune"}
    assert set(pd.read_parquet(folder / "ranking.parquet")["route"]) == routes
    findings = record(folder, "findings")
    assert (findings["fit"]["threshold"], findings["estimates"]) == (threshold, [])
    again = method_of(model=make(method.model), solution=None)
    assert submission(again) == submission(method)


def test_the_pool_of_a_frozen_model_can_be_narrowed(method_of, model, example_tables, tmp_path):
    queries = saved(example_tables.queries.assign(adduct=None), tmp_path / "bare.parquet")

    def ranking(**pool):
        return pd.read_parquet(make(method_of(model=model, queries=queries, pool=pool).ranking) / "ranking.parquet")

    usual, narrow = ranking(), ranking(tolerances_ppm=2, adducts=["[M+H]+", "[M-H]-"])
    assert usual["mass_error_ppm"].abs().max() > 2 >= narrow["mass_error_ppm"].abs().max()
    assert set(narrow["adduct"].dropna()) == {"[M+H]+", "[M-H]-"} < set(usual["adduct"].dropna())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("policy.json", None, "policy.json is missing or cut short"),
        ("seen.parquet", "PAR1", "seen.parquet is missing or cut short"),
        ("model.json", '{"format_ver', "model.json is damaged or cut short"),
        ("model.json", None, "is not a model"),
        ("model.json", '{"format_version": 4}', "format version 4, but this casmi-eval reads up to 3"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(plan_of, model, name, text, message):
    (model / name).write_text(text) if text else (model / name).unlink()
    with pytest.raises(InputError, match=message):
        plan_of(model=model)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"novel": 1}, "settings that cannot be read"), ({"prior": {"column": "n"}}, "uses the prior `n`")],
)
def test_settings_that_cannot_be_met_are_refused(plan_of, model, settings, message):
    (model / "model.json").write_text(json.dumps({"format_version": 1, "settings": settings}))
    (model / "manifest.json").unlink()
    write_manifest(model)
    with pytest.raises(InputError, match=message):
        plan_of(model=model, structures=None)


def test_a_tiny_library_falls_back_says_so_and_can_be_frozen(method_of, example_tables, tmp_path):
    small = {
        "library": saved(example_tables.library[:3], tmp_path / "train.parquet"),
        "queries": saved(example_tables.queries[:6], tmp_path / "test.parquet"),
        "ranker": "learned",
    }
    method = method_of(**small)
    folder = make(method.result)
    assert warned(folder, "too small to train on") and warned(folder, "nothing was tuned")
    assert record(folder, "findings")["fit"]["ranker"] == "untrained" and record(folder, "metrics")["threshold"] == 0.75
    frozen = method_of(**small, model=make(method.model), solution=None)
    assert (make(frozen.result) / "submission.csv").read_bytes() == submission(method)


def rewritten(model, **changes):
    (model / "model.json").write_text(json.dumps(record(model, "model") | changes))
    (model / "manifest.json").unlink()
    write_manifest(model)
    return model


def test_a_model_gets_the_feature_versions_that_it_was_trained_on(method_of, model):
    def analog_class(method):
        return method.steps.sets.submitted.evidence(method.steps.fit.fitted)["analog"][0].fields["path"].split(":")[1]

    assert record(model, "model")["feature_versions"]["analog"] == 2
    assert analog_class(method_of(model=model)) == "Analog"
    assert analog_class(method_of(model=rewritten(model, format_version=1, feature_versions=None))) == "UnboundedAnalog"


@pytest.mark.parametrize(
    ("versions", "message"),
    [
        ({"analog": 99}, "needs version 99 of the `analog`"),
        ({"analog": 0}, "needs version 0 .* Fit the model again"),
        ({}, "lacks the feature version"),
    ],
)
def test_features_that_cannot_be_given_are_an_error(plan_of, model, versions, message):
    with pytest.raises(InputError, match=message):
        plan_of(model=rewritten(model, feature_versions=versions))


def test_settings_that_a_model_makes_idle_are_named(result_of, model):
    assert warned(result_of(model=model), "no effect: `panel.size`, `panel.fit_size`")
    assert not warned(result_of(), "no effect")


def test_a_database_much_unlike_the_models_is_told_of(plan_of, result_of, model, example_tables, tmp_path):
    def database(smiles):
        plan = plan_of(structures=saved(pd.DataFrame({"smiles": smiles}), tmp_path / "other.csv"))
        return Database([make(shard) for shard in plan.prepared.sources(plan.config).database])

    own = example_tables.structures.filter(like="smiles").iloc[:, 0].tolist()
    assert not database_warnings(model, database(own[::-1][10:]))
    assert "has only about 0% of that one's" in database_warnings(model, database(["[SiH3]" + "C" * 9] * len(own)))[0]
    larger = database(own * 5)
    assert f"it has {larger.n_structures:,} structures" in database_warnings(model, larger)[0]
    assert warned(result_of(model=model, structures=tmp_path / "other.csv", solution=None), "much unlike the model's")
    assert not warned(result_of(model=model), "much unlike")
    rewritten(model, format_version=1, database=None)
    assert "candidates a molecule" in database_warnings(model, larger)[0]
    assert not database_warnings(model, database(own))
