"""No figure is given for pools unlike those that it was calibrated on."""

from pathlib import Path

import pandas as pd
import pytest
from runs import record, saved, warned

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.engine.local import make
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.candidate_table import load_scored
from casmi_eval.ranking.confidence.claims import CLAIMS, RUN_CLAIMS
from casmi_eval.ranking.confidence.formulas import FORMULA_CLAIMS
from casmi_eval.ranking.policy import Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.settings import Peaks

FORMAT_1_MODEL = Path(__file__).parents[2] / "data/stored/version1/model"
WHY = "With fixed `candidates` there is no forecast, confidence or q-value"


@pytest.fixture
def lists(example_tables, tmp_path):
    answers = example_tables.solution[["molecule_id", "smiles"]]
    return saved(pd.concat([answers, answers.assign(smiles="CCCCO")]), tmp_path / "lists.csv")


def assert_no_figures(folder):
    ranking, annotations = pd.read_parquet(folder / "ranking.parquet"), pd.read_csv(folder / "annotations.csv")
    assert len(annotations) == 60 and annotations["smiles"].notna().any()
    assert ranking[["probability", *CLAIMS]].isna().all(axis=None)
    assert annotations[["runner_up_probability", *CLAIMS]].isna().all(axis=None)
    findings = record(folder, "findings")
    assert "forecast" not in findings
    assert "panel, in the queries' mix" not in [curve["set"] for curve in findings.get("threshold_curves", [])]


@pytest.mark.parametrize("fit", ["fresh", "frozen", "given mix"])
def test_fixed_lists_get_no_figure_and_are_told_why(fit, lists, result_of, method_of):
    changes = {"frozen": {"model": make(method_of().model)}, "given mix": {"panel": {"mix": [0, 100, 0]}}}
    folder = result_of(candidates=lists, **changes.get(fit, {}))
    assert_no_figures(folder)
    metrics = record(folder, "metrics")
    assert metrics["mrr"] > 0.5 and not metrics["reliability"] and not metrics["discoveries"]
    assert warned(folder, WHY) and WHY in (folder / "summary.txt").read_text(encoding="utf-8")
    assert "how often a list holds its answer" in (folder / "report.html").read_text(encoding="utf-8")
    assert not warned(result_of(), WHY)


def test_nor_do_they_from_a_model_of_format_1(lists, method_of):
    ranking = make(method_of(candidates=lists, model=FORMAT_1_MODEL).ranking)
    assert pd.read_parquet(ranking / "ranking.parquet")["confidence"].isna().all()


def test_giving_no_figure_changes_no_order(method_of):
    folders = {name: make(method_of().ranking.fields[name]) for name in ("queries", "scored", "policy")}
    queries = QuerySet.load(folders["queries"])
    given = (
        load_scored(folders["scored"], queries),
        QueryFacts.load(folders["scored"], queries, Peaks()),
        Tuning.load(folders["policy"]),
        None,
    )
    usual, without = Ranked(*given).final(queries, []), Ranked(*given, has_pools_like_panels=False).final(queries, [])
    assert usual["confidence"].notna().all() and without["confidence"].isna().all()
    figures = ["probability", *CLAIMS]
    figures += [*RUN_CLAIMS, *FORMULA_CLAIMS, "n_inseparable"]
    pd.testing.assert_frame_equal(usual.drop(columns=figures), without.drop(columns=figures))


@pytest.mark.parametrize("is_frozen", [False, True])
def test_no_panel_stands_in_for_lists(is_frozen, lists, result_of, method_of):
    changes = {"candidates": lists, "model": make(method_of().model) if is_frozen else None}
    assert {row["panel"] for row in record(result_of(**changes), "findings")["estimates"]} == {"queries"}
    folder = result_of(**changes, solution=None)
    assert_no_figures(folder)
    summary = (folder / "summary.txt").read_text(encoding="utf-8")
    assert WHY in summary and "MRR" not in summary and not record(folder, "findings")["estimates"]
    assert "Estimated MRR" not in (folder / "report.html").read_text(encoding="utf-8")


def test_a_result_without_figures_is_shown_exported_and_compared(lists, result_of, tmp_path, capsys, monkeypatch):
    folder = str(result_of(candidates=lists))
    monkeypatch.chdir(tmp_path)  # for the page that `show` writes
    assert not main(["show", folder, "007"]) and " nan" not in capsys.readouterr().out.lower()
    for name in ("annotated.mgf", "annotated.mztab"):
        assert not main(["export", folder, str(tmp_path / name)])
    assert "ANNOTATION_CONFIDENCE" not in (tmp_path / "annotated.mgf").read_text(encoding="utf-8")
    assert main(["export", folder, str(tmp_path / "few.mgf"), "--max-q-value", "0.1"])
    assert "fixed candidates" in capsys.readouterr().err
    assert casmi_eval.diff(result_of(), folder).summary["improved"] > 0


def test_a_frozen_model_gives_no_figure_for_another_database(result_of, method_of, example_tables, example, tmp_path):
    given = {
        "model": make(method_of().model),
        "structures": saved(example_tables.structures[::5], tmp_path / "few.csv"),
    }
    folder = result_of(**given, solution=None)
    assert_no_figures(folder)
    assert warned(folder, "so there is no forecast") and not record(folder, "findings")["estimates"]
    with pytest.warns(UserWarning, match="so there is no forecast"):
        found = casmi_eval.predict(example_tables.queries[:3], library=example / "train.parquet", **given)
    assert found.forecast is None and found.ranking["confidence"].isna().all()
