import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from ms_entropy import calculate_entropy_similarity, clean_spectrum
from rdkit import Chem

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.chem.identity.keys import same_structure, skeleton
from casmi_eval.chem.parent import atoms_mass_da, parse_parent
from casmi_eval.example.generate import write_example

FILES = ["solution.csv", "structures.csv.gz", "test.parquet", "train.parquet"]
PRACTICE = Path(__file__).parents[3] / "shared" / "benchmarks" / "practice"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "not" / "there"
    write_example(folder)
    train = pd.read_parquet(folder / "train.parquet")
    return SimpleNamespace(
        folder=folder,
        train=train,
        library=train[train.normalized_smiles.map(skeleton).notna()],
        test=pd.read_parquet(folder / "test.parquet"),
        solution=pd.read_csv(folder / "solution.csv", dtype=str, keep_default_na=False).set_index("molecule_id"),
        structures=pd.read_csv(folder / "structures.csv.gz"),
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def fragments(row):
    peaks = np.column_stack([row.ms2_mzs, row.ms2_normalized_intensities])
    return clean_spectrum(peaks, max_mz=row.precursor_mz - 1.6)


def similarity(first, second):
    return calculate_entropy_similarity(first, second, clean_spectra=False)


def fits_its_adduct(rows, smiles):
    masses_da = [atoms_mass_da(parse_parent(text)) for text in smiles]
    expected = [parse_adduct(text).precursor_mz(mass) for text, mass in zip(rows.adduct, masses_da, strict=True)]
    return (rows.precursor_mz / expected - 1).abs() < 12e-6


def test_another_process_writes_the_same_bytes(example, tmp_path):
    code = "import pathlib, casmi_eval.example.generate as g; g.write_example(pathlib.Path())"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    assert list(contents(tmp_path)) == FILES
    assert contents(tmp_path) == contents(example.folder)


def test_another_seed_changes_every_file_and_keeps_the_users_own(example, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_example(tmp_path, seed=1)
    assert all(contents(tmp_path)[name] != contents(example.folder)[name] for name in FILES)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.skipif(not PRACTICE.exists(), reason="needs the practice contest")
@pytest.mark.parametrize("name", ["train.parquet", "test.parquet"])
def test_columns_are_the_contests(example, name):
    ours, theirs = (pq.read_schema(folder / name) for folder in (example.folder, PRACTICE))
    assert {field.name: field.type for field in ours} == {field.name: field.type for field in theirs}


def test_library_has_several_sources_instruments_and_row_groups(example):
    sources = example.library.groupby("normalized_smiles").ingest_lib.nunique()
    assert len(sources) == 260
    assert (sources > 1).sum() >= 90
    assert 1300 < len(example.library) < 1800
    assert example.library.instrument_type.nunique() == example.library.ionization_mode.nunique() == 2
    assert pq.ParquetFile(example.folder / "train.parquet").num_row_groups > 2
    assert fits_its_adduct(example.library, example.library.normalized_smiles).all()


def test_each_answer_is_where_its_class_says(example):
    library = set(example.library.normalized_smiles)
    database = {Chem.MolToSmiles(parse_parent(text)) for text in example.structures.canonical_smiles if skeleton(text)}
    for row in example.solution.itertuples():
        found = tuple(any(same_structure(row.smiles, text) for text in source) for source in (library, database))
        assert found == {"1": (True, True), "2": (False, True), "3": (False, False)}[row.novelty_class]
    assert example.solution.novelty_class.value_counts().to_dict() == {"1": 18, "2": 33, "3": 9}
    assert 0.9 < len(library & database) / len(library) < 1


def test_queries_hold_the_planted_troubles(example):
    test = example.test
    counts = test.molecule_id.value_counts()
    assert set(counts.index) == set(example.solution.index) >= {"007", "NA"}
    assert set(counts) == {1, 2, 3, 4}
    bare = [row.molecule_id for row in test.itertuples() if len(fragments(row)) == 0]
    assert counts[bare].tolist() == [1]
    wrong = test.molecule_id[~fits_its_adduct(test, example.solution.smiles[test.molecule_id])]
    assert sorted(counts[wrong]) == [1, 3]


def test_two_rows_of_each_source_are_unusable(example):
    assert len(example.train) - len(example.library) == 2
    assert example.structures.canonical_smiles.map(skeleton).isna().sum() == 2


def test_no_query_is_a_near_copy_of_a_library_spectrum(example):
    references = [fragments(row) for row in example.library.itertuples()]
    queries = [fragments(row) for row in example.test.itertuples()]
    assert max(similarity(query, reference) for query in queries for reference in references) < 0.97


def test_replicates_vary_but_are_closer_than_isomers_and_those_than_strangers(example):
    rows = example.library[
        (example.library.adduct == "[M+H]+") & example.library.collision_energy_ev.str[0].between(20, 30)
    ]
    scores = {"replicate": [], "isomer": [], "stranger": []}
    for (one, first), (other, second) in combinations([(row, fragments(row)) for row in rows.itertuples()], 2):
        kind = "isomer" if one.molecular_formula == other.molecular_formula else "stranger"
        scores["replicate" if one.inchikey == other.inchikey else kind].append(similarity(first, second))
    replicate, isomer, stranger = (np.median(values) for values in scores.values())
    assert 0.9 > replicate > isomer + 0.1 > stranger + 0.2
    assert max(scores["isomer"]) > replicate
