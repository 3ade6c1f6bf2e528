"""The retention time and the feature's id, by which a result joins a feature table."""

from pathlib import Path

import pandas as pd
import pytest

from casmi_eval.io import schema
from casmi_eval.io.spectra.in_memory import frame_table

EXPORTS = Path(__file__).parents[2] / "data" / "exports"


def mgf(fields):
    return f"BEGIN IONS\nPEPMASS=195.0877\nCHARGE=1+\n{fields}\n50 1\nEND IONS\n"


def msp(fields):
    return f"NAME: a\nPRECURSORMZ: 195.0877\nIONMODE: Positive\n{fields}\nNum Peaks: 1\n50 1\n\n"


def times_and_features(rows):
    return [(row["retention_time_s"], row["feature_id"]) for row in rows]


@pytest.mark.parametrize("role", ["queries", "any"])
@pytest.mark.parametrize(
    ("text", "time_s", "feature_id"),
    [
        (mgf("FEATURE_ID=17\nRTINSECONDS=12.5"), 12.5, "17"),
        (mgf("FEATURE_ID=17.0\nRTINSECONDS=1.2e+02"), 120, "17"),
        (mgf("FEATURE_ID=-1\nRTINSECONDS=-1"), None, None),
        (mgf("FEATURE_ID=0\nRTINSECONDS=100-110"), 100, "0"),
        (mgf("MOLECULE_ID=m\nFEATURE_ID=007\nRTINMINUTES=41,5"), 2490, "007"),
        (mgf("SCANS=3\nRETENTION_TIME=312.5"), 312.5, None),
        (msp("RETENTIONTIME: 41.5\nCOMMENT: |PEAKID=17|MS1SCAN=3"), 2490, "17"),
        (msp("RETENTIONTIME: 312.5"), 312.5, None),
        (msp("RETENTIONTIME: 25 sec"), 25, None),
        (msp("RETENTION_TIME: N/A min"), None, None),
        (msp('Comments: "retention time=2.5 min (in paper: 2.7 min)"'), 150, None),
        (">compound a\n>parentmass 99\n>charge 1\n>rt 25.5s\n>feature_id 4\n>ms2\n50 1\n", 25.5, "4"),
    ],
)
def test_text_formats(write, spectra, text, time_s, feature_id, role):
    rows, skipped = spectra(write("a.txt", text), role)
    assert (times_and_features(rows), skipped) == ([(time_s, feature_id)], [])


@pytest.mark.parametrize(
    ("name", "expected"),
    [("ms1_then_ms2.mat", [(113.334, "17"), (280.002, "42")]), ("mzvault.msp", [(75, None), (135, None)])],
)
def test_exports(spectra, name, expected):
    assert times_and_features(spectra(EXPORTS / name)[0]) == expected


@pytest.mark.parametrize(
    ("unit", "time_s"),
    [('unitName="second"', 2.5), ('unitName="minute"', 150), ('unitAccession="UO:0000031"', 150), ("", 2.5)],
)
def test_mzml(write, spectra, unit, time_s):
    text = (
        '<mzML><run><spectrumList><spectrum id="scan=7"><cvParam accession="MS:1000130"/>'
        f'<scan><cvParam accession="MS:1000016" value="2.5" {unit}/></scan><userParam name="feature_id" value="9"/>'
        '<precursor><selectedIon><cvParam accession="MS:1000744" value="195.0877"/></selectedIon></precursor>'
        "</spectrum></spectrumList></run></mzML>"
    )
    assert times_and_features(spectra(write("a.mzML", text))[0]) == [(time_s, "9")]


@pytest.mark.parametrize("time", ["early", "2:30", "1,234.5", "3 days", "PT1M30S"])
def test_an_unreadable_time_is_reported_and_its_spectrum_kept(write, spectra, time):
    (row,), (note,) = spectra(write("a.mgf", mgf(f"RT={time}")))
    assert (row["retention_time_s"], note.cause) == (None, schema.BAD_RETENTION_TIME)


def test_a_split_feature_keeps_its_own_id(write, spectra):
    rows, _ = spectra(write("a.mgf", mgf("FEATURE_ID=5\nRTINSECONDS=60") + mgf("FEATURE_ID=5\nRTINSECONDS=600")))
    assert [(row["molecule_id"], row["feature_id"]) for row in rows] == [("5", "5"), ("5#2", "5")]


@pytest.mark.parametrize(
    ("columns", "expected", "causes"),
    [
        ({"retention_time_s": [12.5, None], "feature_id": [17, None]}, [(12.5, "17"), (None, None)], []),
        ({"rt_min": ["2", "late"], "feature_id": [-1, 3]}, [(120, None), (None, "3")], [schema.BAD_RETENTION_TIME]),
        ({"rt": [[1.0, 2.0], [3.0]]}, [(None, None), (None, None)], []),
    ],
)
def test_columns(columns, expected, causes):
    common = {"precursor_mz": 195.0877, "adduct": "[M+H]+", "mzs": [[50.0]] * 2, "intensities": [[1.0]] * 2}
    frame = pd.DataFrame({"molecule_id": ["a", "b"], **common, **columns})
    skipped = []
    rows = frame_table(frame, role="queries", on_skip=skipped.append).to_pylist()
    assert (times_and_features(rows), [note.cause for note in skipped]) == (expected, causes)


BARE_TIMES = [
    ([5, 95.2, 412.7], [5, 95.2, 412.7], []),
    ([1.5, 29.8], [90, 1788], []),
    ([12.4, 30.2, 41], [744, 1812, 2460], [schema.UNSURE_TIME_UNIT]),
    ([45, 52], [45, 52], [schema.UNSURE_TIME_UNIT]),
]


@pytest.mark.parametrize("form", ["mgf", "json", "csv", "parquet", "folder"])
@pytest.mark.parametrize(("written", "times_s", "causes"), BARE_TIMES)
def test_a_file_has_one_unit(tmp_path, spectra, form, written, times_s, causes):
    frame = pd.DataFrame({"molecule_id": list(map(str, written)), "rt": written, "precursor_mz": 195.0877})
    frame = frame.assign(adduct="[M+H]+", mzs=[[50.0]] * len(frame), intensities=[[1.0]] * len(frame))
    path = tmp_path / f"a.{form}"
    if form == "folder":
        path.mkdir()
        for number, time in enumerate(written):
            (path / f"{number}.mgf").write_text(mgf(f"RT={time}"))
    elif form == "mgf":
        path.write_text("".join(mgf(f"RT={time}") for time in written))
    else:
        options = {"json": {"orient": "records"}, "csv": {}, "parquet": {"row_group_size": 1}}[form]
        getattr(frame, f"to_{form}")(path, **options)
    rows, skipped = spectra(path)
    assert [row["retention_time_s"] for row in rows] == times_s
    assert {note.cause for note in skipped} == set(causes)


def test_each_file_of_a_folder_has_its_own_unit(tmp_path, spectra):
    (tmp_path / "a.msp").write_text(msp("RETENTIONTIME: 35") + msp("RETENTIONTIME: 41"))
    (tmp_path / "b.msp").write_text(msp("RETENTIONTIME: 35") + msp("RETENTIONTIME: 410") + msp("RT: 2 min"))
    assert [row["retention_time_s"] for row in spectra(tmp_path)[0]] == [2100, 2460, 35, 410, 120]
