"""The precursor and the energy of an mzML scan."""

import pytest

from casmi_eval.io import schema
from casmi_eval.io.queries import read_queries
from casmi_eval.support.errors import InputError


def term(accession, value="", unit=""):
    return f'<cvParam accession="MS:{accession}" value="{value}" unitName="{unit}"/>'


def precursor(selected=None, target=None, offset=None, ion="", activation=""):
    window = "" if target is None else term(1000827, target)
    window += "" if offset is None else term(1000828, offset) + term(1000829, offset)
    ion += "" if selected is None else term(1000744, selected)
    return (
        f"<precursor><isolationWindow>{window}</isolationWindow><selectedIon>{ion}</selectedIon>"
        f"<activation>{activation}</activation></precursor>"
    )


def mzml(*scans, content=""):
    spectra = "".join(f"<spectrum>{scan}{term(1000511, 2)}{term(1000130)}</spectrum>\n" for scan in scans)
    return f"<mzML><fileContent>{content}</fileContent><run><spectrumList>{spectra}</spectrumList></run></mzML>"


@pytest.mark.parametrize(
    ("scan", "precursor_mz"),
    [
        (precursor(0, 181.072, 0.5), 181.072),
        (precursor("", 181.072), 181.072),
        (precursor(179.0563, 181.072), 181.072),
        (precursor(180.0642, 181.072, 0.5), 181.072),
        (precursor(183.1, 181.072, 1), 181.072),
        (precursor(180.0686, 181.072, 0.5), 180.0686),  # The 13C peak was isolated.
        (precursor(181.072, 181.1, 0), 181.072),
        (precursor(181.072, 0, 0), 181.072),
        (precursor(181.072, 181.072, 4.5), 181.072),
        (precursor(981.072, 981.072, 7, ion=term(1000041, 1)), 981.072),
        (precursor(181.072, 181.072, 0.5) * 3, 181.072),
    ],
)
def test_the_precursor_is_the_ion_that_was_isolated(write, spectra, scan, precursor_mz):
    (row,), skipped = spectra(write("a.mzML", mzml(scan)))
    assert (row["precursor_mz"], skipped) == (precursor_mz, [])


@pytest.mark.parametrize(
    "text",
    [
        mzml(precursor(412.5, 412.5, 12.5, ion=term(1000041, 1))),
        mzml(precursor(None, 405, 3)),
        mzml(precursor(404.4337, 404.4337, 4) + term(1000512, "FTMS + p ESI Full ms2 404.4337@hcd30.00")),
        mzml(precursor(625) + term(1000501, 50) + term(1000500, 1200)),
        mzml(precursor(401, 401, 1), content=term(1003215)),
        mzml(term(1003159)),
        mzml(precursor(181.072, 181.072, 0.5) + precursor(195.0877, 195.0877, 0.5)),
    ],
    ids=["SWATH", "narrow", "Thermo", "MSe", "declared", "no isolation", "multiplexed"],
)
def test_a_scan_of_many_precursors_is_reported(write, spectra, text):
    rows, (skipped,) = spectra(write("a.mzML", text))
    assert (rows, skipped.cause) == ([], schema.NO_ISOLATION)


def test_a_run_of_such_scans_is_refused_for_that_and_not_for_its_survey_scans(write):
    with pytest.raises(InputError, match=r"First cause: .*no isolated precursor"):
        read_queries([write("a.mzML", mzml(term(1000511, 1), precursor(525, 525, 475)))], None)


@pytest.mark.parametrize(
    ("terms", "energies"),
    [
        (term(1000045, 30) + term(1002013, 20) + term(1002014, 40), [20, 40]),
        (term(1002218, 20) + term(1002219, 40), [10, 20]),
        (term(1000045, 10) + term(1000045, 20) + term(1000045, 40), [10, 20, 40]),
        (term(1000045, -30) * 2, [30]),
        (term(1000138, 20) + term(1000138, 60), [10, 30]),
        (term(1000045, 30, "percent"), [15]),
        (term(1000045, 30) + term(1000512, "FTMS + c ESI d Full ms2 250.00@cid30.00"), [15]),
        (term(1000045, 30) + term(1000512, "+ c ESI Full ms2 250.00@cid30.00"), [30]),
        (term(1000512, "FTMS + c ESI d Full ms2 250.00@hcd40.00"), [20]),
        (term(1000045), None),
    ],
)
def test_energies(write, spectra, terms, energies):
    (row,), _ = spectra(write("a.mzML", mzml(precursor(250, activation=terms))))
    assert row["collision_energy_ev"] == energies


def test_possible_charges_that_are_all_multiple_are_reported(write, spectra):
    _, (note,) = spectra(write("a.mzML", mzml(precursor(250, ion=term(1000633, 2) + term(1000633, 3)))))
    assert note.cause == schema.MULTIPLE_CHARGE


def test_scans_of_one_title_are_split_by_their_time(write, spectra):
    times = [(100, "second"), (1.8, "minute"), (400, "second")]
    scans = [precursor(250) + term(1000796, "a") + term(1000016, *time) for time in times]
    assert [row["molecule_id"] for row in spectra(write("a.mzML", mzml(*scans)))[0]] == ["a", "a", "a#2"]
