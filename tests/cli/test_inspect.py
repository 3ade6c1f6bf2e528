import json
from pathlib import Path

import pytest

from casmi_eval.cli.main import main

INPUTS = Path(__file__).parents[1] / "data" / "inputs"
EXPECTED = {
    folder / name: reading
    for folder in (INPUTS, INPUTS.with_name("exports"), INPUTS.with_name("misread"))
    for name, reading in json.loads((folder / "expected.json").read_text()).items()
}
MESSAGES = {
    "all_ion_scans.mzML": ["no isolated precursor", "950 m/z wide", "DIA", "525 is only the middle"],
    "charge_2_and_3.mgf": ["CHARGE=2+ and 3+ without an adduct"],
    "hmdb_spectrum.xml": ["HMDB's XML is not read"],
    "older_xml.mzXML": ["mzXML is not read", "convert it to mzML"],
    "precursor_is_a_peak_list.msp": ["holds several numbers"],
    "charge_zero_no_mode.mgf": ["line 1: ionization mode is unknown", "CHARGE=0, no adduct, no IONMODE"],
    "cut_short.msp": ["line 11", "record 2 (caffeine)", "declares 4 peaks but has 2"],
    "mode_conflict.mgf": ["adduct [M-H]- contradicts IONMODE=positive"],
    "structures_unquoted_inchi.csv": ["line 2: more fields than the header", "InChI", "must be quoted"],
}


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: path.name)
def test_files_as_tools_write_them(path, capsys):
    code = main(["inspect", str(path), "--json"])
    output = capsys.readouterr()
    records = json.loads(output.out)
    if "error" in EXPECTED[path]:
        assert code == 1
        assert [words for words in (path.name, *MESSAGES[path.name]) if words not in output.err] == []
    else:
        ids = list(dict.fromkeys(record.get("molecule_id") for record in records))
        assert code == 0
        for record, expected in zip(records, EXPECTED[path], strict=True):
            record["molecule"] = ids.index(record.get("molecule_id")) + 1
            assert {key: record[key] for key in expected} == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(("options", "ids"), [([], ["41", "42"]), (["--group-by", "name"], ["Leucine", "Leucine"])])
def test_each_spectrum_shows_its_molecule_and_time(capsys, options, ids):
    assert main(["inspect", str(INPUTS.with_name("misread") / "features_share_a_name.msp"), *options]) == 0
    header, *rows = (line.split()[-3:] for line in capsys.readouterr().out.splitlines())
    assert header == ["retention_time_s", "molecule_id", "name"]
    assert rows == [["97.2000", ids[0], "Leucine"], ["117.0000", ids[1], "Leucine"]]


@pytest.mark.parametrize("text", ['<?xml version="1.0"?>\n<a/>', "<compounds>\n<c>CCO</c></compounds>", "<hmdb>\n"])
def test_any_other_xml_is_named_as_such(tmp_path, capsys, text):
    (tmp_path / "a.txt").write_text(text)
    assert main(["inspect", str(tmp_path / "a.txt")]) == 1
    assert "XML" in capsys.readouterr().err


def test_of_two_names_a_structure_has_the_nearer(capsys):
    assert main(["inspect", str(INPUTS.with_name("misread") / "two_name_columns.tsv")]) == 0
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()[1:]] == ["leucine", "isoleucine"]


def test_a_mixed_molecule_is_named_but_is_no_fault(tmp_path, capsys):
    blocks = (f"BEGIN IONS\nMOLECULE_ID=a\nPEPMASS={mz}\nADDUCT=M+H\nEND IONS\n" for mz in (195.0877, 181.072))
    (tmp_path / "a.mgf").write_text("".join(blocks))
    assert main(["inspect", str(tmp_path / "a.mgf")]) == 0
    assert "'a' has m/z 195.0877 as [M+H]+ and m/z 181.0720 as [M+H]+" in capsys.readouterr().err


def test_the_table_shows_each_record_and_what_was_left_out(capsys):
    assert main(["inspect", str(INPUTS / "sirius_ms1_blocks.mgf")]) == 0
    output = capsys.readouterr()
    assert output.out.splitlines()[1].split()[:7] == ["11", "195.0877", "-", "positive", "-", "4", "-"]
    assert "2 left out: not MS2" in output.err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.smi", "CCO\nC1CC\n", "line 2: unparseable SMILES"),
        ("a.mgf", "BEGIN IONS\nPEPMASS=47\nCHARGE=1+\nSMILES=C1CC\nEND IONS\n", "line 1: unparseable SMILES"),
        ("a.mgf", "BEGIN IONS\nPEPMASS=high\nCHARGE=1+\nEND IONS\n", "'high' is not a number"),
        ("a.json", '[{"precursor_mz": 47, "adduct": "M+H", "peaks": []}, {"pre', "cut off"),
    ],
)
def test_a_fault_is_named_beside_what_was_read(tmp_path, capsys, name, text, message):
    (tmp_path / name).write_text(text)
    assert main(["inspect", str(tmp_path / name), "--json"]) == 1
    output = capsys.readouterr()
    assert len(json.loads(output.out)) == 1
    assert message in output.err


def test_a_name_cannot_steer_the_terminal(tmp_path, capsys):
    (tmp_path / "a.smi").write_text("CCO \x1b[2Jethanol\n")
    assert main(["inspect", str(tmp_path / "a.smi")]) == 0
    assert "\\x1b[2Jethanol" in capsys.readouterr().out


def test_a_missing_file(tmp_path, capsys):
    assert main(["inspect", str(tmp_path / "a.mgf")]) == 2
    assert "does not exist" in capsys.readouterr().err
