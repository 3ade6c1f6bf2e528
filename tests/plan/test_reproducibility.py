"""What must not change a submission."""

import pytest
from runs import guesses, molecules, record, saved, submission

from casmi_eval.engine.local import make

pytestmark = pytest.mark.slow
FIXED = {"threshold": 0.6, "pool": {"sizes": 100, "tolerances_ppm": 15}}


def assert_same_ranking(first, second):
    """With scores and confidence, which show a change of fit that the example's small pools would hide."""
    assert (make(first.ranking) / "ranking.parquet").read_bytes() == (
        make(second.ranking) / "ranking.parquet"
    ).read_bytes()
    assert submission(first) == submission(second)
    assert record(make(first.steps.fit.policy), "policy") == record(make(second.steps.fit.policy), "policy")


def test_the_learned_ranker_trains_and_beats_the_untrained(result_of, learned):
    folder, untrained = result_of(**learned), result_of()
    assert record(folder, "findings")["fit"]["ranker"] == "learned"
    assert record(folder, "metrics")["mrr"] > record(untrained, "metrics")["mrr"]
    rows = molecules(folder)
    assert rows["confidence"].between(0, 1).all()
    assert (
        rows.query("category == 'correct'")["confidence"].mean()
        > rows.query("category != 'correct'")["confidence"].mean()
    )


@pytest.mark.parametrize("ranker", ["untrained", "learned"])
def test_shards_threads_and_the_solution(method_of, learned, tmp_path, ranker):
    settings = learned if ranker == "learned" else {}
    other = method_of(**settings, shards=3, solution=None, work_dir=tmp_path)
    make(other.ranking, threads=2)
    assert_same_ranking(other, method_of(**settings))


@pytest.mark.parametrize("other", [{"ranker": "learned"}, {"prior": "citations"}, {"peaks": {"max_peaks": 9}}])
def test_another_method(method_of, other):
    panel = {"size": 20, "fit_size": 60}
    assert_same_ranking(method_of(panel=panel, methods={"a": {}, "b": other}), method_of(panel=panel))


def test_another_method_whose_prior_has_unreadable_values(method_of, example_tables, tmp_path):
    structures = example_tables.structures.assign(
        other=lambda rows: rows["citations"].astype(str).mask(rows.index % 3 == 0, "12x")
    )
    path = saved(structures, tmp_path / "structures.csv")
    assert submission(method_of(structures=path, methods={"b": {}, "c": {"prior": "other"}})) == submission(method_of())


def test_the_order_of_database_and_query_rows(method_of, example_tables, tmp_path):
    structures = saved(example_tables.structures.sample(frac=1, random_state=0), tmp_path / "structures.csv")
    queries = saved(example_tables.queries.sample(frac=1, random_state=0), tmp_path / "test.parquet")
    shuffled = method_of(structures=structures, queries=queries)
    assert guesses(make(shuffled.ranking)) == guesses(make(method_of().ranking))
    assert (
        record(make(shuffled.steps.fit.policy), "policy")["policy"]
        == record(make(method_of().steps.fit.policy), "policy")["policy"]
    )


def test_the_order_of_library_rows_once_nothing_is_fitted(method_of, example_tables, tmp_path):
    library = saved(example_tables.library.sample(frac=1, random_state=0), tmp_path / "train.parquet")
    assert submission(method_of(library=library, **FIXED)) == submission(method_of(**FIXED))
