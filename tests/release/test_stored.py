"""What a user stored with a release opens whole, and gives what it gave."""

import json

import numpy as np
import pandas as pd
import pytest
from runs import guesses, record

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.report.molecule.opened import open_molecules
from casmi_eval.results.details import Details
from casmi_eval.results.folders import load_result

pytestmark = pytest.mark.filterwarnings("ignore:.*(simulated|fell back|other code)")


def test_its_bundle_ranks_as_it_did_by_the_same_features(released):
    old = pd.read_parquet(released / "result" / "ranking.parquet")
    new = casmi_eval.predict(released / "test.parquet", bundle=released / "bundle").ranking
    old = old.drop(columns=[name for name in old if name.startswith("placement_") and old[name].isna().all()])
    assert list(new)[:10] == list(old)[:10]
    pd.testing.assert_frame_equal(new[list(old)], old, check_dtype=False, rtol=1e-3, atol=1e-4)


def test_its_model_serves_a_run_and_brings_its_settings(result_of, released):
    folder = result_of(model=released / "model", ranker="learned", solution=None)
    fit = record(folder, "findings")["fit"]
    assert (fit["ranker"], fit["threshold"], fit["threshold_source"]) == ("learned", 0.6, "frozen")
    assert pd.read_parquet(folder / "ranking.parquet")["confidence"].between(0, 1).all()
    assert "MRR@25" in (folder / "summary.txt").read_text(encoding="utf-8")


def test_its_result_diffs_with_its_own_previous_version(released):
    versions = sorted((released / "result" / "versions").iterdir())
    old, new = (record(folder, "metrics")["mrr"] for folder in versions)
    assert old != new
    assert casmi_eval.diff(released / "result").summary["delta"] == pytest.approx(new - old)


def test_its_result_diffs_with_todays(released, result_of):
    today = result_of(queries=released / "test.parquet", solution=released / "solution.csv", model=released / "model",
                      ranker="learned")  # fmt: skip
    delta = record(today, "metrics")["mrr"] - record(released / "result", "metrics")["mrr"]
    assert casmi_eval.diff(released / "result", today).summary["delta"] == pytest.approx(delta)


def test_its_result_exports(released, tmp_path):
    assert main(["export", str(released / "result"), str(tmp_path), "--participant", "me", "--category", "3"]) == 0
    submitted = guesses(released / "result")
    assert len(list(tmp_path.glob("me-3-*.txt"))) == len(submitted)
    assert (tmp_path / "me-3-007.txt").read_text().split("\t")[0] == submitted["007"][0]


def test_its_submission_scores_what_it_scored(released, capsys):
    assert main(["score", str(released / "result" / "submission.csv"), str(released / "solution.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mrr"] == pytest.approx(record(released / "result", "metrics")["mrr"])


def test_its_details_show_a_molecule(of_0f01df9, tmp_path):
    page = tmp_path / "007.html"
    assert main(["show", str(of_0f01df9 / "result"), "007", "--html", str(page)]) == 0
    first_guess = guesses(of_0f01df9 / "result")["007"][0]
    assert first_guess in page.read_text(encoding="utf-8")


def test_its_details_give_each_molecule_the_spectrum_and_reference_that_they_hold(of_0f01df9):
    details = Details.of_result(of_0f01df9 / "result")
    stored = pd.read_parquet(details.folder / "peaks.parquet").set_index("molecule_id")
    measured = pd.read_parquet(details.folder / "spectra.parquet").set_index("spectrum_id")
    ids = details.annotations["molecule_id"].tolist()
    opened = open_molecules(details, ids, set(ids), {})
    assert details.notes["format_version"] == 1 and len(stored) > 50
    for name, row in stored.iterrows():
        (spectrum,) = opened[name]["spectra"]
        assert [mz for mz, _ in spectrum["peaks"]] == pytest.approx(row["mz"], abs=1e-4)
        assert spectrum["precursor_mz"] == pytest.approx(measured.loc[spectrum["spectrum_id"], "precursor_mz"])
        references = [(each["smiles"], len(each["peaks"])) for each in spectrum["references"]]
        has_one = pd.notna(row["reference_kind"])
        assert references == ([(row["reference_smiles"], len(row["reference_mz"]))] if has_one else [])


def test_its_details_export_the_table_that_they_did(of_0f01df9, tmp_path):
    assert main(["export", str(of_0f01df9 / "result"), str(tmp_path / "new.csv")]) == 0
    old = pd.read_csv(of_0f01df9 / "exported.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "new.csv")[list(old)], old)


@pytest.mark.parametrize(("name", "sign"), [("new.mztab", "\nSML\t"), ("new.mgf", "SMILES=")])
def test_its_details_export_for_other_programs(of_0f01df9, tmp_path, name, sign):
    assert main(["export", str(of_0f01df9 / "result"), str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_text(encoding="utf-8").count(sign) >= 59


def test_its_bundle_forecasts_as_it_did(of_0f01df9):
    forecast = casmi_eval.predict(of_0f01df9 / "test.parquet", bundle=of_0f01df9 / "bundle").forecast
    assert forecast["mrr"] == pytest.approx(record(of_0f01df9 / "result", "findings")["forecast"]["mrr"], abs=1e-3)


def test_its_answers_probabilities_are_found_in_its_ranking(of_0f01df9):
    molecules = load_result(of_0f01df9 / "result").molecules
    first = molecules[molecules["rank"] == 1]
    assert len(first) and np.allclose(first["answer_probability"], first["confidence"])
