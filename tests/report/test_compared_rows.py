import shutil

import made_up_results as made_up
import pandas as pd

import casmi_eval
from casmi_eval.report import compared_rows as module
from casmi_eval.report.compared_rows import ComparedRun, compared_rows
from casmi_eval.report.molecule import rows as molecule_rows
from casmi_eval.results.details import Details


def data_of(diff):
    return compared_rows(diff.molecules, list(map(ComparedRun, diff.results, (diff.pair.old, diff.pair.new))))


def test_a_folder_opens_to_its_own_evidence_and_a_file_to_its_guesses(result_of, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MOST_DETAILED", 6)
    folder = result_of()
    submission = pd.read_csv(folder / "submission.csv", dtype=str, keep_default_na=False).set_index("molecule_id")
    backwards = submission["smiles"].str.split(";").str[::-1]
    backwards.str.join(";").to_csv(tmp_path / "backwards.csv")
    rows = data_of(casmi_eval.diff(tmp_path / "backwards.csv", folder))["rows"]
    annotations = Details.of_result(folder).annotations.set_index("molecule_id")
    assert ["evidence" in row["run_1"] for row in rows[:4]] == [True, True, True, False]
    for row in rows[:3]:
        of_the_file, of_the_folder, own = (
            row["run_0"]["evidence"],
            row["run_1"]["evidence"],
            annotations.loc[row["molecule_id"]],
        )
        assert [guess["smiles"] for guess in of_the_file["guesses"]] == backwards[row["molecule_id"]][:3]
        assert "spectra" not in of_the_file and of_the_folder["spectra"]
        assert of_the_folder["guesses"][0]["smiles"] == row["run_1"]["top_smiles"] == own["smiles"]
        assert row["precursor_mz"] == round(own["precursor_mz"], 5)


def test_damaged_details_are_named_and_do_not_stop_the_page(result_of, tmp_path):
    damaged = shutil.copytree(result_of(), tmp_path / "damaged")
    (damaged / "details" / "details.json").write_text("{")
    data = data_of(casmi_eval.diff(result_of(), damaged))
    assert len(data["notes"]) == 1 and "damaged" in data["notes"][0]


def test_panels_that_number_their_molecules_apart_keep_their_own_guesses(tmp_path):
    table = made_up.molecules([1, 1, 1], novelty_class=2)
    renumbered = table.assign(molecule_id=["m2", "m0", "m1"])
    folders = [
        made_up.write_folder(tmp_path / name, own, scored_on="panel", queries_digest=name)
        for name, own in (("a", table), ("b", renumbered))
    ]
    rows = data_of(casmi_eval.diff(*folders, common=True))["rows"]
    assert [row["run_1"]["evidence"]["guesses"][0]["smiles"] for row in rows] == [row["answer_smiles"] for row in rows]


def test_past_the_limit_rows_keep_their_formula_but_are_not_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(molecule_rows, "MOST_DRAWN_STRUCTURES", 2)
    folders = [made_up.write_folder(tmp_path / name, made_up.molecules([1] * 5)) for name in "ab"]
    data = data_of(casmi_eval.diff(*folders))
    assert {smiles for smiles, _ in data["drawings"]} == set(made_up.distinct_answers(2))
    assert data["rows"][0]["answer_formula"] == "C8H10N4O2" and all(row["answer_formula"] for row in data["rows"])
