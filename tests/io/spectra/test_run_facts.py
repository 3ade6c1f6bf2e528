"""Repeated scans, isotope patterns, and what a feature finder says of its features."""

import base64

import numpy as np
import pytest

from casmi_eval.io.fields.isotopes import isotope_pattern
from casmi_eval.io.queries import read_queries
from casmi_eval.io.schema import SPECTRA

MZ = 195.0877


def term(accession, value=""):
    return f'<cvParam accession="MS:{accession}" value="{value}"/>'


def scan(time_s, peaks, precursor_mz=None, title=""):
    arrays = "".join(
        f"<binaryDataArray>{term(kind)}{term(1000523)}"
        f"<binary>{base64.b64encode(np.array(list(values), '<f8').tobytes()).decode()}</binary></binaryDataArray>"
        for kind, values in ((1000514, peaks), (1000515, peaks.values()))
    )
    ion = f"<precursor><selectedIon>{term(1000744, precursor_mz)}</selectedIon></precursor>" if precursor_mz else ""
    terms = term(1000511, 2 if precursor_mz else 1) + term(1000130) + term(1000016, time_s) + term(1000796, title)
    return f'<spectrum id="scan={time_s}">{terms}{ion}{arrays}</spectrum>'


def mzml(scans):
    return f"<mzML><run><spectrumList>{''.join(scans)}</spectrumList></run></mzML>"


def run_of(heights, fragmented_at):
    """A survey scan every two seconds."""
    for number, height in enumerate(heights):
        yield scan(100 + 2 * number, {MZ: height, MZ + 1.00335: height / 10})
        if number in fragmented_at:
            yield scan(101 + 2 * number, {138.066: 1.0}, MZ + number * 1e-5)


def rows_of(path, group_by=None):
    return [row for table in read_queries([path], group_by)[0] for row in table.to_pylist()]


@pytest.mark.parametrize(
    ("heights", "n_molecules"),
    [
        ([10, 50, 100, 90, 70, 50, 30, 10], 1),
        ([10, 50, 100, 0, 90, 80, 70, 10], 1),
        ([10, 100, 60, 20, 15, 50, 90, 10], 2),
        ([10, 100, *[0] * 12, 1, 0], 2),
        ([100] * 60, 2),
    ],
    ids=["one peak", "a faltering spray", "isomers", "gone between", "background"],
)
def test_the_scans_of_one_peak_are_one_molecule(write, heights, n_molecules):
    rows = rows_of(write("a.mzML", mzml(run_of(heights, {1, 2, len(heights) - 2}))))
    assert [row["molecule_id"] for row in rows[:2]] == ["scan=103"] * 2
    assert len({row["molecule_id"] for row in rows}) == n_molecules
    assert (rows[0]["isotope_ratios"], rows[0]["ms1_height"]) == (pytest.approx([0.1]), heights[1])


def test_without_survey_scans_a_pause_or_another_precursor_or_name_parts_molecules(write):
    scans = [(100, MZ, "a.1.1.1"), (101, MZ + 0.02), (105, MZ, "a.3.3.1"), (106, MZ, "Caffeine"), (140, MZ)]
    path = write("a.mzML", mzml(scan(time_s, {138.066: 1.0}, *rest) for time_s, *rest in scans))
    assert [row["molecule_id"] for row in rows_of(path)] == ["a.1.1.1", "scan=101", "a.1.1.1", "Caffeine", "scan=140"]
    assert len({row["molecule_id"] for row in rows_of(path, "spectrum_id")}) == len(scans)


@pytest.mark.parametrize(
    ("peaks", "ratios", "isotope_peak"),
    [
        ({0: 100, 0.9970: 1, 1.0034: 9, 1.5: 40, 1.9958: 4, 2.0067: 1}, (0.1, 0.05), 0),
        ({0: 100, 1.9980: 97}, (0, 0.97), 0),
        ({0: 100, 1.05: 30, 3.01: 9}, (), 0),
        ({-1.0034: 1000, 0: 100, 1.0034: 5}, (), 1),
        ({-1.0034: 120, 0: 100, 1.0034: 10}, (0.1,), 0),
    ],
    ids=["fine structure", "bromine", "strangers", "an isotope peak", "too high to be one"],
)
def test_isotope_patterns(peaks, ratios, isotope_peak):
    found = isotope_pattern(MZ + np.array(list(peaks)), np.array(list(peaks.values()), float), MZ)
    assert (found.ratios, found.isotope_peak) == (pytest.approx(ratios), isotope_peak)


MS1, MS2 = "195.0877 1000\n196.0911 90\n", "138.0662 999\n"
MGF = "BEGIN IONS\nFEATURE_ID={}\nPEPMASS=195.0877\nCHARGE=1+\nMSLEVEL={}\n{}END IONS\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.mgf", MGF.format(1, 1, MS1) + MGF.format(1, 2, MS2) + MGF.format(2, 2, MS2)),
        ("a.mgf", MGF.format(1, 2, MS2) + MGF.format(2, 2, MS2) + MGF.format(1, 1, MS1)),
        (
            "a.ms",
            "".join(f">compound a\n>parentmass {MZ}\n>charge 1\n>ms2\n{MS2}{ms1}" for ms1 in (f">ms1\n{MS1}", "")),
        ),
    ],
)
def test_an_ms1_block_gives_its_own_feature_a_pattern(write, name, text):
    rows = rows_of(write(name, text))
    assert [row["isotope_ratios"] for row in rows] == [[0.09], None]
    assert list(rows[0]) == [*SPECTRA.names, "isotope_ratios"]


def test_a_peak_list_of_ms_dial(write):
    lines = [
        "PeakID\tRT (min)\tPrecursor m/z\tAdduct\tIsotope\tComment\tMS1 isotopes\tMSMS spectrum",
        "0\t2.5\t195.0877\t[M+H]+\tM + 0\tadduct linked to 2_[M+Na]+\t195.0877:1000 196.0911:90\t138.066:9",
        "1\t2.5\t196.0911\t[M+H]+\tM + 1\tisotope of 0\t196.0911:90 197.094:5\t139.069:9",
        "2\t2.5\t217.0696\t[M+Na]+\tM + 0\tfound in higher mz's MsMs_9\tdamaged\t160.048:9",
    ]
    names = ("adduct", "has_default_adduct", "isotope_peak", "isotope_ratios", "stated_links")
    assert [tuple(map(row.get, names)) for row in rows_of(write("a.txt", "\n".join(lines)))] == [
        ("[M+H]+", True, 0, [0.09], ["feature 0", "feature 2"]),
        ("[M+H]+", True, 1, None, ["feature 1", "feature 0"]),
        ("[M+Na]+", False, 0, None, None),
    ]


@pytest.mark.parametrize(("comment", "is_default"), [("|PEAKID=4|ISOTOPE=M+0", True), ("a standard", False)])
def test_only_ms_dials_msp_has_default_adducts(write, comment, is_default):
    text = f"NAME: Unknown\nPRECURSORMZ: {MZ}\nPRECURSORTYPE: [M-H]-\nRETENTIONTIME: 2\nCOMMENT: {comment}\n"
    (row,) = rows_of(write("a.msp", f"{text}Num Peaks: 1\n{MS2}"))
    assert (row["adduct"], row["has_default_adduct"]) == ("[M-H]-", is_default)
