import numpy as np
import pytest
from spectra_tables import cleaned, descriptors_of

from casmi_eval.fragments.ions import PLAIN_MODES, needs_by_ion_type, wanted_between
from casmi_eval.fragments.matching import explained_shares
from casmi_eval.library.conditions import Conditions
from casmi_eval.queries.query_spectra import Hints, QuerySpectra

ESTER, ITS_ISOMER = "CCCCOC(=O)c1ccccc1", "CCCC(=O)OCc1ccccc1"
BENZOYL_MZ = 105.0335


def query_of(*mzs, adduct="[M+H]+"):
    conditions = Conditions(np.array([adduct], object), np.zeros(1, int), np.full(1, np.nan))
    return QuerySpectra(0, cleaned({"peaks": dict.fromkeys(mzs, 1.0)}), conditions, [Hints({})])


def test_one_cut_explains_the_benzoyl_ion_of_the_benzoate_alone(tmp_path):
    graphs = descriptors_of([ESTER, ITS_ISOMER], tmp_path).graphs
    assert explained_shares(graphs, query_of(BENZOYL_MZ, 99.9), 0.005)[:, 0] == pytest.approx([0.5, 0])


@pytest.mark.parametrize(("adduct", "share"), [("[M+Na]+", 1), ("[M+H]+", 0)])
def test_a_fragment_may_keep_the_adducts_sodium(adduct, share, tmp_path):
    graphs = descriptors_of([ESTER], tmp_path).graphs
    assert explained_shares(graphs, query_of(145.0260, adduct=adduct), 0.005)[0, 0] == share


def test_the_bins_find_what_a_binary_search_does():
    spectra = query_of(1.5, 60.25, 60.5, BENZOYL_MZ).spectra
    (needs,) = needs_by_ion_type(spectra, np.array([0]), ["[M+Na]+"], 0.005, PLAIN_MODES)
    for low_da in (-50.0, *needs.mass_da, *(needs.mass_da + 1e-9), 9000.0):
        expected = needs.mass_da.searchsorted(low_da), needs.mass_da.searchsorted(low_da + 0.3, "right")
        assert wanted_between(needs.mass_da, needs.bin_starts, low_da, low_da + 0.3) == expected
