import json
from pathlib import Path

import pytest

from casmi_eval.cli.main import main

QUERIES = [f"q{number}" for number in range(6)]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """In every query, a.run has the relevant items at ranks 1, 4, 9 and b.run at 2, 3, 7."""
    monkeypatch.chdir(tmp_path)
    Path("qrels").write_text("".join(f"{query} 0 {doc} 1\n" for query in QUERIES for doc in "xyz"))
    for name, docs in (("a.run", "xabycdefz"), ("b.run", "axybcdzef")):
        lines = (f"{query} Q0 {doc} {rank} {-rank} t\n" for query in QUERIES for rank, doc in enumerate(docs, 1))
        Path(name).write_text("".join(lines))

    def run(words, exit_code=0):
        assert main(["metrics", "qrels", *words.split()]) == exit_code
        output = capsys.readouterr()
        return output.err if exit_code else json.loads(output.out) if "--json" in words else output.out

    return run


def test_json_maps_run_then_measure_to_the_mean(command):
    assert command("a.run ./b.run -m mrr -m recall@3 --json") == {
        "a.run": {"mrr": 1, "recall@3": pytest.approx(1 / 3)},
        "./b.run": {"mrr": 0.5, "recall@3": pytest.approx(2 / 3)},
    }


def test_table(command):
    lines = command("a.run b.run -m map -m tse").splitlines()
    assert [line.split() for line in lines] == [
        ["run", "map", "tse"],
        ["a.run", "0.6111", "0.1111"],
        ["b.run", "0.5317", "0.1429"],
    ]


def test_per_query(command):
    assert command("b.run -m mrr --per-query --json") == {"b.run": {"mrr": dict.fromkeys(QUERIES, 0.5)}}
    assert command("b.run -m mrr --per-query").splitlines()[-1].split() == ["b.run", "q5", "0.5000"]


def test_compare(command):
    rows = command("a.run b.run -m recall --compare --json")
    assert [(row["measure"], row["wins"], row["ties"], row["losses"], row["p_value"]) for row in rows] == [
        ("recall", 0, 6, 0, 1),
        ("lexirecall", 0, 0, 6, 1 / 32),
        ("lexiprecision", 6, 0, 0, 1 / 32),
    ]


def test_judge(command):
    judged = command("a.run b.run -m recall@9 -m tse --n-items 100 --judge --json")
    assert (judged["recall@9"]["tie_rate"], judged["recall@9"]["discriminative_power"]) == (1, 0)
    assert (judged["tse"]["tie_rate"], judged["tse"]["discriminative_power"]) == (0, 1)
    assert (judged["tse"]["agreement lexirecall"], judged["tse"]["agreement lexiprecision"]) == (1, 0)
    assert judged["tse"]["recall_orientation"] == pytest.approx(1 / 3 - 1 / 100)
    assert judged["recall@9"]["stability 0.5"] is None


def test_curves(command):
    points = command("b.run --curves --n-items 13 --json")
    assert len(points) == 6 * 10
    assert points[1] == {
        "run": "b.run",
        "query_id": "q0",
        "rank": 2,
        "recall": 1 / 3,
        "precision": 1 / 2,
        "interpolated_precision": 2 / 3,
        "fallout": 1 / 10,
    }


def test_samples(command):
    assert command("a.run b.run -m mrr --as-samples --json") == {"expected": {"mrr": 0.75}, "worst": {"mrr": 0.5}}


def test_errors_name_their_cause(command):
    assert "unknown measure 'mapp'" in command("a.run -m mapp", exit_code=2)
    assert "c.run does not exist" in command("c.run", exit_code=2)
    assert "two runs" in command("a.run --compare", exit_code=2)
