import numpy as np
import pandas as pd
import pytest
from runs import molecules

from casmi_eval.assessment.molecule_columns import COLUMNS, numbers, public_columns
from casmi_eval.assessment.molecules import categories, tied_answers
from casmi_eval.chem.identity.keys import quick_formula
from casmi_eval.contest.judged_guesses import with_outcomes
from casmi_eval.report.molecule.rows import annotated_rows
from casmi_eval.results.details import Details

SECOND = {
    "rank": 2,
    "pool_size": 40,
    "n_right": 1,
    "if_missed": None,
    "fallback": None,
    "in_source": True,
    "retrieved": True,
    "winner_is_isomer": False,
    "class1_rank": 2,
    "class2_rank": 2,
    "top_origin": "database",
}


@pytest.mark.parametrize(
    ("changes", "category"),
    [
        ({"rank": 1, "fallback": "no usable spectrum"}, "correct"),
        ({"rank": None, "fallback": "no usable spectrum", "in_source": False}, "no_usable_spectrum"),
        ({"rank": None, "given": True, "in_source": False, "retrieved": False}, "not_in_pool"),
        ({"rank": None, "given": True}, "cut_from_pool"),
        ({"rank": None, "in_source": False, "retrieved": False}, "not_in_database"),
        ({"rank": None, "retrieved": False, "fallback": "no candidate"}, "outside_mass_window"),
        ({"rank": None, "in_source": False, "if_missed": "edit_not_made"}, "edit_not_made"),
        ({"rank": None}, "cut_from_pool"),
        ({"class2_rank": 1}, "misrouted_to_library"),
        ({"rank": 30, "class2_rank": 30, "class1_rank": 1}, "misrouted_to_ranking"),
        ({"rank": 26, "class1_rank": 26, "class2_rank": 26, "winner_is_isomer": True}, "beyond_cutoff"),
        ({"rank": 25, "class1_rank": 25, "class2_rank": 25, "winner_is_isomer": True}, "outranked_by_isomer"),
        ({}, "outranked_by_other"),
        ({"rank": None, "retrieved": False, "is_only_wide": True, "wide_stage": 0}, "outside_mass_window"),
        ({"rank": None, "retrieved": False, "is_only_wide": True, "wide_stage": 1}, "cut_by_formula"),
        ({"rank": None, "retrieved": False, "is_only_wide": True, "wide_stage": 2}, "cut_from_wide_pool"),
        ({"is_only_wide": True, "wide_stage": 3}, "wide_answer_held_back"),
        ({"rank_without_wide": 1, "top_origin": "wide"}, "displaced_by_wide"),
    ],
)
def test_the_first_category_that_applies(changes, category):
    row = pd.DataFrame([SECOND | changes]).astype({"rank": "Int64", "fallback": "string"})
    assert categories(with_outcomes(row, 25), given_pools="given" in changes).tolist() == [category]


def test_a_misspelt_column_is_an_error_and_an_optional_one_is_not():
    table = pd.DataFrame(1, [0], list(COLUMNS)).drop(columns="known_rank")
    assert np.isnan(numbers(table, "known_rank")).all()
    assert list(public_columns(table)) == list(table)
    with pytest.raises(KeyError, match="konwn_rank"):
        numbers(table, "konwn_rank")
    with pytest.raises(KeyError, match="pool_size"):
        public_columns(table.rename(columns={"pool_size": "poolsize"}))


def test_only_a_tie_that_touches_the_answer_counts():
    ranking = pd.DataFrame(
        {"molecule": [0, 0, 1, 1, 1], "score": [1, 1, 2, 1, 1], "right": [True, False, True, False, False]}
    )
    assert tied_answers(ranking).tolist() == [0]


def test_categories_agree_with_the_examples_facts(result_of):
    rows = molecules(result_of())
    assert (rows["category"] == "not_in_database").equals(rows["novelty_class"] == 3)
    isomers = rows[rows["category"] == "outranked_by_isomer"]
    assert len(isomers) and isomers["top_smiles"].map(quick_formula).equals(isomers["answer_smiles"].map(quick_formula))


def test_details_and_views_agree_with_the_molecules(result_of):
    rows = molecules(result_of())
    for shown in annotated_rows(Details.of_result(result_of()), rows.reset_index(), [])["rows"]:
        row = rows.loc[shown["molecule_id"]]
        assert [guess["smiles"] for guess in shown["guesses"][:1]] == ([row["top_smiles"]] if "smiles" in shown else [])
        assert shown["answer"].get("rank", 0) == np.nan_to_num(row["rank"])
        assert any("above the answer" in question for question, _ in shown["reasons"]) == (row["rank"] > 1)
        assert ("why_failed" in shown) == (row["rank"] != 1)
    views = result_of() / "views"
    run, qrels = (
        pd.read_csv(views / name, sep=r"\s+", header=None, dtype={0: str}, keep_default_na=False)
        for name in ("structures.run", "reference_spectra.qrels")
    )
    assert run[run[2] == "answer"].set_index(0)[3].to_dict() == rows["rank"].dropna().to_dict()
    assert set(qrels[0]) == set(rows.index[rows["novelty_class"] == 1])
