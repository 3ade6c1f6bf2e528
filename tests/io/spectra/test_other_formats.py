"""SIRIUS, MS-DIAL, mzVault, CFM-ID, SD files, tables, and the formats that are only named."""

import gzip
from pathlib import Path

import pytest

from casmi_eval.io import schema
from casmi_eval.io.spectra import formats
from casmi_eval.io.spectra.reading import check_spectra_file, spectra_format
from casmi_eval.io.spectra.record import TextRecord
from casmi_eval.support.errors import InputError

EXPORTS = Path(__file__).parents[2] / "data" / "exports"
PEAKS = ([83.06, 110.07], [120.0, 340.0])


def values(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_sirius_compounds_and_their_spectra(write, spectra):
    text = (
        ">compound unknown\n>parentmass 181.072\n>charge 1\n>instrumentation Orbitrap\n#note\n"
        ">ms2\n>collision 10\n50 1 #C4H2\n>collision 20-40 eV\n>ms2\n60 1\n70 2\n>ms1peaks\n181.072 9\n"
        ">compound b\n>ms2peaks\n80 1\n90 2\n>parentmass 193.05\n>ionization [M + ?]-\n"
        ">compound c\n>parentmass 99\n>ion [M+Na]+\n>ms1\n99 1\n"
    )
    rows, skipped = spectra(write("a.ms", text))
    assert values(rows, "molecule_id", "polarity", "adduct", "collision_energy_ev", "mzs", "instrument") == [
        ("spectrum_1", 1, None, [10], [50], "Orbitrap"),
        ("spectrum_1", 1, None, [20, 40], [60, 70], "Orbitrap"),
        ("b", -1, None, None, [80, 90], None),
        ("c", 1, "[M+Na]+", None, [], None),
    ]
    assert [record.cause for record in skipped] == [schema.NOT_MS2] * 2


def test_sirius_peaks_of_no_level_are_reported(write, spectra):
    rows, (skipped,) = spectra(write("a.ms", ">compound a\n>parentmass 99\n>charge 1\n50 1\n"))
    assert (rows, skipped.molecule_id, skipped.cause) == ([], "a", "unreadable line")


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("survey", ["Num Peaks: 0\n", "Num Peaks: 1\n99 1\n"])
def test_mat_blocks_share_the_fields_above_them(write, spectra, gap, survey):
    blocks = [
        "NAME: Unknown\nPRECURSORMZ: 99\nIONMODE: Negative\nCOLLISIONENERGY: 10\nSMILES: CCO\n",
        f"MSTYPE: MS1\n{survey}",
        "MSTYPE: MS2\nNum Peaks: 1\n50 1\n",
        "MSTYPE: MS2\nCOLLISIONENERGY: 40\nNum Peaks: 1\n60 1\n",
        "NAME: b\nPRECURSORMZ: 88\nIONMODE: Positive\nMSTYPE: MS2\nNum Peaks: 1\n70 1\n",
        f"MSTYPE: MS1\n{survey}",
    ]
    rows, skipped = spectra(write("a.mat", gap.join(blocks)))
    assert values(rows, "molecule_id", "precursor_mz", "collision_energy_ev", "smiles", "mzs") == [
        ("spectrum_2", 99, [10], "CCO", [50]),
        ("spectrum_2", 99, [40], "CCO", [60]),
        ("b", 88, None, None, [70]),
    ]
    assert [record.cause for record in skipped] == [schema.NOT_MS2] * 2


def test_records_that_start_with_their_level_share_nothing(write, spectra):
    record = "MSTYPE: MS2\nPRECURSORMZ: 99\nIONMODE: P\n{}Num Peaks: 1\n50 1\n"
    rows, _ = spectra(write("a.msp", record.format("SMILES: CCO\n") + record.format("")))
    assert values(rows, "smiles") == [("CCO",), (None,)]


def test_mzvault_with_empty_terms_and_decimal_commas(write, spectra):
    text = (
        "#PSI Spectral Library Format\nMS:1009003|Name = PC 16:0\nMS:1009100|CASNo = \n"
        "MS:1000744|Selected Ion m/z = 138,09134\nPrecursor_type = \nMS:1000073|Electrosprary ionization\n"
        "MS:1000129|Negative scan\nMS:1009006|number of peaks = 1\n50,1005 71,18\n"
    )
    rows, skipped = spectra(write("a.txt", text * 2))
    assert values(rows, "name", "precursor_mz", "polarity", "mzs") == [("PC 16:0", 138.09134, -1, [50.1005])] * 2
    assert skipped == []


def test_cfm_id_polarity_and_energies(write, spectra):
    text = (EXPORTS / "cfmid_predicted.msp").read_text().replace("+ve", "-ve").replace(" 140", " 140 3 4 (0.7 0.3)")
    rows, skipped = spectra(write("a.msp", text), "library")
    assert (values(rows, "polarity", "collision_energy_ev"), skipped) == ([(-1, [10]), (-1, [20])], [])


def test_sdf_spectra_whose_structure_is_in_a_comment_or_unusable(write, spectra):
    empty = "a\n\n\n  0  0  0  0  0  0  0  0  0  0999 V2000\nM  END\n"
    broken = empty.replace("  0  0", "  1  0", 1)
    fields = "> <COMMENT>\n{}ion mode=positive\n\n> <PRECURSOR M/Z>\n47\n\n> <MASS SPECTRAL PEAKS>\n29 1\n\n$$$$\n"
    path = write("a.sdf", empty + fields.format("computed SMILES=CCO\n") + broken + fields.format(""))
    rows, (skipped,) = spectra(path, "library")
    assert (values(rows, "name", "smiles", "mzs"), skipped.cause) == ([("a", "CCO", [29])], "unparseable molfile")
    assert len(spectra(path)[0]) == 2


def test_an_sd_file_of_spectra_is_a_list_of_structures_too(structures):
    assert values(structures(EXPORTS / "spectra_in_sdf.sdf")[0], "name") == [("theobromine",), ("ferulic acid",)]


def test_chebi_gives_its_compound_id_and_falls_back_on_the_molfile(write, structures):
    text = (EXPORTS / "chebi_structures.tsv").read_text().replace("smiles", "a").replace("standard_inchi\t", "b\t")
    rows, skipped = structures(write("a.tsv", text))
    caffeine = "Cn1c(=O)c2c(ncn2C)n(C)c1=O"
    assert (values(rows, "database_id", "smiles"), skipped) == ([("27732", caffeine), ("27733", caffeine)], [])


@pytest.mark.parametrize(
    "text",
    [
        'precursor_mz,adduct,mzs,intensities\n195.1,M+H,"83.06,110.07","120,340"',
        'precursor_mz,adduct,ms2_mzs,ms2_normalized_intensities\n195.1,M+H,"[ 83.06\n 110.07]",[120. 340.]',
        'precursor_mz,adduct,mzs,intensities\n195.1,M+H,"[np.float64(83.06), np.float64(110.07)]","[120, 340]"',
        'precursorMz,adduct,mz,intensity\n195.1,M+H,"c(83.06, 110.07)","c(120, 340)"',
        "precursor_mz,adduct,mzs,intensities\n195.1,M+H,83.06;110.07,120|340",
        "Precursor m/z;Adduct;mzs;intensities\n195,1;M+H;83,06 110,07;120,0 340,0",
        'precursor_mz,adduct,peaks_json\n195.1,M+H,"[[83.06, 120], [110.07, 340]]"',
        'precursor_mz,adduct,peaks\n195.1,M+H,"[(83.06, 120), (110.07, 340)]"',
        "precursor_mz,adduct,spectrum\n195.1,M+H,83.06 120;110.07 340",
        "\tClass\n\tBatch\nAlignment ID\tAverage Mz\tAdduct type\tMS/MS spectrum\n"
        "0\t195.1\t[M+H]+\t83.06:120 110.07:340",
        "precursor_mz,adduct,mz,intensity,formula\n195.1,M+H,83.06,120,C4H7N2\n195.1,M+H,110.07,340,C5H8N3",
        "precursor_mz;adduct;mz;intensity\n195,1;M+H;83,06;120\n195,1;M+H;110,07;340",
    ],
)
def test_table_layouts(write, spectra, text):
    rows, skipped = spectra(write("a.csv", text + "\n"))
    assert (values(rows, "precursor_mz", "adduct", "mzs", "intensities"), skipped) == ([(195.1, "[M+H]+", *PEAKS)], [])


def test_rows_of_peaks_are_gathered_in_any_order(write, spectra):
    text = "name,precursor_mz,adduct,ce,mz,intensity\na,99,M+H,10,50,1\na,99,M+H,20,55,1\na,99,M+H,10,60,1\n"
    assert values(spectra(write("a.csv", text))[0], "molecule_id", "mzs") == [("a", [50, 60]), ("a", [55])]


def test_faulty_rows_are_reported_in_order(write, spectra):
    lists = ["50,1", "50,60,1,2", "[50 ... 60],[1 ... 2]", "50 60,1", "50 x,1 2", ",", "50,1"]
    text = "precursor_mz,adduct,mzs,intensities\n" + "".join(f"99,M+H,{cells}\n" for cells in lists)
    rows, skipped = spectra(write("a.csv", text))
    assert values(rows, "place", "mzs") == [(2, [50]), (7, []), (8, [50])]
    causes = ["more fields than the header", schema.BAD_PEAK, schema.UNEQUAL_ARRAYS, schema.BAD_PEAK]
    assert [record.cause for record in skipped] == causes


@pytest.mark.parametrize("header", ["smiles,mz,intensity", "smiles,precursor_mz,num_peaks", "smiles,spectrum"])
def test_other_tables_are_no_spectra(write, header):
    assert spectra_format(write("a.csv", f"{header}\nCCO,1,2\n")) is None


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.xml", b'<?xml version="1.0"?>\n<mzXML xmlns="x">', "mzXML is not read.*msconvert"),
        ("a.mzML", b'<?xml version="1.0"?>\n<mzXML xmlns="x">', "mzXML is not read"),
        ("a.mzXML.gz", gzip.compress(b"<scan/>"), "mzXML is not read"),
        ("a.txt", b"H\tExtractor\tx\nS\t1\t1\t195.08\nZ\t1\t195.08\n83.06 120\n", r"\.ms2.*msconvert"),
        ("a.cef", b'<CEF version="1.0.0.0">', "CEF is not read.*MassHunter"),
        ("a.RAW", b"\x01\xa1" + "Finnigan".encode("utf-16-le"), "Thermo.*msconvert"),
        ("a.wiff", b"\xd0\xcf\x11\xe0\0", "SCIEX.*msconvert"),
        ("a.db", b"SQLite format 3\0", "mzVault.*export"),
        ("a.mat", b"MATLAB 5.0 MAT-file\0", "MATLAB"),
    ],
)
def test_a_known_format_that_is_not_read_is_named(write, spectra, structures, name, content, words):
    path = write(name, content)
    for read in (spectra, structures, spectra_format, lambda path: check_spectra_file(path, "library")):
        with pytest.raises(InputError, match=words):
            read(path)
    for read in (spectra, structures):
        with pytest.raises(InputError, match=words):
            read(path.parent)


@pytest.mark.parametrize(
    ("file", "words"),
    [("a.d/AcqData/MSScan.bin", "Agilent"), ("a.d/analysis.tdf", "Bruker"), ("a.raw/_FUNC001.DAT", "Waters")],
)
def test_a_vendors_folder_is_named(tmp_path, spectra, file, words):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_bytes(b"\0")
    folder = next(tmp_path.iterdir())
    for read, path in ((spectra, folder), (spectra_format, folder), (spectra, tmp_path)):
        with pytest.raises(InputError, match=f"{words}.*msconvert"):
            read(path)


def test_beside_spectra_such_a_file_is_counted(write, spectra):
    path = write("a.mzXML", "<mzXML>")
    path.with_name("b.mgf").write_bytes((EXPORTS / "mobility_key.mgf").read_bytes())
    (row,), (skipped,) = spectra(path.parent)
    assert (row["precursor_mz"], skipped.cause) == (181.072, schema.UNREAD_FORMAT)


def test_a_format_is_a_reader_and_a_line(write, spectra, monkeypatch):
    def read_lines(member):
        for number, line in enumerate(member.lines(), 1):
            precursor_mz, adduct, peaks = line.split("~")
            record = TextRecord(number, one_peak_per_line=False)
            record.add("precursor m/z", precursor_mz)
            record.add("adduct", adduct)
            record.add_peak_line(peaks)
            yield record

    added = formats.SpectraFormat("Tilde", read_lines, lambda head: "~M+H~" in head, (".tilde",))
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, added))
    rows, _ = spectra(write("a.txt", "195.1~M+H~83.06:120 110.07:340\n"))
    assert values(rows, "adduct", "mzs", "intensities") == [("[M+H]+", *PEAKS)]
    assert spectra_format(write("a.tilde", "")) == "Tilde"
