"""The matching of a panel to `tune_like`, on a library small enough to match by hand."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from casmi_eval.library.conditions import FAMILIES
from casmi_eval.panels.resemblance import Measurements, Target, _coordinates
from casmi_eval.panels.suffering import UNHARMED
from casmi_eval.support.draws import Draws

QTOF, ORBITRAP = FAMILIES.index("QTOF"), FAMILIES.index("Orbitrap")
PROTON, SODIUM, NEGATIVE = ("[M+H]+", 1), ("[M+Na]+", 1), ("[M-H]-", -1)
NO_DATABASE = SimpleNamespace(count=lambda low_da, high_da: np.zeros(len(low_da)))
MASS_DA = 300.0


def spectrum(structure, ion=PROTON, instrument=QTOF, n_peaks=10, error_ppm=0.0):
    adduct, polarity = ion
    labels = {"structure": structure, "source": "lab", "instrument": instrument, "adduct": adduct}
    return labels | {"polarity": polarity, "n_peaks": n_peaks, "precursor_error_ppm": error_ppm}


def measurements_of(spectra, chemistry):
    """The structures differ only in one axis of `chemistry`, on which 0.4 counts as 1."""
    structures = pd.DataFrame({"mass_da": [MASS_DA] * len(chemistry)})
    library = SimpleNamespace(
        spectra=pd.DataFrame(spectra),
        structures=structures,
        structure_hashes=np.arange(len(structures)),
        spectrum_hashes=np.arange(len(spectra)),
    )
    return Measurements(library, NO_DATABASE, SimpleNamespace(known=np.array(chemistry)[:, None]), tolerance_ppm=10)


def target_of(*spectra, chemistry=0.0):
    point = _coordinates(np.array([MASS_DA]), NO_DATABASE, np.array([10]), np.array([[chemistry]]))[:, 0]
    return Target(QTOF, point, 0.0, pd.DataFrame(spectra), np.array([chemistry]), 0.0, int(chemistry), UNHARMED)


def drawn(measurements, targets):
    """The structures, in the order in which they are drawn."""
    taken, structures = np.zeros(9, bool), []
    for unit, _ in measurements.draw(np.arange(len(measurements.table)), targets, taken, Draws(0)):
        structures.append(measurements.structure[unit])
        taken[structures[-1]] = True
    return structures


def test_coordinates_are_in_units_of_their_scales():
    """400.1 Da rounds to 400, for a defect of 0.1. The database has 6 structures of that mass."""
    database = SimpleNamespace(count=lambda low_da, high_da: np.array([6]))
    found = _coordinates(np.array([400.1]), database, np.array([19]), np.array([[0.2, -0.8]]))[:, 0]
    assert found == pytest.approx([np.log(400.1) / 0.25, 0.1 / 0.06, np.log(7) / 0.7, np.log(20) / 1.2, 0.5, -2], 1e-5)


def test_measurements_are_drawn_by_squared_distance_plus_penalties():
    cases = [
        (spectrum(0, instrument=ORBITRAP), 0.0),  # 25 for the instrument
        (spectrum(1, SODIUM), 0.0),  # 6 for the adduct
        (spectrum(2), 1.2),  # 3 squared is 9
        (spectrum(3, NEGATIVE), 0.0),  # 6 for the adduct and 20 for the polarity
        (spectrum(4), -0.8),  # 2 squared is 4
        (spectrum(5), 2.4),  # 6 squared is 36
    ]
    assert drawn(measurements_of(*zip(*cases, strict=True)), [target_of(spectrum(0))]) == [4, 1, 2, 0, 3, 5]


def test_a_measurement_pays_for_the_share_of_the_wanted_spectra_that_it_lacks():
    """Structure 0 has one spectrum of two, for (6 + 20) / 2 = 13. The others have both, at 3.5 and 3.75 squared."""
    measurements = measurements_of([spectrum(number) for number in (0, 1, 1, 2, 2)], [0, 1.4, 1.5])
    assert drawn(measurements, [target_of(spectrum(0), spectrum(0))]) == [1, 0, 2]


def test_each_target_gets_its_nearest_before_any_gets_a_second():
    measurements = measurements_of([spectrum(number) for number in range(4)], [0, 0.1, 5, 7])
    order = drawn(measurements, [target_of(spectrum(0)), target_of(spectrum(0), chemistry=4)])
    assert (set(order[:2]), set(order[2:])) == ({0, 2}, {1, 3})


@pytest.mark.parametrize("targets", [[], [target_of(spectrum(0))]], ids=["unmatched", "matched"])
def test_a_structure_is_drawn_once_and_never_without_peaks_or_with_a_wrong_precursor(targets):
    spectra = [spectrum(0), spectrum(0, instrument=ORBITRAP), spectrum(1, n_peaks=0), spectrum(2, error_ppm=-11)]
    assert drawn(measurements_of(spectra, [0, 0, 0]), targets) == [0]


def test_spectra_are_picked_by_polarity_then_adduct_then_peaks():
    """For a wish of 10 peaks they cost 30, 10, log 10 and 0. The noise that breaks ties is below 1."""
    spectra = [spectrum(0, NEGATIVE), spectrum(0, SODIUM), spectrum(0, n_peaks=100), spectrum(0)]
    measurements, draws = measurements_of(spectra, [0]), Draws(0)
    picks = [measurements.pick_spectra(0, target_of(*[spectrum(0)] * count), draws).tolist() for count in (1, 2, 3, 5)]
    assert picks == [[3], [2, 3], [1, 2, 3], [0, 1, 2, 3]]
