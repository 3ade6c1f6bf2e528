from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import casmi_eval
from casmi_eval.contest.judged_guesses import Attempt, chance_reciprocal_rank, first_match, first_right_ranks
from casmi_eval.ranking.table import reciprocal

PYRIDONE, HYDROXYPYRIDINE = "O=c1cccc[nH]1", "Oc1ccccn1"


@pytest.mark.parametrize(("identity", "respelt_rank"), [("contest", 2), ("inchikey14", 3)])
def test_many_lists_are_judged_as_each_alone_is(identity, respelt_rank):
    attempts = [
        Attempt(("CC(=O)CC",), ["CCCC=O", "CC(O)=CC", "CCC(C)=O"]),
        Attempt((PYRIDONE,), ["not a structure", "C" * 6000, HYDROXYPYRIDINE, PYRIDONE]),
        Attempt((PYRIDONE,), ["Oc1cccnc1"]),
        Attempt(("CCO", "COC"), ["CCN", "COC", "CCO"]),
        Attempt(("CCO",), []),
    ]
    alone = [first_match(guesses, answers, identity) for answers, guesses in attempts]
    assert first_right_ranks(attempts, identity) == alone == [respelt_rank, 3, None, 2, None]


def test_lists_enough_for_the_kernel_and_for_workers_are_judged_as_each_alone_is():
    attempts = []
    for chain in ("C" * length + "O" + "C" * other for length in range(1, 16) for other in range(1, 16)):
        guesses = [f"{chain}C(O)C=C", "[", f"{chain}C(=O)CC.[Na+]", f"{chain}C(O)=CC", f"{chain}C(=O)CC"]
        attempts.append(Attempt((guesses[-1],), guesses[len(chain) % 5 :]))
    alone = [first_match(guesses, answers) for answers, guesses in attempts]
    assert set(alone) == {1, 2, 3, 4}
    assert first_right_ranks(attempts, "contest", threads=2) == alone


def test_score_and_evaluate_give_the_same_rows():
    guesses = pd.DataFrame({"molecule_id": list("abcd"), "smiles": ["OCC", "COC;CCO", "CCN;CCO", "CCN"]})
    solution = guesses.assign(smiles="CCO")
    scored, evaluated = casmi_eval.score(guesses, solution).molecules, casmi_eval.evaluate(guesses, solution).molecules
    assert scored["category"].tolist() == ["correct", "outranked_by_isomer", "outranked_by_other", "not_in_pool"]
    pd.testing.assert_frame_equal(scored, evaluated[list(scored)])


def test_reciprocal_ranks():
    assert reciprocal(pd.Series([1, 2, None, 4, 5, 0], dtype="Int64"), 4).tolist() == [1, 0.5, 0, 0.25, 0, 0]


@pytest.mark.parametrize(("size", "n_right", "k"), [(1, 1, 25), (5, 1, 25), (5, 2, 3), (4, 4, 2)])
def test_chance_is_the_mean_over_all_orders(size, n_right, k):
    firsts = np.array([min(order[:n_right]) for order in permutations(range(1, size + 1))])
    assert chance_reciprocal_rank(size, n_right, k) == pytest.approx(reciprocal(firsts, k).mean())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_faults_of_the_file_and_isomers_are_told_alike_everywhere():
    solution = pd.DataFrame({"molecule_id": list("abcde"), "smiles": ["CCO", "CCO", "CCO", "CCO,CCCN", "CC(=O)O"]})
    lists = ["junk;CCO", "C(C)(C)(C)(C)C", "COC;CCCN", "COC=O;CC(=O)[O-]"]
    guesses = pd.DataFrame({"molecule_id": list("abde"), "smiles": lists})
    expected = ["unparseable_first_guess"] * 2 + ["left_out"] + ["outranked_by_isomer"] * 2
    assert casmi_eval.score(guesses, solution).molecules["category"].tolist() == expected
    assert casmi_eval.evaluate(guesses, solution).molecules["category"].tolist() == expected
    assert casmi_eval.diff(guesses, guesses, solution=solution).molecules["new_category"].tolist() == expected
