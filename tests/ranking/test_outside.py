import pandas as pd
import pytest
from runs import guesses, molecules, record, rules, saved, table, warned

from casmi_eval.engine.local import make
from casmi_eval.io.schema import TOOL_NOTE
from casmi_eval.support.errors import InputError

LONGEST_FIRST = """
def score(spectra, candidates):
    assert list(candidates) == ["smiles", "formula", "mass_da"] and len(spectra["mzs"].iloc[0])
    return candidates["smiles"].str.len()
"""


def outside(**keys):
    return {"methods": {"theirs": keys}}


def rows(text, columns=("molecule_id", "smiles", "score")):
    return pd.DataFrame(text, columns=list(columns)[: len(text[0])])


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    path = tmp_path_factory.mktemp("scorer") / "longest_first.py"
    path.write_text(LONGEST_FIRST)
    return f"{path}:score"


@pytest.fixture
def answers(example_tables):
    return example_tables.solution.set_index("molecule_id")["smiles"]


def test_our_own_submission_scores_the_same_from_outside(result_of):
    folder = result_of(**outside(submission=str(result_of() / "submission.csv")))
    assert guesses(folder) == guesses(result_of())
    assert molecules(folder)["reciprocal_rank"].equals(molecules(result_of())["reciprocal_rank"])
    assert "not_in_database" in record(folder, "findings")["unsupported_categories"]


def test_a_submission_is_taken_as_it_is(result_of, answers, tmp_path):
    given = rows([("007", f"junk;CCO;CCO;{answers['007']}"), ("NA", answers["NA"]), ("stranger", "C")])
    folder = result_of(**outside(submission=saved(given, tmp_path / "theirs.csv")))
    found = molecules(folder)
    assert found.loc[["007", "NA"], "rank"].tolist() == [4, 1]
    assert found["category"].value_counts().to_dict() == {"left_out": 58, "correct": 1, "unparseable_first_guess": 1}
    assert record(folder, "metrics")["mrr"] == pytest.approx(1.25 / 60)
    assert record(folder, "findings")["fallbacks"] == {"no candidate": 58} and warned(folder, "'stranger'")


def test_scores_rank_highest_first_and_ties_ignore_the_order_of_rows(method_of, answers, tmp_path):
    given = rows([("007", "CCO", 3), ("007", answers["007"], -1), ("007", "CCN", -1), ("007", "CCC", -2)])
    forward, backward = (
        method_of(**outside(scores=saved(frame, tmp_path / f"{name}.csv")))
        for name, frame in (("forward", given), ("backward", given[::-1]))
    )
    order = guesses(make(forward.ranking))["007"]
    assert order == guesses(make(backward.ranking))["007"] and (order[0], order[-1]) == ("CCO", "CCC")
    assert molecules(make(forward.result)).loc["007", "tied"]


def test_a_file_without_answers_has_no_score(method_of, result_of):
    method = method_of(solution=None, **outside(submission=str(result_of() / "submission.csv")))
    assert "panels" not in rules(method.result) and method.model is None
    assert "No score." in (make(method.result) / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("key", "given", "message"),
    [
        ("submission", [("x", "C")], "none of its ids is a query's"),
        ("submission", [("007", "C"), ("007", "N")], "line 3: molecule_id '007' is repeated"),
        ("scores", [("007", "C;N", 1)], "holds a ';'"),
        ("scores", [("007", "C", "high")], "Give each candidate a number"),
    ],
)
def test_a_bad_file_is_refused(method_of, tmp_path, key, given, message):
    with pytest.raises(InputError, match=message):
        make(method_of(**outside(**{key: saved(rows(given), tmp_path / "theirs.csv")})).ranking)


def test_fused_scores_add_their_own_candidates_which_is_no_leak(result_of, example_tables, tmp_path):
    novel = example_tables.solution.query("novelty_class == 3")[["molecule_id", "smiles"]]
    given = pd.concat([novel.assign(score=1), novel.assign(smiles="CCO", score=0)])
    folder = result_of(**outside(scores=saved(given, tmp_path / "theirs.csv"), fuse=100), routing=False)
    found, base = molecules(folder), molecules(result_of(routing=False))  # A threshold would follow the batch.
    assert found.loc[novel["molecule_id"], "rank"].tolist() == [1] * 9
    assert found["rank"].drop(novel["molecule_id"]).tolist() == base["rank"].drop(novel["molecule_id"]).tolist()
    assert record(folder, "findings")["leaks"] == [] and warned(folder, "no candidate of 51 of the 60 molecules")
    assert record(folder, "metrics")["control_mrr"] is None and found["confidence"].isna().all()


def metfrag_results(answers, folder, layout):
    """For each answer: a better wrong guess, a wrong one that ties with it, and a row without a structure."""
    guesses_of = {name: [("CCO", 3), (answer, 2), ("CCN", 2), ("NA", 1)] for name, answer in answers.items()}
    table = rows([(name, *guess) for name, own in guesses_of.items() for guess in own], ("name", "SMILES", "Score"))
    table = table.assign(Identifier="DB1", FragmenterScore=1)
    if layout == "file":
        return saved(table.assign(sample_name="all"), folder / "metfrag.csv")
    for name, own in table.groupby("name"):
        saved(own.drop(columns="name"), folder / f"{name}.csv")
    return str(folder)


@pytest.fixture
def novel_answers(example_tables):
    novel = example_tables.solution.query("novelty_class == 3 and molecule_id.str.fullmatch('[a-z_]+[0-9_]+')")
    return novel.set_index("molecule_id")["smiles"].head(3)


@pytest.mark.parametrize("layout", ["file", "folder"])
@pytest.mark.parametrize("key", ["scores", "submission"])
def test_another_tools_results_are_a_method_with_ties_and_warnings(result_of, novel_answers, tmp_path, key, layout):
    folder = result_of(**outside(**{key: metfrag_results(novel_answers, tmp_path, layout)}))
    found, metrics = molecules(folder).loc[novel_answers.index], record(folder, "metrics")
    assert (found["best_rank"].tolist(), found["worst_rank"].tolist()) == ([2] * 3, [3] * 3)
    assert metrics["ties"] == pytest.approx({"n_tied": 3, "best_mrr": 3 / 2 / 60, "worst_mrr": 3 / 3 / 60})
    assert warned(folder, "MetFrag: ") and not warned(folder, str(tmp_path))
    assert "3 answers tie with a wrong guess" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("layout", ["file", "folder"])
def test_another_tools_results_are_fused(result_of, novel_answers, tmp_path, layout):
    folder = result_of(**outside(scores=metfrag_results(novel_answers, tmp_path, layout), fuse=100))
    assert molecules(result_of()).loc[novel_answers.index, "rank"].isna().all()
    assert molecules(folder).loc[novel_answers.index, "rank"].notna().all()
    assert TOOL_NOTE in table(folder / "skipped.csv")["cause"].tolist()


def test_a_scorer_alone_orders_the_pool(result_of, scorer):
    folder = result_of(**outside(scorer=scorer))
    ranking = pd.read_parquet(folder / "ranking.parquet").query("fallback.isna()")
    assert (ranking["outside_score"] == ranking["smiles"].str.len()).all()
    assert ranking.groupby("molecule_id")["outside_score"].is_monotonic_decreasing.all()
    metrics = record(folder, "metrics")  # It ignores the spectra, and the control shows that.
    assert metrics["control_mrr"] == pytest.approx(metrics["mrr"], abs=0.02)
    assert record(folder, "run")["inputs"]["scorer"][0]["path"] == scorer


@pytest.mark.slow
@pytest.mark.parametrize("without", [{}, {"solution": None}, {"solution": None, "queries": None}])
@pytest.mark.parametrize("fuse", [None, 1000])
def test_a_scorer_with_and_without_queries_and_answers(result_of, scorer, without, fuse):
    folder = result_of(**outside(scorer=scorer, fuse=fuse), routing=False, **without)
    ranking = pd.read_parquet(folder / "ranking.parquet").query("fallback.isna()")
    assert ranking.groupby("molecule_id")["outside_score"].is_monotonic_decreasing.all()
    assert warned(folder, "If it was trained on them") == bool(without)


def test_a_scorer_may_be_a_module(method_of, tmp_path, monkeypatch):
    (tmp_path / "own_scorer.py").write_text(LONGEST_FIRST)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    method = method_of(**outside(scorer="own_scorer:score"))
    step = method.steps.sets.submitted.scored(method.steps.fit.fitted).fields["evidence"]["outside"][0]
    assert step.files == [tmp_path / "own_scorer.py"]
    assert pd.read_parquet(make(step) / "evidence.parquet")["outside_score"].min() > 1


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def other(): pass", "has no function 'score'"),
        ("def score(s, c): return []", "gave 0 finite numbers"),
        ("def score(s, c): return [float('nan')] * len(c)", "gave 0 finite numbers"),
        ("def score(s, c): return ['high'] * len(c)", "gave 0 finite numbers"),
        ("def score(s, c): pass", "gave 0 finite numbers"),
    ],
)
def test_a_scorer_must_give_a_number_a_candidate(method_of, tmp_path, code, message):
    (tmp_path / "bad.py").write_text(code)
    with pytest.raises(InputError, match=message):
        make(method_of(**outside(scorer=f"{tmp_path}/bad.py:score")).ranking)


@pytest.mark.parametrize(
    "kind",
    ["submission", pytest.param("scores", marks=pytest.mark.slow), pytest.param("fused", marks=pytest.mark.slow)],
)
def test_files_made_on_the_exported_panel_are_scored_on_the_panel(plan_of, result_of, tmp_path, kind):
    on_panel = {"queries": None, "solution": None, "tune_like": "example:test.parquet"}
    given = table(make(plan_of(**on_panel).exported_panel()) / "solution.csv")[["molecule_id", "smiles"]]
    if kind != "submission":
        given = pd.concat([given.assign(score=1), given.assign(smiles="CCO", score=0)])
    path = saved(given, tmp_path / "theirs.csv")
    keys = {"scores": path, "fuse": 1000, "routing": False} if kind == "fused" else {kind: path}
    folder = result_of(**on_panel, **outside(**keys))
    assert record(folder, "run")["scored_on"] == "panel" and record(folder, "metrics")["mrr"] == 1
    assert warned(folder, "If it was trained on them")


@pytest.mark.slow
def test_fused_scores_without_answers_have_no_score(result_of, tmp_path):
    path = saved(rows([("007", "CCO", 1), ("007", "CCN", 0)]), tmp_path / "theirs.csv")
    folder = result_of(solution=None, **outside(scores=path, fuse=1000, routing=False))
    assert guesses(folder)["007"][0] == "CCO" and "no score" in (folder / "summary.txt").read_text(encoding="utf-8")
