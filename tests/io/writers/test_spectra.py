import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casmi_eval.io.schema import MIXED_MOLECULE, SPECTRA
from casmi_eval.io.writers.spectra import write_spectra

TEXTS = st.text('ab1 =:;,#"\u03b2', max_size=6).map("x{}x".format)


@st.composite
def spectrum_rows(draw):
    adduct, polarity = draw(st.sampled_from([("[M+H]+", 1), ("[M-2H]2-", -1), (None, 1), (None, -1)]))
    peaks = draw(st.lists(st.tuples(st.floats(0, 5000), st.floats(0, 1e30)), max_size=5))
    return {
        "molecule_id": draw(st.sampled_from(["007", "NA", None]) | TEXTS),
        "spectrum_id": draw(st.none() | TEXTS),
        "name": draw(st.none() | TEXTS),
        "source": draw(TEXTS),
        "smiles": draw(st.sampled_from([None, "C/C=C\\C", "C#N"])),
        "adduct": adduct,
        "polarity": polarity,
        "precursor_mz": draw(st.floats(1, 5000)),
        "instrument": draw(st.none() | TEXTS),
        "collision_energy_ev": draw(st.none() | st.lists(st.floats(0.001, 200), min_size=1, max_size=3)),
        "retention_time_s": draw(st.sampled_from([None, 12.5, 754.25])),
        "feature_id": draw(st.sampled_from([None, "0", "17"])),
        "mzs": [mz for mz, _ in peaks],
        "intensities": [height for _, height in peaks],
    }


@given(st.lists(spectrum_rows(), min_size=1, max_size=3), st.sampled_from(["a.mgf", "a.msp", "a.MGF.gz"]))
def test_written_spectra_read_back_the_same(write, spectra, rows, name):
    path = write(name, "")
    assert write_spectra([pa.Table.from_pylist(rows, SPECTRA)], path) == len(rows)
    read, skipped = spectra(path, "any")
    for row, again in zip(rows, read, strict=True):
        if row["molecule_id"] is None and row["feature_id"] is not None:  # A feature is a molecule.
            assert again["molecule_id"].partition("#")[0] == row["feature_id"]
            again["molecule_id"] = None
        assert {key: again[key] for key in row} == row
    assert {record.cause for record in skipped} <= {MIXED_MOLECULE}


def test_a_line_break_in_a_name_starts_no_field(write, spectra):
    row = {"name": "a\nSMILES=CCO", "polarity": 1, "precursor_mz": 99.0, "mzs": [], "intensities": []}
    path = write("a.mgf", "")
    write_spectra([pa.Table.from_pylist([row], SPECTRA)], path)
    (read,), _ = spectra(path)
    assert (read["name"], read["smiles"]) == ("a SMILES=CCO", None)


def written(path):
    row = {"polarity": 1, "precursor_mz": 99.0, "mzs": [50.0, 60.0], "intensities": [5e-05, 1e22]}
    more = {"name": "a", "adduct": "[M+H]+", "instrument": "QTOF", "retention_time_s": 90, "collision_energy_ev": [20]}
    write_spectra([pa.Table.from_pylist([row | more, row | more, row], SPECTRA)] * 2, path)
    return str(path)


def test_pyteomics_finds_every_spectrum(tmp_path):
    from pyteomics import mgf

    with mgf.read(written(tmp_path / "a.mgf")) as reader:
        assert [each["intensity array"].tolist() for each in reader] == [[5e-05, 1e22]] * 6


def test_msp_has_the_keys_and_numbers_that_ms_dial_reads(tmp_path):
    written(tmp_path / "a.msp")
    lines = (tmp_path / "a.msp").read_text().split("\n\n")[0].splitlines()
    assert {"RETENTIONTIME: 1.5", "INSTRUMENTTYPE: QTOF", "PRECURSORTYPE: [M+H]+", "COLLISIONENERGY: 20.0"} < set(lines)
    assert lines[0] == "NAME: a"
    assert lines[-3:] == ["Num Peaks: 2", "50.0\t0.00005", "60.0\t10000000000000000000000.0"]


@pytest.mark.parametrize("name", ["a.mgf", "a.msp"])
def test_matchms_keeps_the_fields(tmp_path, name):
    from matchms.importing import load_spectra

    read = list(load_spectra(written(tmp_path / name)))
    keys = ("compound_name", "adduct", "instrument_type", "retention_time")
    assert (len(read), [read[0].get(key) for key in keys]) == (6, ["a", "[M+H]+", "QTOF", 90])
    assert read[0].intensities.tolist() == [5e-05, 1e22]


def test_matchms_gives_no_spectrum_the_label_of_an_empty_one(tmp_path):
    from matchms.importing import load_spectra

    row = {"polarity": 1, "precursor_mz": 99.0, "mzs": [50.0], "intensities": [1.0]}
    empty = row | {"smiles": "CCO", "adduct": "[M+H]+", "retention_time_s": 90, "mzs": [], "intensities": []}
    write_spectra([pa.Table.from_pylist([empty, row], SPECTRA)], tmp_path / "a.msp")
    *_, last = load_spectra(str(tmp_path / "a.msp"))
    assert not any(last.get(key) for key in ("smiles", "adduct", "retention_time"))
