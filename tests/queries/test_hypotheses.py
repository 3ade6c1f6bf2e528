import numpy as np
import pytest
from spectra_tables import cleaned

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.library.conditions import Conditions
from casmi_eval.queries.hypotheses import hypotheses_of
from casmi_eval.queries.query_spectra import Hints, QuerySpectra
from casmi_eval.settings import Pool

MASS_DA = 300.1


def query_of(*ions, stated=None, hints=None):
    adducts = [parse_adduct(name) for name in ions]
    rows = [
        {"peaks": {100.0: 1.0}, "precursor_mz": adduct.precursor_mz(MASS_DA), "polarity": np.sign(adduct.charge)}
        for adduct in adducts
    ]
    conditions = Conditions(np.array(stated or [""] * len(ions), object), np.zeros(len(ions)), np.zeros(len(ions)))
    return QuerySpectra(0, cleaned(*rows), conditions, hints or [Hints({})] * len(ions))


def test_a_spectrum_without_an_adduct_may_be_any_of_its_polarity_and_the_commonest_comes_first():
    found = hypotheses_of(query_of("[M+Na]+"), Pool())
    assert [each.adduct for each in found] == ["[M+H]+", "[M+Na]+", "[M+NH4]+", "[M-H2O+H]+", "[M+K]+"]
    assert found[1].neutral_da == pytest.approx(MASS_DA)


def test_two_ions_that_agree_on_one_mass_leave_no_other():
    (only,) = hypotheses_of(query_of("[M+H]+", "[M+Na]+"), Pool())
    assert only.adducts.tolist() == ["[M+H]+", "[M+Na]+"]


def test_the_stated_adduct_comes_first_and_labels_the_spectra_that_agree():
    first, *others = hypotheses_of(query_of("[M+Na]+", "[M-H]-", stated=["[M+Na]+", ""]), Pool())
    assert first.is_stated
    assert first.adducts.tolist() == ["[M+Na]+", "[M-H]-"]
    assert not any(other.is_stated or other.neutral_da == pytest.approx(MASS_DA) for other in others)


def test_a_borrowed_spectrum_counts_only_under_its_groups_mass():
    hints = [Hints({"[2M+Na]+": 200.0}), Hints({"[M+H]+": 1.0}, is_borrowed=True)]
    query = query_of("[2M+Na]+", "[M+H]+", hints=hints)
    first, second, *_ = hypotheses_of(query, Pool())
    assert first.applied_to(query).conditions.adduct.tolist() == ["[2M+Na]+", "[M+H]+"]
    assert second.applied_to(query).conditions.adduct.tolist() == ["[M+H]+"]
