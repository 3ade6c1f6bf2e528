import numpy as np
import pytest
from spectra_tables import cleaned, table_of

from casmi_eval.library.conditions import instrument_family
from casmi_eval.library.peaks import clean_spectra, source_offsets_da
from casmi_eval.settings import Peaks


def test_drops_the_precursor_what_lies_above_it_and_weak_peaks():
    spectra = cleaned({"precursor_mz": 300.0, "peaks": {310: 9, 300: 1000, 299: 50, 200: 30, 100: 10, 80: 0.1, 70: 0}})
    assert spectra.mz.tolist() == [100, 200]
    assert spectra.intensity == pytest.approx([0.25, 0.75])


def test_a_doubly_charged_ion_keeps_fragments_above_its_precursor():
    spectra = cleaned({"precursor_mz": 300.0, "adduct": "[M+2H]2+", "peaks": {300: 5, 450: 1, 700: 1}})
    assert spectra.mz.tolist() == [450]


def test_the_strongest_peak_absorbs_its_neighbours_and_only_the_strongest_stay():
    spectra = cleaned({"peaks": {100.02: 1, 100.0: 5, 99.99: 2, 150: 2, 160: 1}}, max_peaks=2)
    assert spectra.mz.tolist() == [100, 150]
    assert spectra.intensity == pytest.approx([0.8, 0.2])


def test_an_emptied_spectrum_keeps_its_place():
    spectra = cleaned({"peaks": {500: 1}}, {"peaks": {}}, {"peaks": {60: 1e300, 70: 1e300}})
    assert spectra.offsets.tolist() == [0, 0, 0, 2]
    assert spectra.weight == pytest.approx([0.5, 0.5])


def test_an_offset_moves_one_source_in_one_polarity():
    rows = [{"source": source, "polarity": sign, "peaks": {100: 1}} for source in "abc" for sign in (1, -1)]
    offsets = source_offsets_da(table_of(*rows), {"a": {"positive": -0.5}, "b": 0.25})
    assert np.array_equal(clean_spectra(table_of(*rows), Peaks(), offsets).mz, [99.5, 100, 100.25, 100.25, 100, 100])


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("Bruker timsTOF", "QTOF"),
        ("LC-ESI-ITFT", "Orbitrap"),
        ("Q Exactive Plus", "Orbitrap"),
        ("LC-ESI-QQ", "unit resolution"),
        ("LC-ESI-IT", "unit resolution"),
        ("FAB-EBEB", "other"),
        (None, "unstated"),
    ],
)
def test_instrument_families(name, family):
    assert instrument_family(name) == family
