"""The instrument that a reader gives, and the family that it falls into."""

from pathlib import Path

import pytest

from casmi_eval.library.conditions import instrument_family

EXPORTS = Path(__file__).parents[2] / "data" / "exports"
NAMES = {
    "QTOF": [
        "quadrupole, time-of-flight",
        "6520 Quadrupole Time-of-Flight LC/MS",
        "Agilent 6545",
        "micrOTOF-Q II",
        "Xevo G2-XS",
        "QSTAR Elite",
        "LCMS-IT-TOF, quadrupole ion trap, time-of-flight",
        "impact II, quadrupole",
    ],
    "Orbitrap": [
        "LTQ Orbitrap Velos",
        "Orbitrap Fusion, quadrupole, orbitrap",
        "LTQ FT, linear ion trap, fourier transform ion cyclotron resonance",
        "Q Exactive, quadrupole",
        "Orbitrap Astral, quadrupole, asymmetric track lossless time-of-flight analyzer",
        "IT-FT/ion trap with FTMS",
        "LC-ESI-QFT",
        "ESI-FTICR",
        "Hybrid FT",
        "HCD",
        "LC-ESI-HCD; Velos",
    ],
    "unit resolution": [
        "Xevo TQ-S micro",
        "TQ-S micro",
        "Quattro micro",
        "API 4000",
        "amaZon SL",
        "QTRAP 6500",
        "direct infusion, triple quadrupole",
        "LTQ Orbitrap Velos, radial ejection linear ion trap",
        "Orbitrap Fusion Lumos, quadrupole, radial ejection linear ion trap",
        "Orbitrap Elite (ion trap)",
    ],
    "other": ["electron impact sector", "drift tube", "microflex"],
}


@pytest.mark.parametrize("family", NAMES)
def test_families(family):
    assert {name: instrument_family(name) for name in NAMES[family]} == dict.fromkeys(NAMES[family], family)


@pytest.mark.parametrize(
    ("name", "family", "energy_ev"),
    [("agilent_qtof.mzML", "QTOF", 30), ("ion_trap_cid.mzML", "unit resolution", 13.66)],
)
def test_an_mzml_scan_goes_by_its_analyser(spectra, name, family, energy_ev):
    (row,), _ = spectra(EXPORTS / name)
    assert (instrument_family(row["instrument"]), row["collision_energy_ev"]) == (family, [energy_ev])


@pytest.mark.parametrize(
    ("analyser", "scan_filter", "family"),
    [("orbitrap", "ITMS", "unit resolution"), ("radial ejection linear ion trap", "FTMS", "Orbitrap")],
)
def test_the_filter_corrects_the_configuration(write, spectra, analyser, scan_filter, family):
    text = (EXPORTS / "ion_trap_cid.mzML").read_text()
    text = text.replace("radial ejection linear ion trap", analyser).replace("ITMS", scan_filter)
    (row,), _ = spectra(write("a.mzML", text))
    assert instrument_family(row["instrument"]) == family


def test_an_analyser_beside_the_energy(write, spectra):
    text = "Name: a\nPrecursorMZ: 99\nIon_mode: P\nInstrument_type: LC-ESI-ITFT\nCollision_energy: 35 eV IT-MS\n1 2\n"
    (row,), _ = spectra(write("a.msp", text))
    assert instrument_family(row["instrument"]) == "unit resolution"
