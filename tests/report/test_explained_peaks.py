import numpy as np

from casmi_eval.report.molecule.explained_peaks import PeakExplainer


def test_a_peak_gets_the_piece_of_three_cuts_that_the_network_scores():
    """Quinolizidine's nitrogen is in both rings, so only a cut across both frees it with two carbons."""
    explainer = PeakExplainer(np.array([44.0495]), 140.1434, 1, "[M+H]+", 0.002)
    (found,) = explainer.explain("C1CCN2CCCCC2C1")
    assert (found.formula, found.cuts, found.loss) == ("C2H6N", 3, "")
    assert int(found.atoms, 16).bit_count() == 3
