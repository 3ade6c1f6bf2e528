"""A program that follows a release's manual keeps working. Only names that the manual shows are held here."""

import inspect
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from runs import record

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.plan.config import load_config

TOP_LEVEL = {
    "library": ["a.mgf"],
    "structures": ["b.csv"],
    "queries": ["c.mgf"],
    "solution": "d.csv",
    "candidates": ["e.csv"],
    "tune_like": ["f.mgf"],
    "data_dir": "data",
    "outdir": "out",
    "work_dir": "work",
    "k": 10,
    "identity": "inchikey14",
    "seed": 3,
    "shards": 2,
    "group_by": "name",
    "mz_offsets": {"lab": {"positive": -0.001}},
    "panel": {"mix": [1, 2, 3], "size": 10, "fit_size": 20, "split": "scaffold", "match": False},
    "peaks": {"min_relative_intensity": 0.01, "max_peaks": 10, "merge_da": 0.05, "precursor_window_da": 2},
    "search": {
        "similarity": "cosine",
        "tolerance_da": 0.02,
        "top_analogs": 5,
        "rescore": "CosineGreedy",
        "rescore_options": {"mz_power": 1},
    },
    "pool": {"tolerances_ppm": [3], "sizes": [7], "adducts": ["[M+H]+"], "try_other_adducts": "always"},
    "ranker": "untrained",
    "evidence": ["library", "analog", "fragments", "formula", "fingerprint", "cleavage", "placement"],
    "routing": False,
    "threshold": 0.5,
    "prior": {"column": "count", "weight": 2},
    "model": "model",
    "mces": False,
}
GENERATING = {"library": ["a.mgf"], "generate": {"seeds": 10, "products": 100, "keep": 5, "edits": ["edits.csv"]}}
METHODS = {
    "a": {"submission": "g.csv", "training_structures": "h.smi"},
    "b": {"scores": "i.csv", "fuse": 2, "model": None},
    "c": {"scorer": "j.py:score"},
}
SEARCHES = {"narrow": {"tolerance_da": 0.005}, "wide": {"tolerance_da": 0.3}}


def holds(new, old):
    """Whether `new` has every key of `old`, at any depth, with its value."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in {f"{path}/{key}", *key_paths(item, f"{path}/{key}")}}
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, path)}
    return set()


def test_functions_keep_their_arguments_and_new_ones_are_optional(surface):
    for name, released in surface["functions"].items():
        parameters = inspect.signature(getattr(casmi_eval, name)).parameters
        for place, (argument, kind, default) in enumerate(released):
            assert parameters[argument].kind.name == kind
            assert kind == "KEYWORD_ONLY" or list(parameters)[place] == argument
            assert default is None or repr(parameters[argument].default) == default
        added = set(parameters) - {argument for argument, _, _ in released}
        assert all(parameters[argument].default is not inspect.Parameter.empty for argument in added)


def test_the_workflow_is_where_other_snakefiles_look_for_it():
    from casmi_eval.locations import WORKFLOW_ROOT

    assert (WORKFLOW_ROOT / "Snakefile").is_file()


def test_commands_keep_their_flags(surface, capsys):
    for command, flags in surface["commands"].items():
        with pytest.raises(SystemExit):
            main([command, "--help"])
        assert set(flags) <= set(re.findall(r"--?[a-z][a-z-]*", capsys.readouterr().out))


def test_every_config_key_is_taken_with_its_value(surface):
    given = TOP_LEVEL | {"methods": METHODS, "compared_searches": SEARCHES}
    assert holds(load_config(given).model_dump(mode="json"), given)
    assert holds(load_config(GENERATING).model_dump(mode="json"), GENERATING)
    used = {path.rsplit("/", 1)[1] for path in key_paths(given | GENERATING)}
    assert {key for keys in surface["config"].values() for key in keys} <= used


@pytest.mark.slow
def test_a_result_keeps_its_files_columns_and_keys(released, result_of, learned):
    old = released / "result"
    new = result_of(**learned, evidence=record(old, "run")["config"]["evidence"], threshold=0.6)
    assert {path.name for path in old.glob("[!.]*.*")} <= {path.name for path in new.iterdir()}
    assert {path.name for path in (old / "views").iterdir()} <= {path.name for path in (new / "views").iterdir()}
    filled = pd.read_parquet(old / "ranking.parquet").dropna(axis="columns", how="all")
    assert set(filled) <= set(pd.read_parquet(new / "ranking.parquet"))
    for name in ("submission.csv", "molecules.csv", "skipped.csv"):
        columns = list(pd.read_csv(old / name))
        assert list(pd.read_csv(new / name))[: len(columns)] == columns
    for name in ("run", "metrics", "findings"):
        lost = key_paths(record(old, name)) - key_paths(record(new, name))
        # The levels of slices are the data's, and the names of rules are internal.
        assert {path for path in lost if not path.startswith(("/by_slice/", "/code/"))} == set()


@pytest.fixture
def command(of_0f01df9, capsys, monkeypatch, tmp_path):
    """Run `casmi-eval` beside the release's files, and give what it printed."""
    for path in of_0f01df9.iterdir():
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        assert main(line.split()) == code
        return capsys.readouterr().out

    return run


def test_score_check_and_inspect(command):
    score = json.loads(command("score result/submission.csv solution.csv --k 30 --identity inchikey14 --json"))
    assert score["mrr"] == pytest.approx(sum(1 / rank for rank in score["ranks"].values() if rank) / 60)
    check = "check result/submission.csv --queries test.parquet --group-by molecule_id --identity contest --json"
    assert json.loads(command(f"{check} --k 25"))["rejections"] == []
    assert json.loads(command(f"{check} --k 1", 1))["rejections"]
    first = json.loads(command("inspect test.parquet --json"))[0]
    assert {"precursor_mz", "adduct", "ionization_mode", "neutral_mass", "n_peaks", "inchikey14"} <= set(first)


def test_diff(command):
    older = min(Path("result/versions").iterdir()) / "submission.csv"
    options = "--solution solution.csv --common --k 25 --identity contest --html a.html --csv a.csv --json"
    change = json.loads(command(f"diff {older} {older} {options} --fail-on-regression"))
    assert (change["delta"], change["improved"], change["worsened"], change["unchanged"]) == (0, 0, 0, 60)
    assert len(pd.read_csv("a.csv")) == 60 and Path("a.html").stat().st_size


@pytest.mark.parametrize("table", ["--per-query", "--compare", "--judge", "--curves", "--as-samples"])
def test_metrics(command, table):
    views = "result/views/structures.qrels result/views/structures.run"
    (means,) = json.loads(command(f"metrics {views} -m mrr@25 --measure map --ties worst --json")).values()
    assert means["mrr@25"] == pytest.approx(record(Path("result"), "metrics")["mrr"])
    assert len(command(f"metrics {views} result/views/analogs.run -m map --n-items 1000 {table}").splitlines()) > 1


def test_init_and_export(command):
    command("init")
    assert "library:" in Path("casmi-eval.yaml").read_text()
    command("export test.parquet test.mgf")
    assert Path("test.mgf").read_text().count("BEGIN IONS") == len(pd.read_parquet("test.parquet"))


@pytest.mark.filterwarnings("ignore:.*(simulated|fell back|other code)")
def test_the_results_of_the_functions_keep_their_attributes(released, tmp_path):
    found = casmi_eval.predict([released / "test.parquet"], bundle=released / "bundle", group_by="molecule_id")
    found.write_submission(tmp_path / "new.csv")
    assert (found.k, found.errors, list(found.fallbacks)) == (25, {}, ["no usable spectrum"])
    assert found.skipped  # The example has a wrong adduct on purpose.
    assert all(record.file and record.place and record.cause and record.detail for record in found.skipped)
    score = casmi_eval.score(found.submission, released / "solution.csv", k=25, identity="contest")
    assert (len(score.ranks), len(score.molecules), list(score.missing), list(score.unknown)) == (60, 60, [], [])
    change = casmi_eval.diff(released / "result", tmp_path / "new.csv", solution=released / "solution.csv", common=True)
    assert (change.summary["delta"], len(change.molecules)) == (pytest.approx(0), 60)

    runs = {"a": {"q": ["x", "y"]}, "b": {"q": {"x": 0.1, "y": 0.9}}}
    steep = casmi_eval.RecallLevelMetric(lambda rank: rank**-2.0, lambda j, m: 1 / m, unretrieved_at_bottom=False)
    result = casmi_eval.metrics({"q": {"y": 1}}, runs, {"steep": steep}, n_items=10, ties="trec")
    assert result.means == {"a": {"steep": 0.25}, "b": {"steep": 1}} and list(result.notes) == []
    assert all(len(table()) for table in (result.table, result.per_query, result.curves, result.as_samples))
    assert casmi_eval.judgement_pool(runs, 1, "intersection", seed=1) == {"q": []}
    assert issubclass(casmi_eval.InputError, ValueError)
