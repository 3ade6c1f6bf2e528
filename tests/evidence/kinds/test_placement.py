import numpy as np
import pytest
from spectra_tables import cleaned, descriptors_of

from casmi_eval.evidence.kinds.placement import place_shifts
from casmi_eval.fragments.ions import ELEMENT_DA, PLAIN_MODES, needs_by_ion_type


def test_a_shift_is_placed_on_the_part_that_differs(tmp_path):
    """The analog's benzoyl peak is shifted by CH2. Both have such a piece, but one differs outside it too."""
    structures = descriptors_of(["CCCCOC(=O)c1ccc(C)cc1", "CC(C)(C)OC(=O)c1ccc(C)cc1", "CCCCOC(=O)c1ccccc1"], tmp_path)
    candidates, analog = structures.take(np.array([0, 1])).graphs, structures.take(np.array([2])).graphs
    (needs,) = needs_by_ion_type(cleaned({"peaks": {119.0491: 1.0}}), np.array([0]), ["[M+H]+"], 0.005, PLAIN_MODES)
    no, yes = np.array([[False]]), np.array([[True]])
    right, elsewhere = place_shifts(candidates, ELEMENT_DA, needs, analog, no, yes)[:, 0]
    if_unshifted, _ = place_shifts(candidates, ELEMENT_DA, needs, analog, yes, no)[:, 0]
    assert right == pytest.approx(1)
    assert max(elsewhere, if_unshifted) < 0.7
