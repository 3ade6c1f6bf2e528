import numpy as np
import pandas as pd
import pytest

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.evidence.columns import Comparability
from casmi_eval.ranking.confidence.isomers import COMPARED_RANKS, POOLED_PART, shared_probabilities

SN1, SN2 = "CCCCCCCCCCCCCCCC(=O)OCC(O)COP(=O)(O)OCCN", "CCCCCCCCCCCCCCCC(=O)OC(CO)COP(=O)(O)OCCN"
CHOLINE_LIPID = "CCCCCCCCCCCCC(=O)OCC(O)COP(=O)([O-])OCC[N+](C)(C)C"
ORTHO, META, PARA = "Cc1ccccc1C(=O)O", "Cc1cccc(C(=O)O)c1", "Cc1ccc(C(=O)O)cc1"
ESTER = "COC(=O)c1ccccc1"
PRECISE, NONE = Comparability.SAME_ADDUCT_AND_PRECISE, Comparability.NO_REFERENCE


def pool(probabilities, molecule=0, **evidence):
    columns = {"smiles": list(map(parent_smiles, probabilities)), "probability": list(probabilities.values())}
    return pd.DataFrame({"molecule": molecule, "rank": range(1, len(probabilities) + 1), **columns, **evidence})


def shared(table):
    found = shared_probabilities(table)
    return pytest.approx(found["probability"].tolist(), nan_ok=True), found["n_inseparable"].tolist()


@pytest.mark.parametrize("twins_reference", [NONE, PRECISE])
def test_sn_isomers_share_evenly_whatever_the_library_holds(twins_reference):
    table = pool(
        {SN1: 0.96, SN2: 0.02, CHOLINE_LIPID: 0.01},
        library_similarity=[0.9, 0, 0],
        library_comparability=[PRECISE, twins_reference, NONE],
        fragment_two_cuts=[0.9, 0.8, 0.9],
    )
    assert shared(table) == ([0.49, 0.49, 0.01], [1, 1, 0])


def test_other_isomers_pool_a_part_although_one_alone_has_a_reference():
    before = np.array([0.81, 0.06, 0.03])
    table = pool(
        {ORTHO: 0.81, META: 0.06, PARA: 0.03, ESTER: 0.02},
        library_similarity=[0.9, 0, 0, 0],
        library_comparability=[PRECISE, NONE, NONE, NONE],
    )
    assert shared(table) == ([*((1 - POOLED_PART) * before + POOLED_PART * 0.3), 0.02], [2, 2, 2, 0])


@pytest.mark.parametrize(
    "evidence",
    [{"fragment_two_cuts": [0.9, 0.7]}, {"library_similarity": [0.9, 0.3], "library_comparability": PRECISE}],
)
def test_isomers_that_the_peaks_or_the_library_separate_share_nothing(evidence):
    assert shared(pool({ORTHO: 0.9, META: 0.05}, **evidence)) == ([0.9, 0.05], [0, 0])


def test_an_isomer_without_a_reference_is_told_from_neither_of_two_that_the_library_separates():
    table = pool(
        {ORTHO: 0.8, META: 0.1, PARA: 0.01},
        library_similarity=[0.9, 0.3, 0],
        library_comparability=[PRECISE, PRECISE, NONE],
    )
    found = shared_probabilities(table)
    assert found["n_inseparable"].tolist() == [1, 1, 2]
    assert found["probability"].sum() == pytest.approx(0.91)
    assert found["probability"][2] > 0.01


def test_a_proposal_is_counted_but_gets_no_share():
    assert shared(pool({SN1: 0.9, SN2: 0.01}, origin=["database", "generated"])) == ([0.9, 0.01], [1, 1])


def test_probabilities_never_rise_where_another_candidate_lies_between_two_isomers():
    assert shared(pool({SN1: 0.9, CHOLINE_LIPID: 0.05, SN2: 0.0})) == ([0.45, 0.25, 0.25], [1, 0, 1])


def test_rows_that_are_cut_or_far_down_take_no_part():
    table = pool({ORTHO: 0.9, META: 0.01, PARA: 0.0}).assign(rank=[1, COMPARED_RANKS + 1, 0])
    found = shared_probabilities(table)
    assert found["probability"].tolist() == [0.9, 0.01, 0.0]
    assert found["n_inseparable"].isna().tolist() == [False, True, True]


def test_a_molecule_depends_neither_on_the_others_nor_on_the_order_of_rows():
    pools = [pool({SN1: 0.9}, 7), pool({SN2: 0.7, SN1: 0.1}, 3), pool({ORTHO: 0.6, ESTER: 0.2, PARA: 0.1}, 5)]
    each_alone = pd.concat(map(shared_probabilities, pools), ignore_index=True)
    shuffled = pd.concat(pools, ignore_index=True).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(shared_probabilities(shuffled).sort_index(), each_alone)


def test_structures_without_a_key_are_no_isomers_of_each_other():
    assert shared(pool({"C[Se]CCC(N)C(=O)O": 0.9, "C[Si](C)(C)O": 0.05})) == ([0.9, 0.05], [0, 0])


def test_a_table_without_probabilities_or_rows_is_still_counted():
    assert shared(pool({SN1: np.nan, SN2: np.nan})) == ([np.nan, np.nan], [1, 1])
    assert shared_probabilities(pool({SN1: 1.0}).head(0)).empty


def test_a_weak_peak_that_only_one_explains_separates_nothing():
    _, counts = shared(pool({ORTHO: 0.9, META: 0.05}, fragment_two_cuts=[0.89, 0.887]))
    assert counts == [1, 1]
