import pandas as pd
import pytest

import casmi_eval
from casmi_eval.contest.published_runs import read_published_runs
from casmi_eval.contest.ranked_guesses import read_entry, read_ranked
from casmi_eval.io.rankings.published_ranks import holds_published_ranks
from casmi_eval.support.errors import InputError


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "ranks.csv").write_text(text, encoding="utf-8")
        return tmp_path / "ranks.csv"

    return save


def test_each_column_of_ranks_is_a_run(save):
    path = save(
        "Challenge;m/z;DeepMASS;RankSVM;Other\n1;181,07;1,0E+00;2,5;-\n2;132,1;;26;\u2013\n---\nMedian;;1;14;\n"
    )
    runs, warnings = read_published_runs(path, 25)
    assert holds_published_ranks(path)
    assert {run.tool: run.mrr for run in runs} == {"DeepMASS": 0.5, "RankSVM": 0.2, "Other": 0}
    assert runs[1].molecules.to_dict("list") == {
        "molecule_id": ["1", "2"],
        "rank": [2.5, 26],
        "reciprocal_rank": [0.4, 0],
    }
    assert "'m/z'" in warnings[0] and "'Median'" in warnings[1]


@pytest.mark.parametrize("read", [read_ranked, read_entry])
def test_the_answers_beside_published_ranks_are_never_scored_as_guesses(save, read):
    path = save(",molecule_id,A Ranking,B Ranking,SMILES\n0,a,2.0,inf,CCO\n")
    assert {run.tool: run.mrr for run in read_published_runs(path, 25)[0]} == {"A Ranking": 0.5, "B Ranking": 0}
    with pytest.raises(InputError, match="ranks alone"):
        read(path, 25, "ranking")


@pytest.mark.parametrize(
    "text",
    [
        "molecule_id,smiles,SIRIUS,MetFrag\na,CCO,1,2.5\nb,CCN,-,14\n",
        "molecule_id,smiles,SIRIUS\na,CCO,1\nb,CCN,7\n",
        "molecule_id,smiles,SIRIUS rank\na,CCO,1\nb,CCN,\n",
        "molecule_id,smiles,rank\na,CCO,3\nb,CCN,1\n",
    ],
)
def test_ranks_need_no_telling_heading_to_be_told_from_a_submission(save, text):
    path = save(text)
    solution = pd.read_csv(path)[["molecule_id", "smiles"]]
    assert holds_published_ranks(path)
    for scored in (casmi_eval.score, casmi_eval.evaluate):
        for source in (path, pd.read_csv(path)):
            with pytest.raises(InputError, match="ranks alone"):
                scored(source, solution)


@pytest.mark.parametrize(
    "text",
    [
        "molecule_id,smiles,rank\na,CCO,1\nb,CCN,1\n",
        "molecule_id,smiles,rank\na,CCO,1\nb,C,1\nb,CCN,2\n",
        "molecule_id,smiles,probability,novelty_class,fold\na,CCO,0.9,2,3\nb,CCN,1,3,4\n",
        "molecule_id,smiles,tries\na,CCO,4\nb,CCN;C,2\n",
    ],
)
def test_guesses_may_have_other_numbers_beside_them(save, text):
    assert casmi_eval.score(save(text), pd.DataFrame({"molecule_id": ["a", "b"], "smiles": ["CCO", "CCN"]})).mrr > 0.7


@pytest.mark.parametrize(
    "header",
    [
        "molecule_id,smiles",
        "molecule_id,smiles,rank,formula_rank",
        "molecule_id,guess",
        "id,smiles_1,rank_1,smiles_2,rank_2",
    ],
)
def test_guesses_are_no_published_ranks(save, header):
    assert not holds_published_ranks(save(header + "\n"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,0,1\n", "line 2, column 'A': the rank is '0'"),
        ("a,1,1\nb,>25,1\n", "line 3, column 'A': the rank '>25' is not a number"),
        ("a,1,1\na,2,2\n", "line 3: the id 'a' is empty or repeated"),
        ("", "holds no ranks"),
    ],
)
def test_bad_ranks_are_named(save, rows, message):
    with pytest.raises(InputError, match=message):
        read_published_runs(save("challenge,A,B\n" + rows), 25)
