import csv
import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from casmi_eval.io import schema
from casmi_eval.io.files import members as files
from casmi_eval.io.files.delimited import EXTRA_FIELDS
from casmi_eval.io.rankings.candidates import read_candidates, read_score_table
from casmi_eval.io.structures.reading import check_structures_file, read_structures
from casmi_eval.support.errors import InputError

INCHI = "InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3"
MOLFILE = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
ETHANOL = {
    "coconut.csv": f'identifier,canonical_smiles,standard_inchi,standard_inchi_key,name\n007,CCO,"{INCHI}",K,ethanol\n',
    "pubchemlite.csv": "Identifier,FirstBlock,PubMed_Count,SMILES,InChIKey,CompoundName\n007,K,5,CCO,K,ethanol\n",
    "lotus.csv": "structure_wikidata,structure_smiles,structure_smiles_2D,structure_nameTraditional\n007,CCO,C,ethanol",
    "npatlas.tsv": "npaid\tcompound_id\tcompound_names\tcompound_smiles\n007\t1\tethanol\tCCO\n",
    "excel.csv": "\ufeffsep=;\r\nMy SMILES list;;\r\n;;\r\nID;Name;Smiles;;\r\n;;\r\n007; ethanol ;CCO;;\r\n;;\r\n",
    "joined.csv": "id,name,smiles\nid,name,smiles\n007,ethanol,CCO\n",
    "spaced.csv": '# exported\nid, name, smiles\n007, "ethanol", CCO |c:1|\n',
    "inchi.tsv": f"id\tname\tInChI\n007\tethanol\t{INCHI}\n",
    "either.csv": f'id,name,smiles,inchi\n007,ethanol,N/A,"{INCHI}"\n',
    "comptox.csv": "ID,PREFERRED_NAME,QSAR_READY_SMILES\n007,ethanol,CCO\n",
    "tagged.sdf": f"{MOLFILE}> <ID>\n007\n\n>  <NAME>  (1)\nethanol\n\n$$$$\n\n",
    "untitled.sdf": f"{MOLFILE.lstrip()}> <ID>\n007\n\n> <NAME>\nethanol\n".replace("\n", "\r\n"),
}


@pytest.mark.parametrize("name", ETHANOL)
def test_databases_read_without_settings(write, structures, name):
    (row,), skipped = structures(write(name, ETHANOL[name]))
    assert (row["database_id"], row["name"], row["smiles"], skipped) == ("007", "ethanol", "CCO", [])


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("CID-SMILES.gz", "1\tCCO\n2\tCCN\n", ["1", "2"]),
        ("a.smi", "# list\nCCO ethyl alcohol, dry\n\nCCN |c:1| NA\n", ["ethyl alcohol, dry", "NA"]),
        ("a.smi", "SMILES Name\nCCO a\nCCN b\n", ["a", "b"]),
        ("a.smi", "CCO\ta\nCCN\n", ["a", None]),
        ("a.txt", "CCO a\nCCN b\n", ["a", "b"]),
        ("a.txt", f"{INCHI}\nCCN\n", [None, None]),
        ("a.csv", f"InChI\n{INCHI}\nCCN\n", [None, None]),
        ("a.csv", "CCO,a\nCCN,b\n", ["a", "b"]),
    ],
)
def test_lists_without_a_full_header(write, structures, name, text, ids):
    rows, skipped = structures(write(name, gzip.compress(text.encode()) if name.endswith(".gz") else text))
    assert ([row["smiles"] for row in rows], [row["database_id"] for row in rows], skipped) == (["CCO", "CCN"], ids, [])


def test_parquet_in_a_zip_archive(tmp_path, structures):
    pq.write_table(
        pa.table({"cid": [7, 8], "smiles": ["CCO", None], "n": [0.1, 2], "bits": [[1], [2]]}), tmp_path / "a"
    )
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a", "a.parquet")
        archive.writestr("README.txt", "The SMILES are in the table.\nEnjoy.\n")
    rows, skipped = structures(tmp_path / "a.zip", numeric_columns=["n"])
    assert rows == [{"place": 1, "database_id": "7", "name": None, "smiles": "CCO", "n": 0.1}]
    assert [record[1:3] for record in skipped] == [("line 1", schema.OTHER_FILE), ("row 2", schema.NO_LABEL)]


@pytest.mark.parametrize(
    ("delimiter", "cells", "numbers"),
    [
        (";", ["1,5", "1.200", "1.234,5", "n/a", ""], [1.5, 1200, 1234.5, None, None]),
        (";", ["1,234", "1 200", "1E+03"], [1.234, 1200, 1000]),
        (";", ["0.123", "1.234"], [0.123, 1.234]),
        (",", ["1.5", '"1,200"', "1.200"], [1.5, 1200, 1.2]),
    ],
)
def test_numbers_in_any_style(write, structures, delimiter, cells, numbers):
    path = write("a.csv", f"smiles{delimiter}Count\n" + "".join(f"CCO{delimiter}{cell}\n" for cell in cells))
    (table,) = read_structures(path, on_skip=pytest.fail, numeric_columns=["count"])
    assert table.schema == schema.STRUCTURES.append(pa.field("count", pa.float64()))
    assert table["count"].to_pylist() == numbers


@pytest.mark.parametrize(
    ("row", "cause", "detail"),
    [
        (",5\n", schema.NO_LABEL, ""),
        ("InChI=1S/nonsense,5\n", "unparseable InChI", "nonsense"),
        (f"{INCHI},5\n", EXTRA_FIELDS, "must be quoted"),
        ('"CC"O,5\n', "stray quotation mark", ""),
        ("CC", schema.CUT_SHORT, "1 of 2 fields"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(write, structures, row, cause, detail):
    rows, (skipped,) = structures(write("a.csv", f"smiles,n\n\nCCO,1\n{row}"), numeric_columns=["n"])
    assert (len(rows), skipped.place, skipped.cause) == (1, "line 4", cause)
    assert detail in skipped.detail


@pytest.mark.parametrize(("cell", "detail"), [('"1,200"', "ambiguous"), ("many", "not a number")])
def test_an_unreadable_number_is_reported_and_costs_no_candidate(write, structures, cell, detail):
    rows, (skipped,) = structures(write("a.csv", f"smiles,n\n\nCCO,1\nCCN,{cell}\n"), numeric_columns=["n"])
    assert [(row["smiles"], row["n"]) for row in rows] == [("CCO", 1), ("CCN", None)]
    assert (skipped.place, skipped.cause) == ("line 4", "unreadable number in column n (the row was kept, without it)")
    assert detail in skipped.detail


def test_a_candidate_with_an_unreadable_score_is_left_out(write):
    skipped = []
    path = write("a.csv", "molecule_id,smiles,score\nm,CCO,1\nm,CCN,many\n")
    (table,) = read_candidates(path, on_skip=skipped.append, numeric_columns=["score"])
    assert (table["smiles"].to_pylist(), skipped[0].cause) == (["CCO"], "unreadable number in column score")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,formula\n1,C2H6O\n", "no column 'smiles' or 'inchi'. Its header has 'id', 'formula'"),
        ("smiles,SMILES,n\nC,C,1\n", "2 columns named"),
        ("smiles\nCCO\n", "no column 'n'"),
        ("smiles,n\n", "no usable structure"),
        ('smiles,n\n"CCO,1\nCCN,2\n', "line 2: stray quotation mark"),
    ],
)
def test_faults_of_the_whole_file(write, text, message):
    with pytest.raises(InputError, match=message):
        check_structures_file(write("a.csv", text), ["n"])


def test_bad_sdf_records_are_reported(write, structures):
    blocks = [MOLFILE.replace(" O ", " Xx"), MOLFILE + MOLFILE, MOLFILE, MOLFILE[:-20]]
    rows, skipped = structures(write("a.sdf", "$$$$\n".join(blocks)))
    assert [row["smiles"] for row in rows] == ["CCO"]
    assert [record.cause for record in skipped] == ["unparseable molfile", schema.CUT_SHORT, schema.CUT_SHORT]


NAMES = st.text('ab \u03b2,;\t"\n', max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(NAMES | st.just("plain"), min_size=1, max_size=40), st.sampled_from(",;\t"), st.integers(30, 200))
def test_a_written_table_reads_back_across_blocks(write, structures, names, delimiter, block_characters):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(["name", "smiles"])
    lines = []
    for name in names:
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([name, "CCCCO"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_CHARACTERS", block_characters)
        rows, skipped = structures(write("a.csv", text.getvalue()))
    assert ([row["name"] for row in rows], [row["place"] for row in rows], skipped) == (names, lines, [])


def test_candidates_from_a_table_or_a_folder(write, structures):
    table = write("a.csv", "molecule_id,smiles\n007,CCO\nNA,CCN\n")
    first = write("007.csv", "Identifier,SMILES\n1,CCO\n")
    first.with_name("NA.csv.gz").write_bytes(gzip.compress(b"Identifier,SMILES\n1,CCN\n"))
    for path in (table, first.parent):
        rows, _ = structures(path, read_candidates)
        assert [(row["molecule_id"], row["smiles"]) for row in rows] == [("007", "CCO"), ("NA", "CCN")]
        assert rows[0]["place"] < rows[1]["place"]
    with pytest.raises(InputError, match="no column 'molecule_id'"):
        structures(first, read_candidates)


def test_scores(write):
    scores = read_score_table(write("a.csv", "Molecule_ID;SMILES;Score\n007;CCO;0,5\nNA;CCN;-1,234\n"))
    assert scores.to_dict("list") == {"molecule_id": ["007", "NA"], "smiles": ["CCO", "CCN"], "score": [0.5, -1.234]}
    for score in ("NaN", "", "high"):
        with pytest.raises(InputError, match="line 3: the score"):
            read_score_table(write("a.csv", f"molecule_id,smiles,score\na,C,1\na,CC,{score}\n"))
