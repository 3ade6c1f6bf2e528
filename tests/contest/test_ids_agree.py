"""Every table that holds molecule ids follows one rule."""

import numpy as np
import pandas as pd
import pytest
from made_up_results import distinct_answers, molecules, result, write_folder

import casmi_eval
from casmi_eval.comparison.diff import diff_results
from casmi_eval.contest.checker import check_submission
from casmi_eval.io.contest import typed_query_ids, write_submission
from casmi_eval.io.rankings.candidates import read_score_table
from casmi_eval.io.writers.spectra import read_ranking
from casmi_eval.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["frame", "csv", "parquet"])
def table(request, tmp_path_factory):
    def table(ids):
        frame = pd.DataFrame({"molecule_id": ids, "smiles": "CCO"})
        if request.param == "frame":
            return frame
        path = tmp_path_factory.mktemp("table") / f"a.{request.param}"
        getattr(frame, f"to_{request.param}")(path, index=False)
        return path

    return table


@pytest.mark.parametrize("ids", [[1.0, 12345678901.0], ["1.0", "12345678901.0"], ["1 ", "12345678901\r\n"]])
def test_numbers_meet_however_they_are_stored(table, ids):
    whole = table([1, 12345678901])
    for pair in ((table(ids), whole), (whole, table(ids))):
        assert casmi_eval.score(*pair).ranks == {"1": 1, "12345678901": 1}


def test_other_ids_stay_apart(table):
    ids = ["007", "7", "1.10", "1.1", "NA"]
    assert list(casmi_eval.score(table(ids), table(ids)).ranks) == ids


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1.0, np.nan], "molecule_id is empty"),
        (["1", "nan"], "molecule_id is empty"),
        (["1", "1.0"], r"the ids '1' and '1\.0'"),
        (["1", "1 "], "repeated"),
    ],
)
def test_ids_never_merge(table, ids, message):
    for pair in ((table(ids), table([1])), (table([1]), table(ids))):
        with pytest.raises(InputError, match=message):
            casmi_eval.score(*pair)


def test_score_tables_and_rankings(tmp_path):
    (tmp_path / "a.csv").write_text('molecule_id,smiles,score\n1.0,C,1\n"a \r",C,1\n007,C,1\n')
    for read in (read_score_table, read_ranking):
        assert read(tmp_path / "a.csv")["molecule_id"].tolist() == ["1", "a", "007"]


@pytest.fixture
def queries(tmp_path):
    spectrum = {"precursor_mz": 195.088, "adduct": "[M+H]+", "mzs": [138.066], "intensities": [1.0]}
    rows = [spectrum | {"molecule_id": name} for name in ("1.0", "a ", "b\r")]
    pd.DataFrame(rows).to_parquet(tmp_path / "test.parquet")
    return tmp_path / "test.parquet"


def test_a_written_submission_has_the_queries_spelling(queries, tmp_path):
    path = tmp_path / "submission.csv"
    write_submission({"1": ["C"], "a": ["C"], "b": ["C"]}, path, typed_query_ids(queries, None))
    assert path.read_text() == "molecule_id,smiles\n1.0,C\na,C\nb,C\n"
    found = check_submission(path, queries)
    assert (found.rejections, found.warnings) == ([], [])


def test_check_takes_the_queries_own_spaces_and_warns_of_another_spelling(queries, tmp_path):
    path = tmp_path / "submission.csv"
    path.write_bytes(b'molecule_id,smiles\n1,C\na ,C\n"b\r",C\n')
    found = check_submission(path, queries)
    assert (found.rejections, found.warnings) == ([], ["1 spelt otherwise in the queries: '1'"])


def test_a_result_with_ids_as_typed_is_compared(tmp_path):
    old = write_folder(tmp_path / "old", molecules([2, 2], molecule_id=["1.0", "a \r"]), queries_digest="typed")
    new = write_folder(tmp_path / "new", molecules([1, 1], molecule_id=["1", "a"]), queries_digest="normal")
    guesses = pd.DataFrame({"molecule_id": [1, "a"], "smiles": distinct_answers(2)})
    for change in (
        casmi_eval.diff(old, new),
        casmi_eval.diff(old, guesses),
        casmi_eval.diff(old, new, solution=guesses),
    ):
        assert (change.summary["n"], change.summary["delta"]) == (2, 0.5)
    assert "could not be compared" in casmi_eval.diff(old, new).summary["notes"][0]


def test_results_that_are_spelt_alike_must_still_have_the_same_spectra():
    table = molecules([1], molecule_id=["1.0"])
    with pytest.raises(InputError, match="the spectra do not"):
        diff_results(result(table), result(table, queries_digest="other"))


def test_stored_ids_that_the_rule_would_merge_stay_apart():
    old, new = (result(molecules(ranks, molecule_id=["1", "1.0", "nan"])) for ranks in ([1, 2, 1], [1, 1, 1]))
    summary = diff_results(old, new).summary
    assert (summary["n"], summary["improved"]) == (3, 1)
