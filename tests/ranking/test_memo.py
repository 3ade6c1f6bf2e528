"""What one ranking found out about its guesses spares the next one work, and changes nothing that it writes."""

from dataclasses import replace
from pathlib import Path

import pytest

from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.local import make
from casmi_eval.ranking import repeats


@pytest.fixture
def rank(method_of, tmp_path, monkeypatch):
    """Rank with a memo of this test's own. Gives the ranking, and how many guesses were compared."""
    compared, find_twins = [], repeats.find_twins
    monkeypatch.setattr(
        repeats, "find_twins", lambda rows, *rest: compared.append(len(rows)) or find_twins(rows, *rest)
    )

    def run(name, **changes):
        step, out = method_of(**changes).ranking, tmp_path / name / "rank-own-new"
        make(step)
        compared.clear()
        memos = {"memo": str(tmp_path / "memos/set-own-new")}
        run_job(replace(step.job, out=str(out), log=None, memos=memos), 1)
        return (out / "ranking.parquet").read_bytes(), sum(compared)

    return run


def test_another_threshold_compares_no_guesses_again(rank, tmp_path):
    alone, n_compared = rank("first", threshold=0.5)
    assert n_compared > 0
    assert rank("other", threshold=0.99)[1] == 0
    assert rank("again", threshold=0.5) == (alone, 0)

    (tmp_path / "memos/set-own-new/contest.json").write_text("[[1,")
    assert rank("damaged", threshold=0.5) == (alone, n_compared)


def test_a_memo_replaces_that_of_older_code_or_inputs(rank, tmp_path):
    for name in ("set-own-old", "set-other-old"):
        (tmp_path / "memos" / name).mkdir(parents=True)
    rank("first")
    assert sorted(path.name for path in (tmp_path / "memos").iterdir()) == ["set-other-old", "set-own-new"]


def test_the_rankings_of_one_query_set_share_a_memo(method_of):
    def memo(**changes):
        return Path(method_of(**changes).ranking.job.memos["memo"])

    assert memo() == memo(threshold=0.5) == memo(prior="citations") != memo(queries=__file__)
