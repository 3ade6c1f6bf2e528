"""The wide database gives back what its files held, by mass, under any sharding."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.graphs.text_prints import text_prints
from casmi_eval.database import wide, wide_building
from casmi_eval.database.building import read_priors
from casmi_eval.database.database import Priors, row_numbers
from casmi_eval.database.wide import WideDatabase
from casmi_eval.database.wide_building import build_wide_database
from casmi_eval.io.files import members
from casmi_eval.library.masses import MassWindows
from casmi_eval.library.structure_table import parents_of

ENDS = ("O", "N", "C(=O)[O-].[Na+]", "[N+](C)(C)C.[Cl-]", "C1=CC=CC=C1", "[C@H](C)O", "[2H]", "[Se]C", "[CH2+]")
SMILES = [f"{'C' * before}{link}{'C' * after}{end}" for end in ENDS for link in "NO" for before in range(1, 7)
          for after in range(1, 7)]  # fmt: skip
ANY_MASS = MassWindows(np.zeros(1), np.full(1, np.inf), np.zeros(1, int))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(members, "_BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(wide_building, "_RUN_BYTES", 10_000)
    monkeypatch.setattr(wide, "_BLOCK_ROWS", 16)


def cid_smiles(folder, smiles=SMILES):
    path = folder / "CID-SMILES.gz"
    path.write_bytes(gzip.compress("".join(f"{cid}\t{text}\n" for cid, text in enumerate(smiles, 101)).encode()))
    return path


def built(folder, files, n_shards=1, threads=1):
    shards = [folder / f"shard-{number}-of-{n_shards}" for number in range(n_shards)]
    for number, shard in enumerate(shards):
        shard.mkdir()
        build_wide_database(shard, structures=files, shard=(number, n_shards), threads=threads)
    return shards


def skipped(shards):
    rows = [row for shard in shards for row in csv.DictReader((shard / "skipped.csv").read_text().splitlines())]
    return sorted(tuple(row.values())[2:4] for row in rows)


@pytest.mark.parametrize(("n_shards", "threads"), [(1, 1), (3, 1), (1, 2)])
def test_every_row_comes_back_with_its_parents_composition(tmp_path, n_shards, threads):
    shards = built(tmp_path, [cid_smiles(tmp_path)], n_shards, threads)
    assert all(len(list(shard.glob("run-*"))) > 1 for shard in shards)
    database = WideDatabase(shards)
    found = database.rows_within(ANY_MASS)
    facts, arrays = describe_batch(SMILES)
    assert database.n_structures == len(found) == len(SMILES)
    assert found.row.tolist() == list(range(1, len(SMILES) + 1))
    assert found.smiles.tolist() == SMILES
    assert found.mass_da == pytest.approx(facts.mass_da, abs=1e-8)
    assert found.charge.tolist() == facts.charge.tolist()
    assert found.formulas.tolist() == arrays["formulas"].tolist()
    assert found.compositions.mass_da.tolist() == pytest.approx(sorted(set(facts.mass_da.round(7))), abs=1e-6)


def test_windows_take_their_masses_and_the_permanent_ions_that_seem_to_have_them(tmp_path):
    database = WideDatabase(built(tmp_path, [cid_smiles(tmp_path)], 2))
    facts, _ = describe_batch(SMILES)
    ion_da = facts.mass_da[SMILES.index("CCCOCC[N+](C)(C)C.[Cl-]")]
    windows = MassWindows.around([ion_da - 1.007825, facts.mass_da[8], facts.mass_da[8]], 5)
    in_window = (facts.mass_da >= windows.low_da[:, None]) & (facts.mass_da <= windows.high_da[:, None])
    of_charge = (windows.ion_charge[:, None] == 0) | (windows.ion_charge[:, None] == facts.charge)
    expected = np.array(SMILES)[(in_window & of_charge).any(axis=0)].tolist()
    assert "CCCOCC[N+](C)(C)C.[Cl-]" in expected
    assert database.rows_within(windows).smiles.tolist() == expected
    assert database.count(windows.low_da, windows.high_da).tolist() == in_window.sum(axis=1).tolist()


def test_chosen_rows_keep_their_order_labels_and_file(tmp_path):
    named = tmp_path / "named.csv"
    pd.DataFrame({"name": ['a "b", c', None], "smiles": ["CCO", "CCS"], "id": ["x", "y"]}).to_csv(named, index=False)
    found = WideDatabase(built(tmp_path, [cid_smiles(tmp_path), named])).rows_within(ANY_MASS)
    chosen = found.take(np.array([len(SMILES), 400, 3, len(SMILES) + 1, 3])).structures()
    assert chosen.smiles.tolist() == ["CCO", SMILES[400], SMILES[3], "CCS", SMILES[3]]
    assert chosen.database_id.tolist() == ["x", "501", "104", "y", "104"]
    assert chosen.name.tolist() == ['a "b", c', None, None, None, None]
    assert chosen.row.tolist() == [row_numbers(1, 2), 401, 4, row_numbers(1, 3), 4]
    assert not chosen.is_parent.any()


@pytest.mark.parametrize("n_shards", [1, 3])
def test_each_unusable_row_is_told_of_once(tmp_path, n_shards):
    smiles = [*SMILES[:200], "C(C", *SMILES[200:], "C" * 251, "*CC", "n/a"]
    shards = built(tmp_path, [cid_smiles(tmp_path, smiles)], n_shards)
    assert WideDatabase(shards).n_structures == len(SMILES)
    assert skipped(shards) == [
        ("line 201", "unparseable SMILES"),
        (f"line {len(smiles) - 2}", "more than 250 heavy atoms"),
        (f"line {len(smiles) - 1}", "structure with a wildcard atom"),
        (f"line {len(smiles)}", "no structure"),
    ]


@pytest.mark.parametrize("smiles", [["CCO"], ["C" * 251]])
def test_nothing_found_is_no_error(tmp_path, smiles):
    database = WideDatabase(built(tmp_path, [cid_smiles(tmp_path, smiles)], 2))
    found = database.rows_within(MassWindows.around([500.0], 5))
    assert len(found) == len(found.structures()) == len(found.take(np.zeros(0, int)).smiles) == 0
    assert found.formulas.shape == (0, 13)
    assert database.count(np.array([499.0]), np.array([501.0])).tolist() == [0]


def test_priors_are_found_by_the_rows_of_any_shard(tmp_path):
    path, priors = tmp_path / "cited.csv", tmp_path / "priors"
    counts = [np.nan if number % 3 == 0 else float(number) for number in range(len(SMILES))]
    pd.DataFrame({"smiles": SMILES, "papers": counts}).to_csv(path, index=False)
    priors.mkdir()
    read_priors(priors, structures=[path], column="papers", others=[])
    found = WideDatabase(built(tmp_path, [path], 3)).rows_within(ANY_MASS)
    np.testing.assert_array_equal(Priors(priors).of_rows(found.row), counts)


def test_a_text_that_only_rdkit_refuses_is_offered_for_the_pool_to_judge(tmp_path):
    found = WideDatabase(built(tmp_path, [cid_smiles(tmp_path, ["CCO", "c1cccc1C"])])).rows_within(ANY_MASS)
    assert len(set(text_prints(found.smiles)[1])) == 2
    assert parents_of(found.structures().smiles, 1)["cause"].tolist() == ["", "unparseable SMILES"]
