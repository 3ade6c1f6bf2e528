"""A run whose solution has one wrong label."""

import pandas as pd
import pytest

from casmi_eval.assessment.labels_to_check import COLUMNS
from casmi_eval.io.files.spreadsheet import read_spreadsheet

OF_ANOTHER_MASS = "CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCBr"


def table(path):
    return read_spreadsheet(path, ["molecule_id"]).set_index("molecule_id")


@pytest.mark.slow
def test_a_wrong_label_is_listed_and_stays_a_miss(result_of, example_tables, tmp_path):
    before, solution = table(result_of() / "molecules.csv"), example_tables.solution
    spoilt = before.query("rank == 1 and novelty_class == 1")["confidence"].idxmax()
    solution.loc[solution["molecule_id"] == spoilt, "smiles"] = OF_ANOTHER_MASS
    solution.to_csv(tmp_path / "solution.csv", index=False)
    result = result_of(solution=tmp_path / "solution.csv")

    labels = table(result / "labels_to_check.csv")
    assert ["molecule_id", *labels] == COLUMNS
    assert spoilt not in table(result_of() / "labels_to_check.csv").index
    row = labels.loc[spoilt]
    assert (row["answer_fits_precursor"], row["evidence_favours"]) == (False, "guess")
    place = int(row["guess_library_accession"].removeprefix("train.parquet, row "))
    assert example_tables.library["normalized_smiles"].iat[place - 1] == before.loc[spoilt, "answer_smiles"]
    assert pd.isna(table(result / "molecules.csv").loc[spoilt, "rank"])
    page = (result / "report.html").read_text("utf-8")
    assert f'data-molecule="{spoilt}"' in page
    assert "stay counted as misses" in page


def test_queries_without_answers_have_no_labels_to_check(result_of):
    assert not (result_of(solution=None) / "labels_to_check.csv").exists()
