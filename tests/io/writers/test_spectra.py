import pyarrow as pa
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
    assert [{key: row[key] for key in rows[0]} for row in read] == rows
    assert {record.cause for record in skipped} <= {MIXED_MOLECULE}


def test_a_line_break_in_a_name_starts_no_field(write, spectra):
    row = {"name": "a\nSMILES=CCO", "polarity": 1, "precursor_mz": 99.0, "mzs": [], "intensities": []}
    path = write("a.mgf", "")
    write_spectra([pa.Table.from_pylist([row], SPECTRA)], path)
    (read,), _ = spectra(path)
    assert (read["name"], read["smiles"]) == ("a SMILES=CCO", None)
