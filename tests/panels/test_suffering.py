"""What is seen of a query's suffering, and what panels are made to suffer."""

import numpy as np
import pandas as pd
import pytest
from runs import saved
from spectra_tables import cleaned

from casmi_eval.engine.local import make
from casmi_eval.panels.suffering import Label, for_calibrating, suffering_of
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.settings import Peaks

# Fragments of an alkane, of iodobenzene and of a sugar: the extremes of mass defect.
REAL_PEAKS = dict.fromkeys([57.0699, 141.1638, 253.289, 126.9039, 203.943, 85.0284, 163.0601, 145.0495], 1.0)


def seen(peaks, is_stated=True, instrument=0):
    spectra = cleaned({"peaks": peaks, "precursor_mz": 300.0})
    return suffering_of(spectra, pd.DataFrame({"is_stated": [is_stated], "instrument": [instrument]}))


def noise(count, height):
    return dict.fromkeys(np.random.default_rng(0).uniform(50, 295, count), height)


def test_real_fragments_are_no_noise_and_random_peaks_are():
    assert seen(REAL_PEAKS).n_noise_peaks == 0
    noisy = seen(REAL_PEAKS | noise(40, 0.02))
    assert noisy.n_noise_peaks == pytest.approx(40, abs=10)
    assert noisy.noise_height == pytest.approx(0.02, rel=0.01)
    assert not noisy.is_foreign
    assert seen(noise(40, 1.0)).is_foreign


def test_masses_at_unit_resolution_are_not_taken_for_noise():
    assert seen(noise(40, 1.0), instrument=2) == seen(REAL_PEAKS)


def test_a_missing_adduct_is_seen():
    assert (seen(REAL_PEAKS).label, seen(REAL_PEAKS, is_stated=False).label) == (Label.RIGHT, Label.NONE)


def test_the_molecules_that_calibrate_suffer_all_of_it_and_most_stay_clean():
    rng = np.random.default_rng(0)
    usual, rare = ([for_calibrating(2, rng, is_rare=is_rare) for _ in range(400)] for is_rare in (False, True))
    assert {own.label for own in rare} == set(Label)
    assert {own.label for own in usual} == {Label.RIGHT, Label.NONE}
    assert 0.1 < np.mean([own.is_foreign for own in usual]) < 0.3
    assert 0.05 < np.mean([own.n_noise_peaks > 0 for own in usual]) < 0.3


def reported(plan):
    return QuerySet.load(make(plan.prepared.panel)).for_purpose("report")


def test_the_reported_panel_suffers_what_the_queries_do(plan_of, example_tables, tmp_path):
    queries, rng = example_tables.queries.assign(adduct=None), np.random.default_rng(0)
    added = [rng.uniform(50, mz - 5, 40) for mz in queries["precursor_mz"]]
    queries["ms2_mzs"] = list(map(np.append, queries["ms2_mzs"], added))
    heights = queries["ms2_normalized_intensities"]
    queries["ms2_normalized_intensities"] = [np.append(own, np.full(40, 0.02)) for own in heights]
    clean, suffering = reported(plan_of()), reported(plan_of(tune_like=saved(queries, tmp_path / "like.parquet")))
    assert (clean.conditions["adduct"] != "").mean() > 0.9
    assert (suffering.conditions["adduct"] == "").all()
    n_clean, n_noisy = (np.median(np.diff(own.cleaned(Peaks()).offsets)) for own in (clean, suffering))
    assert n_noisy > n_clean + 15


def test_rare_adducts_are_far_commoner_among_the_molecules_that_calibrate(plan_of):
    panel = QuerySet.load(make(plan_of(panel={"size": 20, "fit_size": 250}).prepared.panel))

    def share_with_only_rare(purpose):
        spectra = panel.for_purpose(purpose).conditions
        return (~spectra["adduct"].isin(["[M+H]+", "[M-H]-"])).groupby(spectra["molecule"]).all().mean()

    assert share_with_only_rare("calibrate") > 0.15 + share_with_only_rare("tune")
