import numpy as np
import pandas as pd
import pytest
from made_up_formulas import listing_of, made_up, queries_of, ranked, spectrum_of

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.fragments.formulas.elements import parse
from casmi_eval.fragments.formulas.isotopes import expected_ratios
from casmi_eval.fragments.formulas.mass_error import MassError
from casmi_eval.fragments.formulas.model import FormulaModel
from casmi_eval.fragments.formulas.ranking import rank_listed
from casmi_eval.fragments.formulas.training import MIN_MOLECULES, fit_formulas

DICLOFENAC = "C14H11Cl2NO2"


def best_of(table):
    return table.loc[table.groupby("molecule")["score"].idxmax()]


def probability_of(formula, spectrum):
    table = ranked(queries_of(spectrum)).table
    return table.loc[table["formula"] == formula, "probability"].sum()


def test_fragments_find_a_halogenated_formula_without_training():
    spectrum = spectrum_of(DICLOFENAC, "C14H9Cl2NO C13H9Cl2N C13H8ClN C13H9ClN C13H9N", error_ppm=2)
    table = ranked(queries_of(spectrum)).table
    assert table["formula"].iat[0] == DICLOFENAC
    assert table["mass_error_ppm"].iat[0] == pytest.approx(2, abs=0.01)
    assert 0.5 < table["probability"].iat[0] < table["probability"].sum() < 1


def test_the_isotope_pattern_helps_and_a_spoilt_one_rules_nothing_out():
    ratios = expected_ratios(parse([DICLOFENAC])[0], parse_adduct("[M+H]+"), 3)[0] * 1.1
    without, fitting, spoilt = (
        probability_of(DICLOFENAC, spectrum_of(DICLOFENAC, "", isotope_ratios=own))
        for own in (None, ratios.tolist(), [5.0, 0.0, float("nan")])
    )
    assert fitting > 2 * without
    assert spoilt > without / 10


def test_a_permanent_ion_is_spelt_with_its_charge():
    table = ranked(queries_of(spectrum_of("C20H18NO4", "C19H14NO4 C19H13NO4 C18H13NO3", "[M]+"))).table
    assert table["formula"].iat[0] == "C20H18NO4+"


def test_a_batch_shows_its_mass_error_and_one_molecule_little(tmp_path):
    formulas, spectra = zip(*made_up(60, 0, error_ppm=8), strict=True)
    table, error = ranked(queries_of(*spectra))
    assert error.positive.centre_ppm == pytest.approx(8, abs=0.6)
    assert error.negative == pytest.approx(MassError.usual(15).negative)
    assert error.log_likelihood(8, 1) > 1 > -1 > error.log_likelihood(0, 1)
    assert (best_of(table)["formula"] == list(formulas)).mean() > 0.95
    assert abs(ranked(queries_of(spectra[0])).mass_error.positive.centre_ppm) < 2
    error.save(tmp_path)
    assert MassError.load(tmp_path) == error


def test_copies_of_a_molecule_count_once_and_order_is_nothing():
    spectra = [spectrum for _, spectrum in made_up(20, 0)]
    stray = next(made_up(1, 1, error_ppm=9))[1]
    once, many = (ranked(queries_of(*spectra, *[stray] * count)) for count in (1, 100))
    assert many.mass_error.positive == pytest.approx(once.mass_error.positive, abs=1e-3)
    backwards = ranked(queries_of(stray, *spectra[::-1])).table.sort_values("molecule", ascending=False, kind="stable")
    assert backwards["score"].tolist() == once.table["score"].tolist()


@pytest.mark.parametrize("precursor_mz", [5.0, 0.5, 9000.0])
def test_a_batch_without_any_formula_gives_an_empty_table(precursor_mz):
    assert ranked(queries_of({"peaks": {}, "precursor_mz": precursor_mz})).table.empty


def test_no_panel_molecule_is_scored_by_weights_that_saw_it(tmp_path):
    count = MIN_MOLECULES + 60
    formulas, spectra = zip(*made_up(count, 2), strict=True)
    folds = np.arange(count) % 5
    panel = queries_of(*spectra, purpose=["train"] * count, fold=folds.tolist())
    listed, known = listing_of(panel), parse(formula for formula, _ in made_up(400, 3))[0]
    model = fit_formulas(listed, panel, pd.Series(formulas), known, 15, 0)
    model.save(tmp_path)
    table = rank_listed(listed, panel, FormulaModel.load(tmp_path), 15).table
    assert model.is_trained
    assert (best_of(table)["formula"] == list(formulas)).mean() > 0.95

    runners_up = table.groupby("molecule")["formula"].last()
    misled = fit_formulas(listed, panel, pd.Series(formulas).mask(folds == 0, runners_up), known, 15, 0)
    assert [own.weights == other.weights for own, other in zip(model.folds, misled.folds, strict=True)] == [
        fold == 0 for fold in range(5)
    ]
    is_of_first = folds[listed["molecule"]] == 0
    alone = model._replace(folds=model.folds[:1])
    first, second = (rank_listed(listed[is_of_first], panel, own, 15).table for own in (model, alone))
    pd.testing.assert_frame_equal(first, second)


def test_the_fragments_isotope_peaks_show_bromine():
    def odds_of_bromine(spectrum):
        table = ranked(queries_of(spectrum)).table
        totals = table.groupby(table["formula"].str.contains("Br"))["probability"].sum()
        return totals[True] / totals[False]

    plain = spectrum_of("C22H23BrN6O4", "C20H19BrN6O3")
    paired = plain | {"peaks": plain["peaks"] | {mz + 1.99795: 0.97 * height for mz, height in plain["peaks"].items()}}
    assert odds_of_bromine(paired) > 10 * odds_of_bromine(plain)


def test_analogs_in_the_batch_make_a_formula_likelier_but_its_own_repeats_do_not():
    def probability(others):
        table = ranked(queries_of(bare, *others)).table
        return table.loc[(table["molecule"] == 0) & (table["formula"] == "C15H13Cl2NO2"), "probability"].sum()

    bare = spectrum_of("C15H13Cl2NO2", "")
    analogs = [
        spectrum_of(f"C{c}H{2 * c - 17}Cl2NO2", f"C{c}H{2 * c - 19}Cl2NO C{c - 1}H{2 * c - 19}Cl2N C13H8ClN C6H3Cl2N")
        for c in (14, 16, 17, 18)
    ]
    assert probability(analogs) > 3 * probability([])
    assert probability([bare] * 30) == pytest.approx(probability([]), abs=1e-4)


@pytest.mark.parametrize(
    ("adduct", "parts"), [("[M+NH4]+", "C17H26O6 C17H24O5 C17H22O4"), ("[M+CH2O2-H]-", "C17H26O6 CH2O2 C17H24O5")]
)
def test_a_hidden_adduct_outscores_its_plain_twin(adduct, parts):
    table = ranked(queries_of(spectrum_of("C17H26O6", parts, adduct) | {"adduct": None})).table
    assert best_of(table)[["adduct", "formula"]].to_numpy().tolist() == [[adduct, "C17H26O6"]]


def test_a_molecule_can_be_ranked_as_if_it_were_alone():
    queries = queries_of(*(spectrum for _, spectrum in made_up(10, 0, error_ppm=5)))
    alone, together = (
        rank_listed(listing_of(own), own, FormulaModel.untrained(), 15, follows_the_batch=False).table
        for own in (queries.among([0]), queries)
    )
    pd.testing.assert_frame_equal(alone, together[together["molecule"] == 0])
