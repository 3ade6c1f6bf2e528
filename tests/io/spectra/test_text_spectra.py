"""MGF and MSP as tools write them, and the settling step that all formats share."""

import pytest

from casmi_eval.io import schema
from casmi_eval.support.errors import InputError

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
        (["CHARGE=1+", "IONMODE=negative"], None, -1),
        (["CHARGE=0+", "IONMODE=ESI", "POLARITY=neg"], None, -1),
        (["CHARGE=1+", "ADDUCT=[M-H]-"], "[M-H]-", -1),
        (["polarity=0"], None, -1),
        (["polarity=1", "CHARGE=1"], None, 1),
        (["polarity=0", "CHARGE=1+", "ADDUCT=M"], "[M]-", -1),
        (["polarity=0", "ADDUCT=[M+H]+"], "[M+H]+", 1),
        (["TITLE=Cmpd 3, +MS2(195.1), 20eV, 1.2min"], None, 1),
        (["TITLE=Cmpd 3, -MS2(195.1), 20eV, 1.2min", "CHARGE=1+"], None, -1),
        (["TITLE=-MSn(195.1), 1.2 min", "NAME=a"], None, -1),
        (["TITLE=FTMS - p ESI d Full ms2 195.10@hcd30.00", "CHARGE=1+"], None, -1),
        (["TITLE=-ESI Product Ion (rt: 1.2 min)"], None, -1),
        (["TITLE=LC-MS2(sample 1), LC-ESI MS/MS", "CHARGE=1+"], None, 1),
        (["NAME=LPC M-CH3", "IONMODE=negative"], "[M-CH3]-", -1),
        (["NAME=Tyrosine M-NH3+H"], "[M-NH3+H]+", 1),
        (["NAME=Acid M-CO2-H"], "[M-CO2-H]-", -1),
        (["NAME=Sucrose (M+Na)"], "[M+Na]+", 1),
        (["NAME=Sucrose M+H-2(H2O)"], "[M-2H2O+H]+", 1),
        (["NAME=Sucrose M+H -H2O"], "[M-H2O+H]+", 1),
        (["NAME=Sucrose [M + H - H2O]+"], "[M-H2O+H]+", 1),
        (["NAME=Sucrose [M+H]+ -H2O"], "[M-H2O+H]+", 1),
        (["NAME=Sucrose [M+H]+[-H2O]"], "[M-H2O+H]+", 1),
        (["NAME=Sucrose [M+H]-H2O"], "[M-H2O+H]+", 1),
        (["NAME=Sucrose [M+H]+ - 20 eV"], "[M+H]+", 1),
        (["NAME=Sucrose [M+H]+ - HCD"], "[M+H]+", 1),
        (["NAME=Sucrose [M+H]+ - POS"], "[M+H]+", 1),
        (["NAME=Sucrose [M-H]- - QTOF"], "[M-H]-", -1),
        (["NAME=Sucrose_[M+2H]2+_20eV"], "[M+2H]2+", 1),
        (["NAME=Metabolite M-B1", "CHARGE=1+"], None, 1),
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
        (["PEPMASS=195.1", "CHARGE=1-", "IONMODE=positive"], schema.POLARITY_CONFLICT),
        (["PEPMASS=195.1", "CHARGE=1+", "polarity=-1"], schema.POLARITY_CONFLICT),
        (["PEPMASS=195.1", "IONMODE=0"], schema.NO_POLARITY),
        (["PEPMASS=120.08 999 166.08", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PEPMASS=120.08 999 166.08 240", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PRECURSOR_MZ=120.08 999", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PRECURSOR_MZ=120.08; 166.08", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PRECURSOR_MZ=120.08,166.08", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PRECURSOR_MZ=818.59/744.1", "CHARGE=1+"], schema.NO_PRECURSOR),
        (["PRECURSOR_MZ=[[120.08, 999], [166.08, 240]]", "CHARGE=1+"], schema.NO_PRECURSOR),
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


@pytest.mark.parametrize("fields", [["ADDUCT=[M+Xx]-"], ["ADDUCT=odd", "CHARGE=1-"]])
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
        ("scaled 80 (m/z=200)", [80]),
        ("scaled 80 (m/z=200) to 110 (m/z=120)", [80, 110]),
        ("scaled by m/z", None),
        ("Ramp 22,9-34.3 eV", [22.9, 34.3]),
        ("Ramp 22.9-34,3", [22.9, 34.3]),
        ("Ramp 22,95-34,35 eV", [22.95, 34.35]),
        ("20,5; 30,5", [20.5, 30.5]),
        ("35,00", [35]),
        ("0,5,10", [0, 5, 10]),
        ("20,50", [20, 50]),
        ("35 +/- 15 V", [20, 50]),
        ("CE 35, CES 15", [20, 50]),
        ("30 eV (MS2, N2)", [30]),
        ("30 (resonance)", [30]),
        ("hcd30.00", [15]),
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


@pytest.mark.parametrize(("field", "energies"), [("TITLE=Cmpd 1, -MS2(250.0), 25.0eV, 1.2min", [25]), ("NCE=40", [20])])
def test_energies_in_other_fields(write, spectra, field, energies):
    (row,), _ = spectra(write("a.mgf", mgf("PEPMASS=250", "CHARGE=1-", field)))
    assert row["collision_energy_ev"] == energies


def test_of_two_adducts_the_one_that_parses_is_kept(write, spectra):
    (row,), (note,) = spectra(write("a.mgf", mgf("PEPMASS=760.5", "ADDUCT=[M-H]-/[M-Ser]-")))
    assert (row["adduct"], note.cause) == ("[M-H]-", schema.SEVERAL_ADDUCTS)


@pytest.mark.parametrize("charge", ["2-", "2- and 3-", "2-,3-", "12-"])
@pytest.mark.parametrize("is_above_block", [False, True])
def test_multiple_charges_without_an_adduct_are_reported(write, spectra, charge, is_above_block):
    text = f"CHARGE={charge}\n" + mgf("PEPMASS=500") if is_above_block else mgf("PEPMASS=500", f"CHARGE={charge}")
    (row,), (note,) = spectra(write("a.mgf", text))
    assert (row["polarity"], note.cause) == (-1, schema.MULTIPLE_CHARGE)


@pytest.mark.parametrize(
    "field",
    [
        "PEPMASS=1195.1 9.5e3 1+",
        "PEPMASS=(1195.1, 9000.0, None)",
        "PEPMASS=1195,1\t9000,5",
        "PRECURSOR_MZ=1,195.1",
        "PRECURSOR_MZ=1195.1 m/z",
        "PRECURSOR_MZ=1195.1 [2M+H]+",
        "PRECURSOR_MZ=1195.1, 1195.1",
    ],
)
def test_one_precursor_beside_other_words(write, spectra, field):
    (row,), skipped = spectra(write("a.mgf", mgf(field, "CHARGE=1+")))
    assert (row["precursor_mz"], skipped) == (1195.1, [])


def test_a_library_spectrum_loses_an_unreadable_precursor_with_a_word(write, spectra):
    (row,), (note,) = spectra(write("a.mgf", mgf("PRECURSOR_MZ=47 999 29 20", "CHARGE=1+", "SMILES=CCO")), "library")
    assert (row["precursor_mz"], note.cause) == (None, schema.BAD_LIBRARY_PRECURSOR)


def test_the_mode_above_the_blocks_beats_only_a_plus_charge(write, spectra):
    blocks = [mgf("PEPMASS=100", field) for field in ("CHARGE=1+", "ADDUCT=M+H", "IONMODE=positive")]
    rows, skipped = spectra(write("a.mgf", "IONMODE=negative\n" + "".join(blocks)))
    assert ([row["polarity"] for row in rows], skipped) == ([-1, 1, 1], [])


@pytest.mark.parametrize("key", ["ORGANISM", "ORGANISM_NAME"])
def test_gnps_names_its_library_as_the_organism(write, spectra, key):
    blocks = [mgf("PEPMASS=47", "CHARGE=1+", f"{key}=BMDMS", f"SPECTRUM_ID={name}") for name in ("CCMSLIB01", "own")]
    assert [row["source"] for row in spectra(write("a.mgf", "".join(blocks)))[0]] == ["BMDMS", "a.mgf"]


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
    assert [(row["polarity"], row["smiles"]) for row in rows] == [(1, None), (-1, None)]
    assert [record.cause for record in skipped] == [schema.UNSURE_POLARITY]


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
