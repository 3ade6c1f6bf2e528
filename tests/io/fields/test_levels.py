"""Survey scans and GC-EI spectra are left out, and a polarity that rests on a + charge is doubted."""

import pandas as pd
import pytest

from casmi_eval.io import schema

FRAGMENTS, ISOTOPES = "83.06 340\n138.07 620", "195.0877 1000\n196.09 100"
ION = "PEPMASS=195.0877\nCHARGE=1+\nSMILES=Cn1cnc2c1c(=O)n(C)c(=O)n2C"


def mgf(*blocks):
    return "".join(f"BEGIN IONS\n{block}\nEND IONS\n" for block in blocks)


def causes(skipped):
    return [record.cause for record in skipped]


@pytest.mark.parametrize(
    "fields",
    [
        "Instrument_type: EI-B",
        "Instrument_type: GC-EI-TOF\nMSLEVEL: 2\nPEPMASS: 194",
        "Ionization: Electron impact (EI)",
        "AC$MASS_SPECTROMETRY: IONIZATION EI",
        "Name: caffeine; GC-EI-Q; MS",
        "RETENTIONINDEX: 1840\nQUANTMASS: 194\nPRECURSORMZ: 194\nPRECURSORTYPE: [M-CH3]+.\nMSLEVEL: 2",
        "RI: 1840",
        "Collision_energy: 70 eV",
    ],
)
def test_electron_ionisation_is_left_out(write, spectra, fields):
    rows, skipped = spectra(write("a.msp", f"{fields}\nIONMODE: P\nSMILES: CCO\nNum Peaks: 1\n31 9\n"), "library")
    assert (rows, causes(skipped)) == ([], [schema.ELECTRON_IONISATION])


@pytest.mark.parametrize(
    "fields",
    [
        "Instrument_type: GC-EI-QQ\nMSLEVEL: 2\nPEPMASS: 46",
        "Instrument_type: LC-ESI-QTOF\nCollision_energy: 70 eV",
        "RETENTIONINDEX: 1840\nPRECURSORMZ: 47.05",
        "Name: Eicosane; EI-1\nPRECURSORMZ: 47.05\nInstrument: Leica",
        "Collision_energy: 70 eV\nPrecursor_type: [M+H]+",
    ],
)
def test_tandem_spectra_that_resemble_it_are_kept(write, spectra, fields):
    rows, skipped = spectra(write("a.msp", f"{fields}\nIONMODE: P\nSMILES: CCO\nNum Peaks: 1\n31 9\n"), "library")
    assert (len(rows), skipped) == (1, [])


def test_electron_ionisation_in_parquet(tmp_path, spectra):
    frame = pd.DataFrame({"instrument_type": ["GC-EI-TOF", "LC-ESI-QTOF", None], "smiles": "CCO", "polarity": "+"})
    frame.assign(mzs=[[31.0]] * 3, intensities=[[1.0]] * 3).to_parquet(tmp_path / "a.parquet")
    rows, skipped = spectra(tmp_path / "a.parquet", "library")
    assert ([row["place"] for row in rows], causes(skipped)) == ([2, 3], [schema.ELECTRON_IONISATION])


@pytest.mark.parametrize("role", ["queries", "library"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
@pytest.mark.parametrize("key", ["FEATURE_ID", "SCANS"])
def test_a_survey_scan_without_a_level_is_known_by_its_ms2_block(write, spectra, role, order, key):
    blocks = [
        f"{key}=3\n{ION}\n{ISOTOPES}",
        f"{key}=4\n{ION}\n{FRAGMENTS}\n{ISOTOPES}",
        f"{key}=3\nMSLEVEL=2\n{ION}\n{FRAGMENTS}",
        f"{key}=3\n{ION}\n{FRAGMENTS}",
    ]
    rows, skipped = spectra(write("a.mgf", mgf(*(blocks[at] for at in (*order, 3)))), role)
    assert [row["mzs"][0] for row in rows] == [83.06] * 3
    assert causes(skipped) == [schema.NOT_MS2]


@pytest.mark.parametrize(
    ("title", "n_read"),
    [
        ("msLevel 1; retentionTime 5; scanNum 7", 0),
        ("FTMS + p ESI Full ms [100.0-900.0]", 0),
        ("FTMS + p ESI d Full ms2 195.09@hcd30.00", 1),
        ("Cmpd 3, +MS, 3.4min", 0),
        ("Cmpd 3, +MS2(195.0877), 3.4min", 1),
        ("Caffeine; LC-ESI-QQ; MS", 0),
        ("Caffeine; LC-ESI-QQ; MS2; [M+H]+", 1),
    ],
)
def test_a_level_in_the_title(write, spectra, title, n_read):
    assert len(spectra(write("a.mgf", mgf(f"TITLE={title}\n{ION}\n{FRAGMENTS}")))[0]) == n_read


MIXED_BY_CHARGE = mgf("PEPMASS=99\nCHARGE=1-", "PEPMASS=98\nCHARGE=1+", "PEPMASS=97\nCHARGE=1+")


def test_a_file_that_only_a_plus_charge_makes_mixed_is_doubted_once(write, spectra):
    rows, (note,) = spectra(write("a.mgf", MIXED_BY_CHARGE))
    assert (len(rows), note.cause, note.place) == (3, schema.UNSURE_POLARITY, "line 5")
    assert "2 positive beside 1 negative" in note.detail and "IONMODE=negative" in note.detail


@pytest.mark.parametrize(("mode", "polarities"), [("negative", [-1, -1, -1]), ("positive", [-1, 1, 1])])
def test_the_line_that_the_doubt_names_settles_it(write, spectra, mode, polarities):
    rows, skipped = spectra(write("a.mgf", f"IONMODE={mode}\n{MIXED_BY_CHARGE}"))
    assert ([row["polarity"] for row in rows], skipped) == (polarities, [])
