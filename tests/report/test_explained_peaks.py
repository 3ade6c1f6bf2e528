import numpy as np
import pytest

from casmi_eval.report.molecule.explained_peaks import PeakExplainer, peak_tolerance


def test_a_peak_gets_the_piece_of_three_cuts_that_the_network_scores():
    """Quinolizidine's nitrogen is in both rings, so only a cut across both frees it with two carbons."""
    explainer = PeakExplainer(np.array([44.0495]), 140.1434, 1, "[M+H]+", peak_tolerance("QTOF", 0.002))
    (found,) = explainer.explain("C1CCN2CCCCC2C1")
    assert (found.formula, found.cuts, found.loss) == ("C2H6N", 3, "")
    assert int(found.atoms, 16).bit_count() == 3


@pytest.mark.parametrize(
    ("instrument", "search_tolerance_da", "error_ppm", "is_explained"),
    [
        ("Orbitrap", 0.01, 8, True),
        ("Orbitrap", 0.01, 20, False),
        ("Orbitrap", 0.5, 100, False),
        ("QTOF", 0.01, 20, True),
        ("QTOF", 0.001, 20, False),
        (None, 0.01, 100, False),
        (None, 0.5, 1000, True),
        ("unit resolution", 0.01, 100, True),
    ],
)
def test_a_peak_is_explained_only_within_its_instruments_accuracy(
    instrument, search_tolerance_da, error_ppm, is_explained
):
    """The far heavier peak has a wide window, which must not be the phenyl ion's."""
    mz = np.array([77.03858 * (1 + error_ppm / 1e6), 900.5])
    explainer = PeakExplainer(mz, 1000.0, 1, "[M+H]+", peak_tolerance(instrument, search_tolerance_da))
    assert [found.formula for found in explainer.explain("CCOC(=O)c1ccccc1")] == ["C6H5"] * is_explained
