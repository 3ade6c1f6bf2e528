import numpy as np
import pandas as pd
from spectra_tables import cleaned, descriptors_of

from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.evidence.kinds.fingerprint.spectrum_features import merged, spectrum_features
from casmi_eval.fragments.annotation import annotate

CAFFEINE = "Cn1cnc2c1c(=O)n(C)c(=O)n2C"
PEAKS = {110.0713: 3.0, 138.0662: 9.0}
FIRST = np.array([0])


def test_peaks_get_their_formula_and_noise_gets_none(tmp_path):
    formulas = descriptors_of([CAFFEINE], tmp_path).formulas
    parts, errors_da = annotate(cleaned({"peaks": PEAKS | {120.45: 1.0}}), FIRST, formulas, np.zeros(1), 0.01)
    assert parts[[0, 2], :4].tolist() == [[5, 7, 3, 0], [6, 7, 3, 1]]  # C, H, N and O, less the proton
    assert np.isnan(errors_da).tolist() == [False, True, False]
    assert np.nanmax(np.abs(errors_da)) < 2e-4


def test_a_halide_is_explained_only_by_a_formula_that_has_it(tmp_path):
    formulas = descriptors_of(["Oc1ccccc1Br", CAFFEINE], tmp_path).formulas
    spectra = cleaned({"polarity": -1, "peaks": {78.9189: 1.0}})
    assert np.isnan(annotate(spectra, np.array([0, 0]), formulas, np.zeros(2), 0.01)[1]).tolist() == [False, True]


def test_noise_leaves_the_features_as_they_were(tmp_path):
    formulas = descriptors_of([CAFFEINE], tmp_path).formulas
    clean, noisy = (
        spectrum_features(cleaned({"peaks": peaks}), FIRST, formulas, np.array(["[M+H]+"]), 0.01)[1]
        for peaks in (PEAKS, PEAKS | {61.37: 1.0, 99.61: 2.0, 150.5: 1.0})
    )
    assert clean.tolist() == noisy.tolist()


def test_features_are_numbered_and_pooled():
    features = (np.array([0, 2, 4]), np.array([70, 5, 70, 99]), np.float32([3, 1, 4, 2]))
    starts, places, values = merged(features, np.array([[0, 1], [1, 1]]), pd.Index([5, 70]))
    assert (starts.tolist(), places.tolist()) == ([0, 2, 3], [0, 1, 1])
    assert np.allclose(values**2, [0.5, 12.5, 16])


def test_tanimoto_counts_shared_bits():
    words = np.array([[0b1110, 1], [0b0111, 1], [0, 0]], np.uint64)
    assert np.allclose(tanimoto(words, words[:1])[:, 0], [1, 0.6, 0])
