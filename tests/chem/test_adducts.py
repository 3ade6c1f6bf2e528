import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from casmi_eval.chem.adducts import _ELEMENT_DA, _ISOTOPE_DA, ELECTRON_DA, PROTON_DA, AdductError, parse_adduct

SUCROSE_DA = 342.116212
SPELLINGS = {
    "[M+H]+": [
        "M+H",
        "[M+H]",
        "[M + H]+",
        "[M+H]1+",
        "[M+H]+1",
        "(M+H)+",
        "MH+",
        "M+H+",
        "[M+H+]",
        "[m+h]+",
        "[1M+H1]+",
    ],
    "[M-H]-": ["M-H", "[M-H]1-", "[M\u2212H]\u207b", "[M\u2013H]\u2013"],
    "[M+NH4]+": ["[M+H4N]+", "M+NH4", "[M+NH3+H]+", "[(M+NH3)+H]+", "[M+NH4+]+", "[M + H3N + H]+"],
    "[M+Na]+": ["M+Na", "[M+NA]+", "[M+Na]+*"],
    "[M+K]+": ["M+K"],
    "[M+Cl]-": ["M+Cl", "[M+Cl-]-", "[M+HCl-H]-"],
    "[M-H2O+H]+": [
        "[M+H-H2O]+",
        "M-H2O+H",
        "M+H-H20",
        "[M-OH]+",
        "[M+H]+[-H2O]",
        "[M+H]+-H2O",
        "[M-H2O+H]+,[M-2H2O+H]+",
    ],
    "[M-2H2O+H]+": ["[M+H-2H2O]+", "[M-H4O2+H]+", "[M+H-2(H2O)]+", "[M+H-H2O-H2O]+"],
    "[M-H2O-H]-": ["[M-H-H2O]-", "M-H2O-H"],
    "[M+CH2O2-H]-": [
        "[M+FA-H]-",
        "[M+HCOO]-",
        "[M-H+FA]-",
        "[M+FA]-",
        "M+FA",
        "M+HCOO",
        "[M+HCOOH-H]-",
        "[M+CHO2]-",
        "[M+HCOO-]-",
    ],
    "[M+C2H4O2-H]-": [
        "[M+OAc]-",
        "[M+CH3COO]-",
        "[M+Hac-H]-",
        "[M+Ac]-",
        "[M+Ac-H]-",
        "M+CH3COOH-H",
        "[(M+CH3COOH)-H]-",
        "[M+CH3COO]-/[M-CH3]-",
    ],
    "[M+C2H3N+H]+": ["[M+ACN+H]+", "M+CH3CN+H"],
    "[M-NH3+H]+": ["[M+H-NH3]+"],
    "[M-H2O+NH4]+": ["[M+NH4-H2O]+"],
    "[M-CH3]-": ["M-CH3"],
    "[M-CH3-H]-": ["M-H-CH3", "M-CH3-H"],
    "[M-CH3+H]+": ["M+H-CH3", "[M-CH2]+"],
    "[M-NO2-H]-": ["M-H-NO2"],
    "[M-C6H10O5-H]-": ["[M-H-C6H10O5}-"],
    "[M]+": ["M+", "[M]+*", "[M]+.", "[M]+\u2022", "[Cat]+", "M-e"],
    "[M]2+": ["[M]++"],
    "[M+2H]2+": ["M+2H", "[M+2H]++", "[M+2H]+2", "[M+H+H]2+"],
    "[M-2H]2-": ["M-2H", "[M-2H]--"],
    "[M-2H]-": [],
    "[M+Na-2H]-": ["[M-2H+Na]-", "M+Na-2H"],
    "[M+2Na-H]+": ["M-H+2Na"],
    "[2M+Na]+": ["2M+Na"],
    "[M+Li]+": ["[M+Li]+*"],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_adduct_has_one_spelling(name):
    assert parse_adduct(name).name == name
    assert {text: parse_adduct(text) for text in SPELLINGS[name]} == dict.fromkeys(SPELLINGS[name], parse_adduct(name))


@pytest.mark.parametrize(
    ("text", "precursor_mz"),
    [
        ("[M+H]+", 343.123488),
        ("[M+Na]+", 365.105433),
        ("[M+OAc]-", 401.130065),
        ("[M+Cl]-", 377.085613),
        ("[2M-H]-", 683.225148),
        ("[M+2H]2+", 172.065382),
        ("[M]+", 342.115663),
    ],
)
def test_masses_count_the_electrons(text, precursor_mz):
    adduct = parse_adduct(text)
    assert adduct.precursor_mz(SUCROSE_DA) == pytest.approx(precursor_mz, abs=2e-6)
    assert adduct.neutral_mass_da(precursor_mz) == pytest.approx(SUCROSE_DA, abs=4e-6)


def test_element_masses_are_rdkits():
    table = Chem.GetPeriodicTable()
    for element in _ELEMENT_DA.keys() - {"D"}:
        assert _ELEMENT_DA[element] == pytest.approx(table.GetMostCommonIsotopeMass(element), abs=1e-5), element
    assert pytest.approx(1.007825, abs=1e-6) == PROTON_DA + ELECTRON_DA


def test_polarity_gives_only_a_sign_that_is_missing():
    assert parse_adduct("M-H2O", 1).name == "[M-H2O]+"
    assert parse_adduct("M-CH3", 1) == parse_adduct("[M-CH3]+")
    assert parse_adduct("M", -1).name == "[M]-"
    assert parse_adduct("M-H", 1).name == "[M-H]-"


@pytest.mark.parametrize(
    "text", ["", "M", "caffeine", "[M+Xx]+", "[M+?]+", "[M+H]0+", "[0M+H]+", "[M+H-2i]+", "M+" * 99]
)
def test_other_text_is_refused(text):
    with pytest.raises(AdductError):
        parse_adduct(text)


@pytest.mark.parametrize(
    ("text", "name", "shift_da"),
    [("M+H+i", "[M+H+i]+", 1.00335), ("[M+i+H+i]+", "[M+H+2i]+", 2.00671), ("[M+H+i81Br]+", "[M+H+i81Br]+", 1.99795)],
)
def test_an_isotope_peak_has_its_ions_atoms_and_more_mass(text, name, shift_da):
    peak, plain = parse_adduct(text), parse_adduct("[M+H]+")
    assert (peak.name, peak.atoms) == (name, plain.atoms)
    assert peak.precursor_mz(200) - plain.precursor_mz(200) == pytest.approx(shift_da, abs=1e-5)


TERMS = st.tuples(
    st.sampled_from("+-"),
    st.sampled_from(["", "2", "3"]),
    st.sampled_from(["H", "Na", "K", "NH4", "Cl", "H2O", "NH3", "CO2", "CH3", "HCOO", "ACN", "Ca", "O", "SO3", "HF"]),
).map("".join)


@given(st.lists(TERMS, max_size=4), st.sampled_from(["+", "-", "2+", "3-"]))
def test_a_name_reads_back_as_the_same_ion_in_any_order_of_terms(terms, charge):
    adduct = parse_adduct(f"[M{''.join(terms)}]{charge}")
    assert parse_adduct(adduct.name) == adduct == parse_adduct(f"[M{''.join(reversed(terms))}]{charge}")


@given(st.text("M[]()+-0123HNaO e", max_size=12))
def test_any_text_gives_an_adduct_or_an_adduct_error(text):
    try:
        adduct = parse_adduct(text)
    except AdductError as error:
        assert repr(text) in str(error)
    else:
        assert parse_adduct(adduct.name) == adduct


@pytest.mark.parametrize(
    ("text", "name", "shift_da"),
    [
        *((text, "[M+37Cl]-", 36.96645) for text in ("M+37Cl", "[M+(37Cl)]-", "[M+[37Cl]]-", "[M+Cl37]-")),
        *((text, "[M+37Cl]-", 36.96645) for text in ("[M+[37]Cl]-", "[M+Cl(37)]-", "[M+\u00b3\u2077Cl]-")),
        ("[M+35Cl]-", "[M+Cl]-", 34.9694),
        ("[M+81Br]-", "[M+81Br]-", 80.91684),
        ("[M+41K-2H]-", "[M+41K-2H]-", 38.94672),
        ("[M+23Na]+", "[M+Na]+", 22.98922),
        ("[M+7Li]+", "[M+Li]+", 7.01546),
        ("[M+6Li-5H]+", "[M+6Li-5H]+", 37.05635),
        ("[M+109Ag]+", "[M+109Ag]+", 108.9042),
        ("[M+H]+ (1.0073)", "[M+H]+", 1.00728),
        ("[M-H]- (-1.0073)", "[M-H]-", -1.00728),
    ],
)
def test_a_mass_number_or_a_mass_is_no_count(text, name, shift_da):
    adduct = parse_adduct(text)
    assert (adduct.name, adduct.precursor_mz(0)) == (name, pytest.approx(shift_da, abs=1e-4))
    assert parse_adduct(name) == adduct


@pytest.mark.parametrize("text", ["[M+15NH4]+", "[M+13C+H]+", "[M+H+C13]+", "[M+36Cl]-", "[M+37Cl+Cl]2-"])
def test_an_isotope_that_is_not_read_is_refused(text):
    with pytest.raises(AdductError, match="isotope"):
        parse_adduct(text)


@pytest.mark.parametrize("isotope", _ISOTOPE_DA)
def test_the_masses_of_isotopes_are_rdkits(isotope):
    number = isotope.rstrip(string.ascii_letters)
    expected_da = Chem.GetPeriodicTable().GetMassForIsotope(isotope.removeprefix(number), int(number))
    assert _ISOTOPE_DA[isotope] == pytest.approx(expected_da, abs=1e-5)
