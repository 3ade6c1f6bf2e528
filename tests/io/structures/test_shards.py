"""Shards of a structure file take each row once, at its place in the whole, and leave the others unparsed."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem

from casmi_eval.io.files import delimited, members
from casmi_eval.io.structures import notations
from casmi_eval.io.structures.reading import read_shard_of_structures, read_structures

SMILES = [f"{'C' * (1 + number % 7)}OCCN" for number in range(120)]
BROKEN_RECORD = "broken\n\n\n  1  0  0  0  0  0  0  0  0  0999 V2000\nM  END\n$$$$\n"


def lines(form):
    return "".join(form.format(number=number, smiles=smiles) for number, smiles in enumerate(SMILES))


def sdf(smiles):
    return "".join(Chem.MolToMolBlock(Chem.MolFromSmiles(text)) + "$$$$\n" for text in smiles)


TEXTS = {
    "plain.tsv": lines("{number}\t{smiles}\n"),
    "unended.csv": "id,smiles\n" + lines("{number},{smiles}\n") + "last,CCCCS",
    "blank_end.csv": "id,smiles\n" + lines("{number},{smiles}\n") + "\n" * 700,
    "faults.csv": "id,smiles\n" + lines("{number},{smiles}\n{number},\nid,smiles\n\n{number},CCO,extra\n"),
    "quoted.csv": "id,name,smiles\n" + lines('{number},"a ""{number}"", b",{smiles}\n'),
    "across.csv": "id,name,smiles\n" + lines('{number},"first\n7,not a row,CCCCC\nlast",{smiles}\n'),
    "inches.csv": "id,name,smiles\n" + lines('{number},3" long,{smiles}\n'),
    "lines.smi": lines("{smiles} name {number}\n# comment\n\n") + "\n\n",
    "records.sdf": sdf(SMILES[:5]) + BROKEN_RECORD + sdf(SMILES[5:11]) + BROKEN_RECORD * 4,
}
ROWS_A_GROUP = {"one_group.parquet": 1000, "many_groups.parquet": 11}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(members, "_BLOCK_CHARACTERS", 600)


def write(folder, name):
    if name in TEXTS:
        (folder / name).write_text(TEXTS[name])
    else:
        pq.write_table(pa.table({"smiles": [*SMILES, None]}), folder / name, row_group_size=ROWS_A_GROUP[name])
    return folder / name


def rows_of(tables):
    return [row for table in tables for row in table.to_pylist()]


@pytest.mark.parametrize("n_shards", [2, 7])
@pytest.mark.parametrize("name", [*TEXTS, *ROWS_A_GROUP])
def test_shards_add_up_to_the_whole(tmp_path, name, n_shards):
    write(tmp_path, name)
    (tmp_path / "README.md").write_text("No table.")
    (tmp_path / "z_next.smi").write_text("CCCCO\n" * n_shards)  # Its places follow the last row of the first file.
    faults, shard_faults = [], []
    whole = rows_of(read_structures(tmp_path, on_skip=faults.append))
    shards = [
        rows_of(read_shard_of_structures(tmp_path, (number, n_shards), shard_faults.append))
        for number in range(n_shards)
    ]
    assert sorted((row for shard in shards for row in shard), key=lambda row: row["place"]) == whole
    assert sorted(shard_faults) == sorted(faults)
    assert sum(len(shard) > 1 for shard in shards) > 1


@pytest.mark.parametrize("name", ["plain.tsv", "quoted.csv"])
def test_a_shard_splits_few_lines_but_its_own(tmp_path, monkeypatch, name):
    n_lines, plain_columns = [], delimited._plain_columns

    def counting(block, layout):
        n_lines.append(block.count("\n"))
        return plain_columns(block, layout)

    monkeypatch.setattr(delimited, "_plain_columns", counting)
    own = rows_of(read_shard_of_structures(write(tmp_path, name), (1, 4), print))
    assert len(own) <= sum(n_lines) < len(SMILES) / 3


def test_a_shard_parses_few_molfiles_but_its_own(tmp_path, monkeypatch):
    (tmp_path / "all.sdf").write_text(sdf(SMILES[:40]))
    blocks = []
    monkeypatch.setattr(notations, "smiles_of_molfile", lambda block: blocks.append(block) or "CCCCO")
    assert len(rows_of(read_shard_of_structures(tmp_path / "all.sdf", (1, 4), print))) == 10
    assert len(blocks) == 11
