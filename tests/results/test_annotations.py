import json
import shutil

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from runs import molecules, record, rules

from casmi_eval.candidates.tables import POOL_COLUMNS
from casmi_eval.cli.main import main
from casmi_eval.engine.local import make
from casmi_eval.evidence.columns import OF_THE_POOL
from casmi_eval.evidence.kind import kind_at
from casmi_eval.evidence.registry import KINDS
from casmi_eval.io.files.spreadsheet import read_spreadsheet
from casmi_eval.io.labelled_solution import read_any_solution
from casmi_eval.io.queries import read_queries
from casmi_eval.io.schema import SPECTRA
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.io.writers.mztab import Study, write_mztab
from casmi_eval.library.skipped import ignore
from casmi_eval.predictor.predictions import Predictions
from casmi_eval.ranking.ranked import LEADING_COLUMNS, public_ranking
from casmi_eval.report.molecule import rows as molecule_rows
from casmi_eval.report.molecule.explained_peaks import PeakExplainer, peak_tolerance
from casmi_eval.report.molecule.reasons import Scored, reason, scored_candidates
from casmi_eval.report.result.run_summary import run_summary
from casmi_eval.results import layout
from casmi_eval.results.annotations import annotation_table
from casmi_eval.results.details import SHOWN_EVIDENCE, Details
from casmi_eval.support.errors import InputError


def annotations(path):
    return read_spreadsheet(path, ["molecule_id", "feature_id"]).set_index("molecule_id")


def mgf(path, *records):
    path.write_text("".join(f"BEGIN IONS\n{fields}\nCHARGE=1+\n91.054 10\nEND IONS\n" for fields in records))
    return path


def test_each_query_has_its_first_guess_and_runner_up(result_of):
    table, ranking = annotations(result_of() / "annotations.csv"), pd.read_parquet(result_of() / "ranking.parquet")
    first, second = (ranking[ranking["rank"] == rank].set_index("molecule_id") for rank in (1, 2))
    assert list(table.index) == list(first.index)
    guessed = table[table["no_guess_reason"].isna()]
    assert guessed["smiles"].tolist() == first.loc[guessed.index, "smiles"].tolist()
    assert guessed["q_value"].tolist() == pytest.approx(first.loc[guessed.index, "q_value"].tolist(), nan_ok=True)
    assert table["runner_up_smiles"].dropna().to_dict() == second["smiles"].to_dict()
    assert guessed["inchikey14"].str.fullmatch("[A-Z]{14}").all()
    matched = first[first["library_similarity"] > 0]
    assert table.loc[matched.index, "reference_smiles"].tolist() == matched["smiles"].tolist()
    similarities = table.loc[matched.index, "reference_similarity"]
    assert similarities.tolist() == pytest.approx(matched["library_similarity"].tolist(), abs=1e-4)


def with_null_columns(ranking):
    return ranking.reindex(columns=LEADING_COLUMNS)


@pytest.mark.parametrize("column", ["name", "formula", "q_value", "probability", "p_class2", "route"])
def test_a_misspelt_column_of_a_ranking_is_an_error(column):
    ranking = with_null_columns(pd.DataFrame({"molecule_id": ["7"], "rank": 1, "smiles": "CCO"}))
    misspelt = ranking.rename(columns={column: column + "s"})
    with pytest.raises(KeyError, match=column):
        annotation_table(misspelt, SPECTRA.empty_table(), [])
    with pytest.raises(KeyError, match=column):
        public_ranking(misspelt, [])


def test_the_evidence_on_a_card_has_the_names_that_a_ranking_gives_it():
    of_the_kinds = {name for path in KINDS.values() for name in kind_at(path).columns}
    assert set(SHOWN_EVIDENCE) <= {*of_the_kinds, *OF_THE_POOL, *LEADING_COLUMNS, *POOL_COLUMNS}


def test_a_ranking_has_no_column_of_evidence_that_is_not_used(result_of):
    assert not [name for name in pd.read_parquet(result_of() / "ranking.parquet") if name.startswith("placement")]


def test_a_molecule_without_a_guess_says_why(tmp_path):
    path = mgf(tmp_path / "a.mgf", "FEATURE_ID=7\nPEPMASS=200.1\nRTINSECONDS=61.5", "FEATURE_ID=8\nPEPMASS=none")
    (spectra,), skipped = read_queries([path], None)
    ranking = pd.DataFrame(
        {"molecule_id": ["7", "8"], "rank": 1, "smiles": ["CCO", "C"], "fallback": [None, "no usable spectrum"]}
    )
    table = annotation_table(with_null_columns(ranking), spectra, skipped)
    assert table.loc[0, ["feature_id", "retention_time_s", "formula"]].tolist() == ["7", 61.5, "C2H6O"]
    assert table.loc[1, ["smiles", "formula", "inchikey14"]].isna().all()
    assert table.loc[1, "no_guess_reason"] == "no usable spectrum (no usable precursor m/z)"
    counts = [{"role": role, "cause": "bad", "count": n} for role, n in (("library", 5), ("queries", 1))]
    run = {"scored_on": "panel_estimate", "method": "a", "simulated": False}
    text = run_summary(run, None, {"fallbacks": {}, "skipped": counts, "warnings": []}, table)
    assert "No guess for 1 of 2 molecules" in text
    assert "library rows: 5, query spectra: 1" in text


@pytest.mark.parametrize("is_learned", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_contributions_add_up_to_the_score(result_of, learned, is_learned):
    details = Details.of_result(result_of(**learned) if is_learned else result_of())
    scored = scored_candidates(pd.read_parquet(details.folder / layout.DETAIL_CANDIDATES), details)
    rest = pd.Series([each.score - sum(each.parts.values()) for each in scored], [each.scorer for each in scored])
    assert rest.index.notna().all()
    assert rest.groupby(level=0).agg(np.ptp).max() < 1e-4  # What is left is the ranker's constant.


def test_a_reason_names_the_evidence_on_both_sides():
    upper = Scored(1, "learned", "database", 3.0, 0.6, {"mass": 0.0, "analogs": 2.0})
    lower = Scored(2, "learned", "database", 1.0, 0.2, {"mass": 0.5, "analogs": 0.5})
    text = reason(upper, lower)
    assert "For it: analogs (+1.5); the prior or outside score (+1). Against it: mass (\N{MINUS SIGN}0.5)" in text
    assert "0.6 against 0.1" in reason(upper, Scored(2, "learned proposal", "generated", 9.0, 0.1, {}))
    assert "does not tell them apart" in reason(upper, upper)


@pytest.mark.parametrize(
    ("mz", "polarity", "adduct", "formula", "n_atoms"),
    [(105.0335, 1, "[M+H]+", "C7H5O", 8), (121.0295, -1, "", "C7H5O2", 9), (145.0260, 1, "[M+Na]+", "C7H6NaO2", 9)],
)
def test_a_peak_gets_its_fragment_and_formula(mz, polarity, adduct, formula, n_atoms):
    explainer = PeakExplainer(np.array([60.5, mz]), 151.07, polarity, adduct, peak_tolerance("QTOF", 0.005))
    (found,) = explainer.explain("CCOC(=O)c1ccccc1")
    assert (found.peak, found.formula, found.cuts) == (1, formula, 1)
    assert abs(found.error_ppm) < 2
    assert f"{int(found.atoms, 16):016b}" == "0" * (11 - n_atoms) + "1" * n_atoms + "00000"


def test_past_the_cap_rows_are_brief_and_show_gives_their_page(result_of, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(molecule_rows, "MOST_DETAILED", 2)
    monkeypatch.setattr(molecule_rows, "MOST_EXPLAINED", 1)
    folder, page = shutil.copytree(result_of(), tmp_path / "moved"), tmp_path / "a.html"
    rows = molecule_rows.annotated_rows(Details.of_result(folder), None, [])["rows"]
    assert ["guesses" in row for row in rows] == [True] * 2 + [False] * (len(rows) - 2)
    assert [("reasons" in row, "shell_id" in row) for row in rows[:2]] == [(True, False), (False, True)]
    assert main(["show", str(folder), rows[2]["molecule_id"], "--html", str(page)]) == 0
    shown = json.loads(page.read_text().split('id="data">')[1].split("</script>")[0])["rows"]
    assert shown["guesses"][0][0]["smiles"] == rows[2]["smiles"]
    assert shown["spectra"][0][0]["explained"]["1"]
    assert main(["show", str(folder), "absent", "--html", str(page)]) == 2
    (folder / "details" / "details.json").write_text('{"format_version": 99}')
    assert main(["show", str(folder), rows[2]["molecule_id"], "--html", str(page)]) == 2
    errors = capsys.readouterr().err
    assert "no molecule 'absent'" in errors
    assert "Upgrade" in errors


@pytest.mark.parametrize("name", ["a.mgf", "a.msp"])
def test_exported_spectra_carry_the_guesses_that_pass(result_of, tmp_path, name):
    table = annotations(result_of() / "annotations.csv")
    cut = table["q_value"].median() + 1e-9
    assert main(["export", str(result_of()), str(tmp_path / name), "--max-q-value", str(cut)]) == 0
    (read,) = read_spectra(tmp_path / name, role="queries", on_skip=ignore)
    labels = dict(zip(read["molecule_id"].to_pylist(), read["smiles"].to_pylist(), strict=True))
    assert labels == table.loc[table["q_value"] <= cut, "smiles"].to_dict()


def test_a_table_is_exported_as_a_file(result_of, tmp_path):
    assert main(["export", str(result_of()), str(tmp_path / "table.csv")]) == 0
    assert (tmp_path / "table.csv").read_bytes() == (result_of() / "annotations.csv").read_bytes()
    assert main(["export", str(result_of() / "submission.csv"), str(tmp_path / "guesses.tsv")]) == 0
    assert (tmp_path / "guesses.tsv").read_text().startswith("molecule_id\trank\tsmiles\n")
    assert main(["export", str(result_of()), str(tmp_path / "table.xlsx")]) == 2
    assert main(["export", str(result_of()), str(tmp_path / "b.csv"), "--max-q-value", "10"]) == 2


def test_mztab_keeps_the_rules_of_its_specification(result_of, tmp_path):
    assert main(["export", str(result_of()), str(tmp_path / "a.mztab")]) == 0
    blocks = (tmp_path / "a.mztab").read_text().rstrip("\n").split("\n\n")
    metadata, *tables = ([line.split("\t") for line in block.split("\n")] for block in blocks)
    assert metadata[0] == ["MTD", "mzTab-version", "2.0.0-M"]
    assert [(rows[0][0], {row[0] for row in rows[1:]}) for rows in tables] == [
        ("SMH", {"SML"}),
        ("SFH", {"SMF"}),
        ("SEH", {"SME"}),
    ]
    assert all(all(row) and len(row) == len(rows[0]) for rows in (metadata, *tables) for row in rows)
    small, features, evidence = (pd.DataFrame(rows[1:], columns=rows[0]) for rows in tables)
    assert set(small["SMF_ID_REFS"]) == set(features["SMF_ID"])
    assert set(features["SME_ID_REFS"]) - {"null"} == set(evidence["SME_ID"])
    not_nullable = ["evidence_input_id", "charge", "spectra_ref", "identification_method", "ms_level", "rank"]
    assert (evidence[not_nullable] != "null").all(axis=None)
    assert evidence["adduct_ion"].str.fullmatch(r"\[\d*M(?:[+-]\w+)*\]\d*[+-]").all()
    assert "null" not in {value for *_, value in metadata}
    prefixes = {value for _, key, value in metadata if key.endswith("-prefix")}
    assert set(evidence["database_identifier"].str.split(":").str[0]) <= prefixes
    gaps = evidence["exp_mass_to_charge"].astype(float) - evidence["theoretical_mass_to_charge"].astype(float)
    assert gaps.abs().median() < 0.005
    (spectra,) = read_spectra(tmp_path / "a.mztab.mgf", role="queries", on_skip=ignore)
    places = evidence["spectra_ref"].str.extract(r"^ms_run\[1\]:index=(\d+)")[0].astype(int)
    assert spectra["molecule_id"].take(places.tolist()).to_pylist() == evidence["evidence_input_id"].tolist()


def test_mztab_has_no_exponent_no_stray_separator_and_names_an_unread_molecule(tmp_path):
    path = mgf(tmp_path / "a.mgf", "FEATURE_ID=7\nPEPMASS=47.049", "FEATURE_ID=8\nPEPMASS=none")
    (spectra,), skipped = read_queries([path], None)
    guess = {"smiles": "CCO", "name": "a|b\tc", "adduct": "[M+H]+", "origin": "generated", "q_value": 2e-5}
    placeholder = {"smiles": "C", "fallback": "no usable spectrum"}
    ranking = pd.DataFrame([guess, placeholder]).assign(molecule_id=["7", "8"], rank=1)
    study = Study("a", path.as_uri(), path.as_uri(), {"7": [0]}, without_peaks={"7"})
    write_mztab(annotation_table(with_null_columns(ranking), spectra, skipped), study, tmp_path / "a.mztab")
    lines = {line[:3]: line.split("\t") for line in (tmp_path / "a.mztab").read_text().splitlines()}
    evidence = dict(zip(lines["SEH"], lines["SME"], strict=True))
    assert (evidence["id_confidence_measure[2]"], evidence["chemical_name"]) == ("0.00002", "a/b c")
    assert evidence["ms_level"] == "[MS, MS:1000511, ms level, 1]"
    assert lines["COM"] == ["COM", "No readable spectrum: 8"]


MATCH = {"reference_kind": "library match", "reference_smiles": "CCO"}


@pytest.mark.parametrize(
    ("evidence", "has_peaks", "level"),
    [
        ({"confidence": 0.9}, True, "2"),
        ({"confidence": 0.9}, False, "4"),
        ({"confidence": 0.9, "origin": "generated"}, True, "3"),
        ({"confidence": 0.3, "top5_confidence": 0.8}, True, "3"),
        ({"confidence": 0.005, "top5_confidence": 0.02}, True, "4"),
        ({"confidence": 0.005, "origin": "generated"}, True, "4"),
        ({"confidence": 0.005, **MATCH, "reference_similarity": 0.9}, True, "4"),
        ({"origin": "outside"}, True, "4"),
        ({**MATCH, "reference_similarity": 0.9}, True, "2"),
        ({**MATCH, "reference_similarity": 0.2}, True, "4"),
        ({**MATCH, "reference_similarity": 0.9, "reference_smiles": "COC"}, True, "4"),
    ],
)
def test_mztab_reliability_follows_the_evidence(tmp_path, evidence, has_peaks, level):
    (spectra,), _ = read_queries([mgf(tmp_path / "a.mgf", "FEATURE_ID=7\nPEPMASS=47.049")], None)
    ranking = pd.DataFrame([{"molecule_id": "7", "rank": 1, "smiles": "CCO", "origin": "database"}])
    table = annotation_table(with_null_columns(ranking), spectra, []).assign(**evidence)
    write_mztab(table, Study("a", "a.mgf", "urn:a:b", {"7": [0]}, set() if has_peaks else {"7"}), tmp_path / "a.mztab")
    lines = {line[:3]: line.split("\t") for line in (tmp_path / "a.mztab").read_text().splitlines()}
    assert dict(zip(lines["SMH"], lines["SML"], strict=True))["reliability"] == level


def test_labels_are_answers_unless_they_contradict(tmp_path):
    records = [f"FEATURE_ID={name}\nPEPMASS=200.1\nSMILES={smiles}" for name, smiles in ((1, "CCO"), (1, "OCC"))]
    table, _ = read_any_solution(mgf(tmp_path / "a.mgf", *records, "FEATURE_ID=2\nPEPMASS=99"), None)
    assert table[["molecule_id", "smiles"]].to_numpy().tolist() == [["1", "CCO"]]
    with pytest.raises(InputError, match="labelled both"):
        read_any_solution(mgf(tmp_path / "b.mgf", records[0], records[0].replace("CCO", "COC")), None)
    with pytest.raises(InputError, match="none has a structure"):
        read_any_solution(mgf(tmp_path / "c.mgf", "PEPMASS=99"), None)


@pytest.mark.slow
def test_labelled_standards_are_scored_and_change_no_guess(method_of, result_of, example_tables, tmp_path):
    solution = example_tables.solution.groupby("novelty_class").head(2).set_index("molecule_id")
    spectra = example_tables.queries[example_tables.queries["molecule_id"].isin(solution.index)]
    spectra.assign(smiles=spectra["molecule_id"].map(solution["smiles"])).to_parquet(tmp_path / "labelled.parquet")
    spectra.to_parquet(tmp_path / "stripped.parquet")
    for name in ("labelled", "stripped"):
        assert main(["export", str(tmp_path / f"{name}.parquet"), str(tmp_path / f"{name}.msp")]) == 0
    like = {"tune_like": "example:test.parquet"}
    standards = {"queries": tmp_path / "labelled.msp", "solution": tmp_path / "labelled.msp", **like}
    labelled, stripped = result_of(**standards), result_of(queries=tmp_path / "stripped.msp", solution=None, **like)
    for name in ("submission.csv", "annotations.csv"):
        assert (labelled / name).read_bytes() == (stripped / name).read_bytes()
    assert "read_solution" not in rules(method_of(**standards).ranking)
    assert molecules(labelled)["novelty_class"].to_dict() == solution["novelty_class"].to_dict()
    assert record(labelled, "findings")["n_derived_classes"] == len(solution)

    solution["smiles"].to_csv(tmp_path / "lists.csv")
    steps = method_of(**standards, candidates=tmp_path / "lists.csv").steps
    answers = pd.read_parquet(make(steps.judge.answers(steps.sets.submitted)) / "answers.parquet")
    assert answers.set_index("molecule_id")["novelty_class"].to_dict() == solution["novelty_class"].to_dict()


def test_predictions_in_python_have_the_same_annotations(result_of):
    ranking, details = pd.read_parquet(result_of() / "ranking.parquet"), Details.of_result(result_of())
    table = Predictions(ranking, 25, [], {}, _spectra=pq.read_table(details.folder / layout.DETAIL_SPECTRA)).annotations
    columns = ["molecule_id", "precursor_mz", "smiles", "q_value"]
    pd.testing.assert_frame_equal(table[columns], details.annotations[columns], check_dtype=False)
