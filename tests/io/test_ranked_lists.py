import gzip

import numpy as np
import pandas as pd
import pytest

from casmi_eval.errors import InputError
from casmi_eval.evaluation.run_metrics import metrics
from casmi_eval.io.ranked_lists import named_runs, read_qrels, read_run

ROWS = [("007", "NA", 2.5), ("007", "é", -0.125), ("q2", "NA", 1000.0)]
TREC = "007 Q0 NA 1 2.5 t\n007 Q0 é 2 -0.125 t\nq2 Q0 NA 1 1e3 t\n"
CSV = "query_id,doc_id,score\n007,NA,2.5\n007,é,-0.125\nq2,NA,1000\n"


def rows_of(records):
    return list(zip(records.query_ids.to_pylist(), records.doc_ids.to_pylist(), records.values, strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "run.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        TREC,
        TREC.replace(" ", "\t"),
        "\ufeff# a comment\r\n\r\n  " + TREC.replace(" ", "  \t").replace("\n", " \r\n").rstrip(),
        gzip.compress(TREC.encode(), mtime=0),
        CSV,
        CSV.replace(",", "\t"),
        CSV.replace("é", "e\u0301"),
        "\ufeffExported in May 2026\r\n" + CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;\r\n",
        CSV.replace("query_id,doc_id,score", "QID, DocNo ,Score"),
        pd.DataFrame(ROWS, columns=["query_id", "doc_id", "score"]).to_parquet(),
    ],
    ids=range(10),
)
def test_a_run_reads_the_same_in_every_form_of_file(saved, content):
    assert rows_of(read_run(saved(content), "run")) == ROWS


def test_lines_are_counted_through_a_long_file(saved):
    run = read_run(saved("\n#\n" + "\n" * 2**21 + "".join(f"q Q0 d{n} 1 {n} t\n \n" for n in range(100_000))), "run")
    assert run.values.tolist() == list(range(100_000))
    assert run.locate(99_999) == f"line {2 + 2**21 + 199_999}"


def test_dicts_and_dataframes():
    frame = pd.DataFrame(ROWS, columns=["q_id", "doc_id", "score"])
    for run in (frame, frame.set_index(["q_id", "doc_id"]), {"007": {"NA": 2.5, "é": -0.125}, "q2": {"NA": 1000}}):
        assert rows_of(read_run(run, "run")) == ROWS


def test_ids_match_as_text():
    qrels = pd.DataFrame({"query_id": [1.0], "doc_id": pd.Categorical([7]), "relevance": [True]})
    assert metrics(qrels, {1: ["x", 7]}, "mrr").means == {"run": {"mrr": 0.5}}


def test_a_table_may_give_ranks_but_without_gaps(saved):
    table = "query_id,doc_id,rank\nq,a,2\nq,b,1\n"
    assert metrics({"q": {"a"}}, {"run": saved(table)}, "mrr").means["run"]["mrr"] == 0.5
    with pytest.raises(InputError, match=r"line 2.*rank 9 follows a gap"):
        read_run(saved(table.replace("2", "9")), "run")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n" + TREC + "q2 Q0 two words 2 1 t\n", "line 5: expected 6 fields, found 7"),
        ("q 0 a 1\n", "line 1: expected 6 fields, found 4"),
        (TREC.replace("1e3", "1,5"), "line 3: the score '1,5' is not a number"),
        (TREC.replace("1e3", "NaN"), "line 3: query 'q2', document 'NA': .* NaN"),
        (CSV.replace("1000", "nan"), "line 4: query 'q2', document 'NA': .* NaN"),
        (CSV.replace("1000", ""), "line 4: .* missing"),
        (CSV.replace("1000", "high"), "line 4: .*'high' is not a number"),
        ('query_id,doc_id,score\nq,a,"1,000"\n', "line 2: .*ambiguous"),
        (CSV.replace("q2", ""), "line 4: .*query id is missing"),
        (CSV.replace("score", "weight"), "no column 'score' or 'rank'"),
        (CSV.partition("\n")[2], "a table needs a header"),
        (CSV.encode("cp1252"), "line 3: .*not UTF-8"),
        (TREC.encode("utf-16"), "UTF-16"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_named_with_the_place_and_the_cause(saved, content, message):
    with pytest.raises(InputError, match=f"run.txt.*{message}"):
        read_run(saved(content), "run")


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ({"q": {"a": np.nan}}, "query 'q', document 'a': .* NaN"),
        ({"q": {"a": None}}, "NaN"),
        ({"q": {"a": 1, "b": [2]}}, r"\[2\] is not a number"),
        ({"q": {"a", "b"}}, "has a set"),
        (pd.DataFrame({"query_id": ["q"], "doc_id": ["a"], "score": pd.array([None], "Float64")}), "row 0: .* NaN"),
        (pd.DataFrame({"query_id": ["q"], "doc_id": [None], "score": [1]}), "document id is missing"),
        (7, "is a int"),
    ],
)
def test_bad_objects(run, message):
    with pytest.raises(InputError, match=message):
        read_run(run, "run")


def test_qrels_need_judgements(saved, tmp_path):
    for qrels, message in ((saved(""), "no judgement"), ({"q": []}, "no judgement"), (tmp_path, "folder")):
        with pytest.raises(InputError, match=message):
            read_qrels(qrels)


def test_names_of_runs():
    run = {"q": {"a": 1}}
    assert list(named_runs(run)) == list(named_runs({"q": ["a"]})) == list(named_runs({})) == ["run"]
    assert list(named_runs([run, "b.txt", run])) == ["run 1", "b.txt", "run 3"]
    assert list(named_runs({"old": {}, "new": run})) == ["old", "new"]
    with pytest.raises(InputError, match="twice"):
        named_runs(["a.txt", "a.txt"])
