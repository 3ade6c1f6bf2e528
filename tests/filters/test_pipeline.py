import inspect

import matchms.filtering
import numpy as np
import pyarrow as pa
import pytest
from spectra_tables import table_of

from casmi_eval.filters import pipeline
from casmi_eval.filters.counts import counts_of, filter_warnings
from casmi_eval.filters.functions import LIBRARY_ONLY
from casmi_eval.filters.pipeline import filter_tables
from casmi_eval.io.schema import FILTER_FAILED
from casmi_eval.plan.config import Method

CAFFEINE = {
    "smiles": "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "name": "Caffeine",
    "adduct": "[M+H]+",
    "precursor_mz": 195.0877,
    "retention_time_s": 60.0,
    "peaks": {138.066: 900.0, 42.034: 40.0, 110.071: 300.0, 69.045: 1.0, 195.088: 1000.0},
}
NEEDED_OPTIONS = {"mass_tolerance": 0.1, "ion_mode_to_keep": "both"}
NOT_RUN = ("SpeciesString", "derive_annotation_from_compound_name", "require_retention_index")


def run(filters, *spectra, is_library=True):
    chosen = Method(filters=filters).filters
    (filtered,) = filter_tables([table_of(*spectra)], chosen, 1, is_library=is_library)
    return filtered, counts_of(chosen, "library" if is_library else "queries", filtered.tally)


@pytest.mark.parametrize("is_library", [True, False])
@pytest.mark.parametrize("name", [name for name in matchms.filtering.__all__ if name not in NOT_RUN])
def test_no_filter_fails_on_a_sound_spectrum_or_drops_it_for_lack_of_a_field(name, is_library):
    parameters = inspect.signature(getattr(matchms.filtering, name)).parameters
    options = {key: value for key, value in NEEDED_OPTIONS.items() if key in parameters}
    _, (count,) = run([[name, options]], CAFFEINE, is_library=is_library)
    assert count["failed"] == 0
    assert count["dropped"] == name.startswith("require_minimum_number_of")
    assert count["seen"] == count["applied"] == (is_library or name not in LIBRARY_ONLY)


def test_peaks_and_counts_are_those_of_matchms_own_processor():
    from matchms.filtering.SpectrumProcessor import SpectrumProcessor

    filters = [
        ("normalize_intensities", {"scaling": (0.0, 100.0)}),
        ("select_by_mz", {"mz_from": 80}),
        ("remove_peaks_around_precursor_mz", {}),
        ("reduce_to_number_of_peaks", {"n_max": 8, "n_required": 4}),
    ]
    rng = np.random.default_rng(0)
    spectra = [{"peaks": dict(rng.uniform(50, 500, (size, 2)).tolist())} for size in rng.integers(1, 20, 60)]
    theirs = [matchms.Spectrum(*np.array(sorted(each["peaks"].items())).T, {"precursor_mz": 500.0}) for each in spectra]
    expected, report = SpectrumProcessor(filters).process_spectra(theirs, progress_bar=False, create_report=True)
    filtered, counts = run(filters, *spectra)
    kept = [row for row, name in zip(filtered.table.to_pylist(), filtered.dropped_by, strict=True) if not name]
    assert 0 < len(kept) < len(spectra) == len(filtered.table)
    assert [sorted(zip(row["mzs"], row["intensities"], strict=True)) for row in kept] == [
        list(zip(each.mz, each.intensities, strict=True)) for each in expected
    ]
    for row in counts:
        assert row["dropped"] == report.counter_removed_spectra[row["filter"]]
        assert row["changed"] == row["changed_peaks"] == report.counter_changed_peaks[row["filter"]]


def test_a_repaired_adduct_takes_effect_in_the_library_but_a_query_gets_none_from_its_label():
    sodiated = CAFFEINE | {"precursor_mz": 217.0696}
    repair = [["repair_adduct_and_parent_mass_based_on_smiles", {"mass_tolerance": 0.01}]]
    assert run(repair, sodiated)[0].table["adduct"].to_pylist() == ["[M+Na]+"]
    assert run(repair, sodiated, is_library=False)[0].table["adduct"].to_pylist() == ["[M+H]+"]
    named = CAFFEINE | {"adduct": None, "name": "Caffeine M+FA-H", "polarity": -1}
    assert run(["default_filters"], named)[0].table["adduct"].to_pylist() == ["[M+CH2O2-H]-"]
    assert run(["default_filters"], named, is_library=False)[0].table["adduct"].to_pylist() == [None]


def test_a_filter_of_queries_is_told_nothing_of_their_labels(monkeypatch):
    told = []
    monkeypatch.setattr(pipeline, "function_of", lambda chosen: lambda spectrum: told.append(spectrum.metadata))
    labelled = CAFFEINE | {"molecule_id": "caffeine", "spectrum_id": "caffeine-1"}
    run(["require_valid_annotation", "default_filters"], labelled, is_library=False)
    assert [set(metadata) for metadata in told] == [
        {"precursor_mz", "adduct", "ionmode", "charge", "retention_time", "ms_level", "parent_mass"}
    ]


def test_a_spectrum_on_which_a_filter_fails_goes_on_and_is_told_of():
    filters = ["remove_peaks_around_precursor_mz", {"select_by_mz": {"mz_to": 100}}]
    filtered, counts = run(filters, CAFFEINE, CAFFEINE | {"precursor_mz": None})
    ((row, note),) = filtered.notes
    assert (row, note.cause) == (1, FILTER_FAILED) and "remove_peaks_around_precursor_mz: ValueError" in note.detail
    assert filtered.table["mzs"].to_pylist() == [[42.034, 69.045]] * 2
    assert "failed on 1 of 2 library spectra" in filter_warnings(counts)[0]


def test_an_adduct_of_the_other_polarity_is_a_failure():
    filtered, (count,) = run(["derive_adduct_from_name"], CAFFEINE | {"adduct": None, "name": "Caffeine [M-H]-"})
    assert count["failed"] == 1 and filtered.table["adduct"].to_pylist() == [None]


def test_a_spectrum_loses_its_salt_but_is_dropped_before_it_takes_another_structure():
    salt = CAFFEINE | {"smiles": CAFFEINE["smiles"] + ".Cl"}
    mixture = CAFFEINE | {"smiles": CAFFEINE["smiles"] + ".CCCCCCCCCCCCCCCCCCCCc1ccccc1"}
    filtered, (count,) = run([["repair_smiles_of_salts", {"mass_tolerance": 0.1}]], salt, mixture)
    assert filtered.dropped_by == [None, "repair_smiles_of_salts"] and count["changed"] == 1
    assert filtered.table["smiles"].to_pylist() == [salt["smiles"], mixture["smiles"]]
    assert "another structure" in filtered.notes[0][1].detail


@pytest.mark.slow
def test_workers_change_nothing(monkeypatch):
    monkeypatch.setattr(pipeline, "_SPECTRA_AT_ONCE", 2)
    table = table_of(*(CAFFEINE | {"precursor_mz": 100.0 + 10 * step} for step in range(11)))
    filters = Method(filters=["remove_peaks_relative_to_precursor_mz", ["require_precursor_below_mz", {"max_mz": 170}]])
    one, two = (list(filter_tables([table], filters.filters, threads, is_library=True)) for threads in (1, 2))
    assert pa.concat_tables(piece.table for piece in one) == pa.concat_tables(piece.table for piece in two)
    assert [(piece.notes, piece.tally.tolist()) for piece in one] == [(each.notes, each.tally.tolist()) for each in two]
