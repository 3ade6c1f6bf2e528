"""Adducts, foreign spectra and the mix, with a model whose weights are given by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from casmi_eval.ranking.policy import Coverage, Logits, Policy, ProbabilityModel, Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.threshold import NEVER

# A library match speaks for class 1, and explained peaks against class 3 and a foreign spectrum.
MODEL = ProbabilityModel(
    outcomes=Logits(
        [-2.0, 0, 0, 4, 0, 4], {"library_similarity": [7, 0, 0, 0, 0, 0], "known_formula_score": [0, 0, 0, -6, 0, -9]}
    ),
    is_possible=[True, True, False, True, False, True],
    shares=[0.25, 0.58, 0.0, 0.15, 0.0, 0.02],
    choices=[{"score": 1.0}] * 3,
    recalls=[1.0] * 3,
    formula=Logits([], {}),
    coverage=Coverage([], [], np.inf),
    curves=None,
    holds_for_queries=True,
    adducts={"formulas": 1.0},
)
CANDIDATE = {"hypothesis": 0, "origin": "database", "class2_score": 0.0, "by_mass": True, "formula": "C2H6O"}
CANDIDATE |= {"smiles": "CCO", "adduct": "[M+H]+", "formula_score": 1.0, "library_similarity": 0.0}
HYPOTHESIS = {"hypothesis": 0, "adduct": "[M+H]+", "neutral_da": 46.0, "is_stated": True, "hint_odds": 1.0}
HYPOTHESIS |= {"n_peaks": 9, "formula_evidence": 5.0, "formula_lead": 0.9}
NO_FORMULAS = pd.DataFrame({"molecule": [], "hypothesis": [], "formula": [], "probability": []})


def ranked(candidates, hypotheses=None, mix=None, model=MODEL, **facts):
    scored = pd.DataFrame([CANDIDATE | own for own in candidates])
    hypotheses = hypotheses or [{"molecule": number} for number in scored["molecule"].unique()]
    table = pd.DataFrame([HYPOTHESIS | own for own in hypotheses])
    usual = QueryFacts(pd.Series(True, table["molecule"].unique()), table, NO_FORMULAS)
    return Ranked(scored, replace(usual, **facts), Tuning(Policy(NEVER, 100, 15), {}, model), mix)


def claims(*arguments, **options):
    return ranked(*arguments, **options)._claims


def rivals(molecule, sodium_evidence, sodium_odds=1.0):
    """A molecule without an adduct, with one candidate as protonated and one as sodiated."""
    sodiated = {"molecule": molecule, "hypothesis": 1, "adduct": "[M+Na]+"}
    candidates = [{"molecule": molecule}, sodiated | {"smiles": "CC", "formula": "C2H6"}]
    sodiated |= {"is_stated": False, "formula_evidence": sodium_evidence, "hint_odds": sodium_odds}
    return candidates, [{"molecule": molecule, "is_stated": False}, sodiated]


def test_equal_evidence_leaves_the_adducts_their_usual_odds_and_a_group_or_the_peaks_can_turn_them():
    def first(*evidence):
        table = ranked(*rivals(0, *evidence), mix=(25, 60, 15)).table
        return table.loc[table["rank"] == 1, "adduct"].item()

    assert claims(*rivals(0, 5.0), mix=(25, 60, 15))["adduct_confidence"][0] == pytest.approx(0.72 / 0.84)
    assert (first(5.0), first(8.0), first(5.0, 50.0)) == ("[M+H]+", "[M+Na]+", "[M+Na]+")


def test_a_batch_that_is_mostly_sodiated_decides_an_open_case_unless_the_mix_is_given():
    parts = [rivals(0, 5.0), *(rivals(number, 12.0) for number in range(1, 40))]
    batch = [[row for part in parts for row in part[side]] for side in (0, 1)]
    assert claims(*batch)["likeliest_formula_adduct"][0] == "[M+Na]+"
    alone, pinned = (claims(*own, mix=(25, 60, 15)).loc[0] for own in (rivals(0, 5.0), batch))
    assert pinned.drop("q_value").tolist() == alone.drop("q_value").tolist()


def test_one_stray_spectrum_among_many_good_ones_is_still_doubted():
    good = [{"molecule": number} for number in range(1, 500)]
    stray = claims([{"molecule": 0, "formula_score": 0.0}, *good]).loc[0]
    assert stray["p_no_candidate"] > 0.4 and stray["confidence"] < 0.5
    assert stray[["p_class1", "p_class2", "p_class3"]].sum() == pytest.approx(1)


def test_a_record_without_fragments_has_no_q_value_and_is_never_confident():
    found = claims([{"molecule": 0}, {"molecule": 1}], has_peaks=pd.Series([False, True]), mix=(25, 75, 0))
    assert found["confidence"][0] <= 0.5 and np.isnan(found["q_value"][0])
    assert found["q_value"][1] == pytest.approx(1 - found["confidence"][1])


def test_background_does_not_make_a_good_library_match_doubtful():
    match = {"molecule": 0, "library_similarity": 0.83}
    batch = [match, *({"molecule": number, "formula_score": 0.0} for number in range(1, 2000))]
    assert claims(batch)["confidence"][0] == pytest.approx(claims([match])["confidence"][0], abs=0.02)
    assert ranked(batch).batch_policy.shares.outcomes[0] < 0.01


def test_copies_that_weigh_one_together_move_the_others_as_one_molecule_does():
    others = [{"molecule": number, "formula_score": 0.7} for number in range(20)]
    copies = [{"molecule": number, "formula_score": 0.0} for number in range(20, 220)]
    with_one = claims([*others, copies[0]])["confidence"][0]
    weighted = claims(others + copies, weigh=lambda: pd.Series([1.0] * 20 + [1 / 200] * 200))["confidence"][0]
    assert weighted == pytest.approx(with_one, abs=1e-3)
    assert claims(others + copies)["confidence"][0] < with_one - 0.2


def test_the_likeliest_formula_is_a_candidates_or_else_one_that_was_found_without_any():
    found = pd.DataFrame({"molecule": [0, 1], "hypothesis": 0, "formula": "CH2O2", "probability": 0.9})
    both = claims([{"molecule": 0}, {"molecule": 1, "formula_score": 0.3}], formulas=found, mix=(25, 60, 15))
    assert both["likeliest_formula"].tolist() == ["C2H6O", "CH2O2"]
    assert both["likeliest_formula_confidence"][0] == pytest.approx(both["confidence"][0])
    of_no_candidate = 1 - both["confidence"][1] - both["p_no_candidate"][1]
    assert both["likeliest_formula_confidence"][1] == pytest.approx(0.9 * of_no_candidate)
    assert both["formula_confidence"][1] == pytest.approx(both["confidence"][1])
