import numpy as np
import pandas as pd
import pytest

from casmi_eval.io import schema
from casmi_eval.io.spectra import in_memory
from casmi_eval.io.spectra.in_memory import frame_table
from casmi_eval.support.errors import InputError


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "molecule_id": [1.0, np.nan, 2.0, 2.0, 3.0, 4.0],
            "ingest_lib": "lab",
            "normalized_smiles": ["CCO.Cl", "CCO", None, "CCN", "CCO", "CCO"],
            "adduct": pd.Categorical(["M+H"] * 6),
            "precursor_mz": [47.0491, 47.0491, 195.0877, 181.072, 47.0491, 47.0491],
            "collision_energy_ev": [[20.0, 40.0], None, [], [10.0], None, None],
            "ms2_mzs": [np.array([29.0])] * 5 + [np.array([np.nan])],
            "ms2_normalized_intensities": [[1.0]] * 4 + [[1.0, 2.0], [1.0]],
        },
        index=[9, 8, 7, 6, 5, 4],
    )


@pytest.mark.parametrize("role", ["queries", "library", "any"])
def test_a_frame_reads_as_its_parquet_file(frame, tmp_path, spectra, monkeypatch, role):
    monkeypatch.setattr(in_memory, "BATCH_ROWS", 4)
    frame.to_parquet(tmp_path / "a.parquet")
    rows, skipped_in_file = spectra(tmp_path / "a.parquet", role)
    skipped = []
    table = frame_table(frame, role=role, on_skip=skipped.append)
    assert (table.schema, table.to_pylist()) == (schema.SPECTRA, rows)
    assert skipped == [record._replace(file="DataFrame") for record in skipped_in_file]
    assert [record.cause for record in skipped[-2:]] == [schema.UNEQUAL_ARRAYS, schema.BAD_PEAK]


def test_what_only_a_frame_can_hold(frame):
    frame = frame.iloc[[0, 3]].assign(vial=[7, " A1"], mol=object()).set_index("vial")
    frame[0] = "a column without a name"
    table = frame_table(frame, role="queries", on_skip=pytest.fail, group_by="vial")
    assert table["molecule_id"].to_pylist() == ["7", "A1"]


def test_an_empty_frame(frame):
    assert frame_table(frame.iloc[:0], role="queries", on_skip=pytest.fail) == schema.SPECTRA.empty_table()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="precursor_mz"), "DataFrame has no column 'precursor_mz'"),
        (lambda frame: frame.assign(ms2_mzs="[29.0]"), "Store a list of numbers"),
        (lambda frame: frame.assign(precursor_mz=[1.0, "high"] * 3), "'precursor_mz' must hold values of one type"),
    ],
)
def test_faults_of_the_whole_frame(frame, change, message):
    with pytest.raises(InputError, match=message):
        frame_table(change(frame), role="queries", on_skip=pytest.fail)
