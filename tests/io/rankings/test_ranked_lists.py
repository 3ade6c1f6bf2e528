import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from casmi_eval.comparison.run_metrics import metrics
from casmi_eval.io.rankings.ranked_lists import named_runs, read_qrels, read_run
from casmi_eval.support.errors import InputError

ROWS = [("007", "NA", 2.5), ("007", "é", -0.125), ("q2", "NA", 1000.0)]
TREC = "007 Q0 NA 1 2.5 t\n007 Q0 é 2 -0.125 t\nq2 Q0 NA 1 1e3 t\n"
CSV = "query_id,doc_id,score\n007,NA,2.5\n007,é,-0.125\nq2,NA,1000\n"
JSON = json.dumps({"007": {"NA": 2.5, "é": -0.125}, "q2": {"NA": 1000}}, indent=2)
DATA = Path(__file__).parents[2] / "data" / "ranked_lists"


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
        TREC.replace(" t\n", " my method, take 2\n"),
        TREC.replace(" t\n", " 2026 baseline\n"),
        TREC.replace(" t\n", " t # best so far\n", 1),
        "#run of May\n  ## more\n#\n" + TREC + "#end",
        "#query_id\tQ0\tdoc_id\trank\tscore\ttag\n#more\n" + TREC.replace(" ", "\t"),
        "# query, doc, score\n" + TREC,
        "#" + CSV,
        JSON,
        "\ufeff" + json.dumps(json.loads(JSON), ensure_ascii=False),
        gzip.compress(JSON.encode(), mtime=0),
    ],
    ids=range(20),
)
def test_a_run_reads_the_same_in_every_form_of_file(saved, content):
    assert rows_of(read_run(saved(content), "run")) == ROWS


@pytest.mark.parametrize(("qrels", "run"), [("ranx_qrels.json", "ranx_run.json"), ("qrels.txt", "words_after_tag.run")])
def test_files_of_other_tools(qrels, run):
    assert metrics(DATA / qrels, {"run": DATA / run}, "mrr").means == {"run": {"mrr": 0.75}}


def test_a_comment_that_reads_like_data_is_noted(saved):
    found = metrics(saved("#query 0 document grade\n# 2 of 3 judged\n#2 0 a 1\nq 0 a 1\n"), {"q": ["a"]}, "mrr")
    assert found.means == {"run": {"mrr": 1.0}}
    [note] = found.notes
    assert note.endswith("run.txt: lines that start with # are comments, not queries: 1 ('#2')")


def test_a_run_does_not_pass_for_judgements(saved):
    with pytest.raises(InputError, match="line 1: expected 4 fields, found 6"):
        read_qrels(saved(TREC))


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
        ("q Q0 compound 7 1 0.9 t\nq Q0 compound 8 2 0.4 t\n", "line 1: expected 6 fields, found 7"),
        ("q Q0 two words 1 0.9 t\n", "line 1: expected 6 fields, found 7"),
        (TREC.rstrip() + TREC, "line 3: expected 6 fields, found 11"),
        (TREC.rstrip() + " " + TREC, "line 3: expected 6 fields, found 12"),
        (JSON[:-5], "not one whole JSON object"),
        ('{"q": {"a": 1}}\n{"r": {"a": 1}}', "not one whole JSON object"),
        ('{"q": {"é": 1}}'.encode("cp1252"), "in UTF-8"),
        ('{"q": {"a": 1, "a": 2}}', "'a' is repeated"),
        ('{"q": {"a": 1}, "q": {"b": 2}}', "'q' is repeated"),
        ('{"q": {"a": NaN}}', "query 'q', document 'a': .* NaN"),
        ('{"q": {"a": {"b": 1}}}', "is not a number"),
        ('{"q": [["a", 0.9]]}', "more than document ids"),
        ('[{"query_id": "q"}]', "holds a JSON list"),
    ],
    ids=range(26),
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
