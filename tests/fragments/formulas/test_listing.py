from itertools import product

import numpy as np
import pandas as pd
import pytest
from made_up_formulas import listing_of, made_up, mass_of, queries_of, spectrum_of

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.chem.describe import describe_batch
from casmi_eval.fragments.formulas import listing
from casmi_eval.fragments.formulas.elements import SYMBOLS, masses_da, neutral_spellings, parse, spell
from casmi_eval.fragments.formulas.enumeration import MAX_FORMULAS, formulas_of_mass
from casmi_eval.fragments.formulas.isotopes import expected_ratios
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.settings import Peaks, Pool

CAFFEINE = ("C8H10N4O2", "C6H7N3O C5H7N3 C4H6N2 C3H4N2")


def row_of(listed, formula):
    (row,) = np.flatnonzero((listed[list(SYMBOLS)].to_numpy() == parse([formula])[0]).all(axis=1))
    return listed.iloc[row]


def test_formulas_are_spelt_and_weighed_as_a_pools_are():
    facts, _ = describe_batch(["FC(Cl)(Br)C(I)NS(=O)(=O)CP", "C", "ClC(Cl)(Cl)Cl", "C[N+](C)(C)CCO"])
    counts, charges = parse(facts.formula)
    assert spell(counts, charges) == list(facts.formula)
    assert masses_da(counts) == pytest.approx(facts.mass_da, abs=6e-4)
    assert neutral_spellings(["C5H14NO+", "CH4", "C4H12NSi+"]) == ["C5H13NO", "CH4", "C4H12NSi+"]


@pytest.mark.parametrize(
    "formula", ["C8HF17O3S", "C15H11I4NO4", "C10H16N5O13P3", "C62H111N11O12", "C12H4Br6O", "CH4N2O"]
)
def test_unusual_formulas_are_enumerated(formula):
    counts = formulas_of_mass(mass_of(formula), 15, allows_ions=False).counts
    assert formula in spell(counts, np.ones(len(counts)))
    assert np.abs(masses_da(counts) / mass_of(formula) - 1).max() <= 15.01e-6


def test_the_enumeration_misses_no_plain_formula_that_brute_force_finds():
    grid = np.array(list(product(range(10, 25), range(50), range(6), range(9))))
    counts, twice = np.pad(grid, ((0, 0), (0, 6))), 2 + grid @ [2, -1, 1, 0]
    fits = (np.abs(masses_da(counts) - 300.12) <= 300.12 * 15e-6) & (twice >= 0) & (twice % 2 == 0)
    found = formulas_of_mass(300.12, 15, allows_ions=False).counts
    assert fits.sum() > 1
    assert set(map(tuple, counts[fits])) <= set(map(tuple, found))


@pytest.mark.parametrize(("mass_da", "tolerance_ppm"), [(1900.9, 15), (900.4, 5000), (1e6, 15), (3.0, 15)])
def test_the_work_is_bounded(mass_da, tolerance_ppm):
    assert len(formulas_of_mass(mass_da, tolerance_ppm, allows_ions=True).counts) <= MAX_FORMULAS


def test_a_peak_that_is_no_part_is_not_explained():
    spectrum = spectrum_of(*CAFFEINE)
    spectrum["peaks"][120.5] = 1.0
    assert row_of(listing_of(queries_of(spectrum)), CAFFEINE[0])["explained_number"] == pytest.approx(0.8)


def test_a_fragment_may_keep_the_metal():
    spectrum = spectrum_of("C12H22O11", "", "[M+Na]+")
    spectrum["peaks"] = {parse_adduct("[M+Na]+").precursor_mz(mass_of("C6H12O6")): 1.0}
    row = row_of(listing_of(queries_of(spectrum)), "C12H22O11")
    assert (row["with_metal"], row["common_loss"]) == (1, 1)


@pytest.mark.parametrize("adduct", ["[M+NH4]+", "[M+CH2O2-H]-", "[M+Cl]-", "[2M+H]+", "[2M-H]-"])
def test_the_bare_molecule_betrays_a_carrier(adduct):
    assert row_of(listing_of(queries_of(spectrum_of("C15H22O5", "C15H22O5", adduct))), "C15H22O5")["bare_ion"] == 1


def test_other_hypotheses_are_listed_only_if_asked_for():
    stated, unstated = spectrum_of(*CAFFEINE), spectrum_of(*CAFFEINE) | {"adduct": None}
    assert listing_of(queries_of(stated))["hypothesis"].max() == 0
    assert listing_of(queries_of(stated), try_other_adducts="always")["hypothesis"].max() > 0
    assert listing_of(queries_of(unstated))["hypothesis"].max() > 0


def test_only_a_panels_computed_precursor_gets_a_simulated_error():
    spectra = [spectrum_of(*CAFFEINE), spectrum_of(*CAFFEINE), spectrum_of(*CAFFEINE, error_ppm=2)]
    listed = listing_of(queries_of(*spectra, purpose=["report", "queries", "report"]))
    assert (listed.groupby("molecule")["simulated_error_ppm"].first() != 0).tolist() == [True, False, False]


def test_isotope_ratios_are_those_of_the_ion():
    ratios = expected_ratios(parse(["C6H4Cl2"])[0], parse_adduct("[M+Cl]-"), 4)[0]
    assert ratios == pytest.approx([0.0654, 0.9617, 0.0628, 0.3089], abs=5e-4)


def test_threads_and_shards_change_nothing():
    queries = queries_of(*(spectrum for _, spectrum in made_up(12, 0)))
    shards = [listing_of(queries.among(numbers), threads=2) for numbers in (range(5), [], range(5, 12))]
    pd.testing.assert_frame_equal(pd.concat(shards, ignore_index=True), listing_of(queries))


def test_one_molecule_fails_alone(monkeypatch):
    def refusing(mass_da, *others, **options):
        if mass_da < 200:
            raise ValueError("too light")
        return formulas_of_mass(mass_da, *others, **options)

    monkeypatch.setattr(listing, "formulas_of_mass", refusing)
    queries = queries_of(spectrum_of(*CAFFEINE), spectrum_of("C15H22O5", "C15H20O4"))
    listed, failures = listing.list_formulas(queries, CleanedQueries(queries, Peaks()), Pool())
    assert (set(listed["molecule"]), [failure.molecule for failure in failures]) == ({1}, [0])


def test_absurd_peaks_and_many_spectra_do_no_harm():
    spectrum = spectrum_of(*CAFFEINE)
    spectrum["peaks"] |= {1.007276: 5.0, 1e-9: 1.0}
    one = queries_of(spectrum)
    many = type(one)(one.molecules, one.spectra.take([0] * 400))
    for queries in (one, many):
        assert row_of(listing_of(queries), CAFFEINE[0])["explained"] == pytest.approx(1)
