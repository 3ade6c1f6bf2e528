"""MGF and MSP as tools write them, and the settling step that all formats share."""

import pytest

from casmi_eval.errors import InputError
from casmi_eval.io import schema

PEAKS = ([83.06, 110.07], [120.0, 340.0])


def mgf(*fields, peaks="83.06 120\n110.07 340"):
    return "\n".join(["BEGIN IONS", *fields, peaks, "END IONS", ""])


def msp(name="a", *fields, peaks="Num Peaks: 2\n83.06 120\n110.07 340"):
    return "\n".join([f"Name: {name}", "PrecursorMZ: 195.1", "Ion_mode: P", *fields, peaks, ""])


@pytest.mark.parametrize(
    ("fields", "adduct", "polarity"),
    [
        (["CHARGE=0-"], None, -1),
        (["CHARGE=-0"], None, -1),
        (["CHARGE=+0"], None, 1),
        (["CHARGE=-1"], None, -1),
        (["CHARGE=-1+"], None, -1),
        (["CHARGE=1", "IONMODE=neg"], None, -1),
        (["IONMODE=ESI+"], None, 1),
        (["ION_MODE=-"], None, -1),
        (["POLARITY=Negative"], None, -1),
        (["CHARGE=1+", "IONMODE=negative", "ADDUCT=[M-H]-"], "[M-H]-", -1),
        (["ION=[M+?]+"], None, 1),
        (["IONIZATION=[M + K]+"], "[M+K]+", 1),
        (["ADDUCT=N/A", "PRECURSOR_TYPE=M+Na"], "[M+Na]+", 1),
        (["ADDUCT=M", "IONMODE=positive"], "[M]+", 1),
        (["NAME=Sucrose [M+Na]+ 20 eV"], "[M+Na]+", 1),
        (["NAME=Sucrose M+Na", "ADDUCT=M+H"], "[M+H]+", 1),
        (["NAME=Aflatoxin M1", "CHARGE=1+"], None, 1),
        (["NAME=Pioglitazone M-II", "CHARGE=1+"], None, 1),
    ],
)
def test_adduct_and_polarity(write, spectra, fields, adduct, polarity):
    (row,), skipped = spectra(write("a.mgf", mgf("PEPMASS=195.1", *fields)))
    assert (row["adduct"], row["polarity"], skipped) == (adduct, polarity, [])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (["PEPMASS=195.1", "CHARGE=1"], schema.NO_POLARITY),
        (["PEPMASS=195.1", "CHARGE=1+", "IONMODE=negative"], schema.POLARITY_CONFLICT),
        (["PEPMASS=195.1", "CHARGE=1+", "ADDUCT=M-H"], schema.POLARITY_CONFLICT),
        (["CHARGE=1+"], schema.NO_PRECURSOR),
        (["PEPMASS=0", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PEPMASS=nan", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PEPMASS=1,195", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PEPMASS=195.1", "CHARGE=1+", "Num peaks=3"], schema.CUT_SHORT),
        (["PEPMASS=195.1", "CHARGE=1+", "SMILES CCO"], "unreadable line"),
        (["PEPMASS=195.1", "CHARGE=1+", "50.0"], schema.BAD_PEAK),
        (["PEPMASS=195.1", "CHARGE=1+", "50.0 nan"], schema.BAD_PEAK),
        (["PEPMASS=195.1", "CHARGE=1+", "50.0 1,200"], schema.BAD_PEAK),
        (["PEPMASS=195.1", "CHARGE=1+", "50,1,200"], schema.BAD_PEAK),
        (["PEPMASS=195.1", "CHARGE=1+", "5e9 1"], schema.MZ_OUT_OF_RANGE),
    ],
)
def test_a_bad_query_is_reported_with_its_molecule_and_spares_the_rest(write, spectra, fields, cause):
    good = mgf("FEATURE_ID=1", "PEPMASS=100", "CHARGE=1+")
    rows, (skipped,) = spectra(write("a.mgf", good + mgf("FEATURE_ID=007", *fields) + good))
    assert len(rows) == 2
    assert (skipped.place, skipped.cause, skipped.molecule_id) == ("line 8", cause, "007")


@pytest.mark.parametrize("fields", [["ADDUCT=[M+Xx]-"], ["ADDUCT=odd", "CHARGE=1-"], ["CHARGE=2-"]])
def test_an_unknown_adduct_is_reported_and_its_spectrum_kept(write, spectra, fields):
    (row,), (note,) = spectra(write("a.mgf", mgf("PEPMASS=195.1", *fields)))
    assert (row["adduct"], row["polarity"], note.cause) == (None, -1, schema.UNKNOWN_ADDUCT)


@pytest.mark.parametrize(
    ("text", "energies"),
    [
        ("20", [20]),
        ("-20 V", [20]),
        ("20,5 eV", [20.5]),
        ("Ramp 15-40 eV", [15, 40]),
        ("[20.0, 45.0]", [20, 45]),
        ("45 % (nominal)", [22.5]),
        ("25,45,65% (stepped)", [12.5, 22.5, 32.5]),
        ("35HCD", [17.5]),
        ("NCE=35% 19eV", [19]),
        ("N/A", None),
    ],
)
def test_collision_energies_are_in_ev(write, spectra, text, energies):
    (row,), _ = spectra(write("a.mgf", mgf("PEPMASS=250", "CHARGE=1+", f"COLLISION_ENERGY={text}")))
    assert row["collision_energy_ev"] == energies


@pytest.mark.parametrize(
    "peaks",
    [
        "83,06\t120\n110,07\t340,0",
        "83.06,120\n110.07, 340",
        "83.06;120\n110.07;340",
        "83.06:120 110.07:340",
        "(83.06 120) (110.07 340)",
        "83.06 120 110.07 340",
        "83.06 120 5000 3\n110.07 340 6000 4",
        '83.06 1.2E2 "a; 1 2"\n110.07 340 C5H8N3+;C4H4/0.2ppm',
        "\n83.06 120 mass=1\n\n110.07 340 # note",
    ],
)
def test_peak_layouts(write, spectra, peaks):
    (row,), skipped = spectra(write("a.msp", msp(peaks=f"Num Peaks: 2\n{peaks}")))
    assert ((row["mzs"], row["intensities"]), skipped) == (PEAKS, [])


def test_four_numbers_on_a_line_need_a_count(write, spectra):
    rows, (skipped,) = spectra(write("a.msp", msp(peaks="83.06 120 110.07 340")))
    assert not rows
    assert "one peak or several" in skipped.detail


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("peaks", ["Num Peaks: 0", "Formula: C2H6O"])
def test_an_empty_msp_record_keeps_its_label(write, spectra, peaks, gap):
    rows, _ = spectra(write("a.msp", msp("a", "SMILES: CCO", peaks=peaks) + gap + msp("b")))
    assert [(row["name"], row["smiles"], len(row["mzs"])) for row in rows] == [("a", "CCO", 0), ("b", None, 2)]


def test_msp_fields_in_comments_and_nist_synonyms(write, spectra):
    text = 'Name: a\nSynon: $:03[M+Na]+\nComments: Parent=217.07 "computed SMILES=CCO" "instrument type=QTOF"\n1 2\n'
    (row,), _ = spectra(write("a.msp", text), "library")
    assert [row[key] for key in ("adduct", "precursor_mz", "smiles", "instrument")] == [
        "[M+Na]+",
        217.07,
        "CCO",
        "QTOF",
    ]


def test_mgf_header_gives_defaults_but_no_label(write, spectra):
    text = "COM=run\nCHARGE=1+\nSMILES=CCO\n" + mgf("PEPMASS=100") + mgf("PEPMASS=100", "ADDUCT=[M-H]-")
    rows, skipped = spectra(write("a.mgf", text))
    assert ([(row["polarity"], row["smiles"]) for row in rows], skipped) == ([(1, None), (-1, None)], [])


@pytest.mark.parametrize("mark", ["BEGIN IONS\n", "END IONS\n"])
def test_a_block_without_its_mark_does_not_leak_into_the_next(write, spectra, mark):
    first = mgf("PEPMASS=100", "CHARGE=1+", "SMILES=CCO").replace(mark, "")
    (row,), (skipped,) = spectra(write("a.mgf", first + mgf("PEPMASS=200", "CHARGE=1+")))
    assert (row["precursor_mz"], row["smiles"], len(row["mzs"]), skipped.cause) == (200, None, 2, schema.CUT_SHORT)


def test_joined_files_read_as_both(write, spectra):
    one = "\ufeff" + mgf("PEPMASS=100", "CHARGE=1+").rstrip().replace("\n", "\r")
    rows, skipped = spectra(write("a.txt", one + one))
    assert ([row["mzs"] for row in rows], skipped) == ([PEAKS[0]] * 2, [])


def test_a_library_needs_a_label_but_no_precursor(write, spectra):
    labels = ["SMILES=CCO", "SMILES=N/A", "INCHI=InChI=1S/nonsense", "SMILES=1S/CH4O/c1-2/h2H,1H3"]
    rows, skipped = spectra(write("lab.mgf", "".join(mgf("CHARGE=1+", label) for label in labels)), "library")
    assert [(row["smiles"], row["precursor_mz"], row["source"]) for row in rows] == [
        ("CCO", None, "lab.mgf"),
        ("CO", None, "lab.mgf"),
    ]
    assert [record.cause for record in skipped] == [schema.NO_LABEL, "unparseable InChI"]


def test_default_grouping(write, spectra):
    blocks = [
        ("MOLECULE_ID=NA", "FEATURE_ID=1", "PEPMASS=100", "CHARGE=1+"),
        ("FEATURE_ID=01", "TITLE=x", "PEPMASS=100", "CHARGE=1+"),
        ("TITLE=sugar", "PEPMASS=365.1054", "ADDUCT=M+Na"),
        ("TITLE=sugar", "PEPMASS=341.1089", "ADDUCT=M-H"),
        ("TITLE=sugar", "PEPMASS=179.0561", "ADDUCT=M-H"),
        ("TITLE=Unknown", "PEPMASS=100", "CHARGE=1+"),
        ("TITLE=Unknown", "PEPMASS=100", "CHARGE=1+", "SCANS=9"),
        ("TITLE=Unknown", "PEPMASS=200", "CHARGE=1+", "SCANS=9"),
    ]
    rows, _ = spectra(write("a.mgf", "".join(mgf(*block) for block in blocks)))
    assert [row["molecule_id"] for row in rows] == ["NA", "01", "sugar", "sugar", "sugar#2", "spectrum_6", "9", "9#8"]


def test_grouping_by_a_named_field(write, spectra):
    path = write("run.mgf", mgf("Vial_No=A1", "PEPMASS=100", "CHARGE=1+") + mgf("PEPMASS=100", "CHARGE=1+"))
    (row,), (skipped,) = spectra(path, group_by="vial no")
    assert (row["molecule_id"], skipped.cause) == ("A1", schema.NO_MOLECULE_ID)
    assert [row["molecule_id"] for row in spectra(path, group_by="file")[0]] == ["run", "run"]
    with pytest.raises(InputError, match=r"no spectrum has the field 'well'.*vialno"):
        spectra(path, group_by="well")


def test_feature_numbers_of_two_files_stay_apart(write, spectra):
    first = write("a.mgf", mgf("FEATURE_ID=1", "PEPMASS=100", "CHARGE=1+"))
    first.with_name("b.mgf").write_bytes(first.read_bytes())
    rows, _ = spectra(first.parent)
    assert [(row["molecule_id"], row["place"]) for row in rows] == [("a:1", 1), ("b:1", 2)]
