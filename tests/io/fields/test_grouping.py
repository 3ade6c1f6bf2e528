"""Our guess at the molecules is split where it cannot hold, and the user's is checked."""

import pandas as pd
import pytest

from casmi_eval.io import schema
from casmi_eval.io.queries import read_queries
from casmi_eval.io.rankings.candidates import read_candidates
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.io.writers.spectra import write_spectra

PROTONATED = "PEPMASS=195.0877\nADDUCT=M+H"
ONE_MOLECULE = [
    (PROTONATED, "PEPMASS=217.0696\nADDUCT=M+Na"),
    (PROTONATED, "PEPMASS=193.0731\nCHARGE=1-"),
    ("PEPMASS=195.0877\nCHARGE=1+", "PEPMASS=217.0696\nCHARGE=1+"),
    ("PEPMASS=98.0475\nADDUCT=M+2H", "PEPMASS=98.0476\nCHARGE=1+"),
    ("PEPMASS=336.123\nADDUCT=[M]+", "PEPMASS=336.123\nADDUCT=M+H"),
    (f"{PROTONATED}\nRTINSECONDS=100", f"{PROTONATED}\nRTINSECONDS=150"),
    (f"{PROTONATED}\nRTINSECONDS=300", f"{PROTONATED}\nRETENTIONTIME=5.2"),
    (f"{PROTONATED}\nRETENTION_TIME=145", f"{PROTONATED}\nRETENTION_TIME=152"),
    (f"{PROTONATED}\nRTINSECONDS=-1", f"{PROTONATED}\nRTINSECONDS=500"),
]
TWO_MOLECULES = [
    (PROTONATED, "PEPMASS=181.072\nADDUCT=M+H"),
    (PROTONATED, "PEPMASS=195.1379\nADDUCT=M+H"),
    (PROTONATED, "PEPMASS=217.0696\nADDUCT=M+H"),
    (PROTONATED, "PEPMASS=195.0877\nADDUCT=M+Na"),
    ("PEPMASS=195.0877\nCHARGE=1+", "PEPMASS=301.0354\nCHARGE=1+"),
    (f"{PROTONATED}\nRTINSECONDS=100", f"{PROTONATED}\nRTINSECONDS=220"),
    (f"{PROTONATED}\nRETENTIONTIME=3,1", f"{PROTONATED}\nRETENTIONTIME=8,4"),
    (f"{PROTONATED}\nRT=41 min", f"{PROTONATED}\nRT=45 min"),
]


def mgf(field, *blocks):
    return "".join(f"BEGIN IONS\n{field}\n{block}\n50 1\nEND IONS\n" for block in blocks)


def ids(rows):
    return [row["molecule_id"] for row in rows]


@pytest.mark.parametrize("key", ["NAME", "FEATURE_ID", "MOLECULE_ID"])
@pytest.mark.parametrize("blocks", ONE_MOLECULE)
def test_spectra_that_can_be_one_molecule_stay_together(write, spectra, key, blocks):
    rows, skipped = spectra(write("a.mgf", mgf(f"{key}=a", *blocks)))
    assert (ids(rows), skipped) == (["a", "a"], [])


@pytest.mark.parametrize("key", ["NAME", "FEATURE_ID"])
@pytest.mark.parametrize("blocks", TWO_MOLECULES)
def test_our_guess_is_split(write, spectra, key, blocks):
    rows, skipped = spectra(write("a.mgf", mgf(f"{key}=a", *blocks, *blocks)))
    assert (ids(rows), skipped) == (["a", "a#2", "a", "a#2"], [])


@pytest.mark.parametrize(("key", "group_by"), [("MOLECULE_ID", None), ("NAME", "name"), ("NAME", "file")])
@pytest.mark.parametrize("blocks", TWO_MOLECULES)
def test_the_users_grouping_is_kept_and_reported(write, spectra, key, group_by, blocks):
    rows, (note,) = spectra(write("a.mgf", mgf(f"{key}=a", *blocks)), group_by=group_by)
    assert (ids(rows), note.cause, note.molecule_id) == (["a", "a"], schema.MIXED_MOLECULE, "a")


def test_a_feature_may_have_a_rounded_precursor(write, spectra):
    rows, _ = spectra(write("a.mgf", mgf("FEATURE_ID=1", PROTONATED, "PEPMASS=195.2\nADDUCT=M+H")))
    assert ids(rows) == ["1", "1"]


def test_one_spectrum_without_an_adduct_does_not_join_two_molecules(write, spectra):
    blocks = ["PEPMASS=217.0696\nCHARGE=1+", PROTONATED, "PEPMASS=215.0550\nADDUCT=M-H"]
    assert ids(spectra(write("a.mgf", mgf("NAME=a", *blocks)))[0]) == ["a", "a", "a#2"]


def test_the_title_of_a_whole_run_pairs_no_adducts_by_chance(write, spectra):
    blocks = [f"PEPMASS={mz}\nCHARGE=1+" for mz in (101.1, 123.4, 156.7, 195.0877, 217.0696, 195.0879)]
    assert ids(spectra(write("a.mgf", mgf("TITLE=run", *blocks)))[0])[3:] == ["run#4", "run#5", "run#4"]


def test_a_split_takes_no_id_that_is_in_use(write, spectra):
    text = mgf("NAME=a#2", PROTONATED) + mgf("NAME=a", *TWO_MOLECULES[0])
    assert ids(spectra(write("a.mgf", text))[0]) == ["a#2", "a", "a#3"]


def test_ids_follow_the_one_rule(write, spectra, structures):
    fields = ["MOLECULE_ID=1.0", "FEATURE_ID=2.0", "MOLECULE_ID=nan", "MOLECULE_ID=nan\nSCANS=NaN"]
    rows, _ = spectra(write("a.mgf", "".join(mgf(field, PROTONATED) for field in fields)))
    assert ids(rows) == ["1", "2", "spectrum_3", "spectrum_4"]
    rows, (skipped,) = structures(write("a.csv", "molecule_id,smiles\n1.0,CCO\nnan,CCN\n"), read_candidates)
    assert (ids(rows), skipped.cause) == (["1"], schema.NO_MOLECULE_ID)


def parquet(path, **columns):
    frame = pd.DataFrame(columns).assign(adduct="[M+H]+")
    frame.assign(mzs=[[50.0]] * len(frame), intensities=[[1.0]] * len(frame)).to_parquet(path, row_group_size=2)
    return path


@pytest.mark.parametrize("given", [[1.0, float("nan"), 20.0], [" 1.0", "nan", "20\r"]])
def test_parquet_ids_follow_the_one_rule(tmp_path, spectra, given):
    rows, (skipped,) = spectra(parquet(tmp_path / "a.parquet", molecule_id=given, precursor_mz=195.0877))
    assert (ids(rows), skipped.cause) == (["1", "20"], schema.NO_MOLECULE_ID)


@pytest.mark.parametrize(
    "columns",
    [{"precursor_mz": [195.0877, 99.0, 181.072]}, {"precursor_mz": 195.0877, "retention_time_s": [20, 20, 400]}],
)
def test_a_mixed_molecule_in_parquet(tmp_path, spectra, columns):
    rows, (note,) = spectra(parquet(tmp_path / "a.parquet", molecule_id=["a", "b", "a"], **columns))
    assert (ids(rows), note.place, note.cause, note.molecule_id) == (list("aba"), "row 3", schema.MIXED_MOLECULE, "a")


def test_a_molecule_that_is_mixed_across_files(tmp_path):
    files = [parquet(tmp_path / f"{mz}.parquet", molecule_id=["a"], precursor_mz=mz) for mz in (195.0877, 181.072)]
    tables, (note,) = read_queries(files, None)
    assert (len(tables), note.file, note.cause) == (2, str(files[1]), schema.MIXED_MOLECULE)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("TITLE=Leucine||PEAKID={}|ISOTOPE=M+0", ["41", "42", "41"]),
        ("TITLE=Leucine|ID={}|MZ=195.0877|RT=1.6", ["41", "42", "41"]),
        ("NAME=Leucine\nCOMMENT=checked|PEAKID={}|MS1SCAN=7", ["41", "42", "41"]),
        ("NAME=Leucine\nrow ID={}", ["41", "42", "41"]),
        ("NAME=Leucine\ncompound_id=C{}", ["Leucine", "Leucine#2", "Leucine"]),
        ("TITLE=msLevel 2; retentionTime NA; scanNum NA\ncompound_id=C{}", ["C41", "C42", "C41"]),
        ("TITLE=msLevel 2; retentionTime ; scanNum ", ["spectrum_1", "spectrum_2", "spectrum_3"]),
        ("NAME=w/o MS2:Leucine", ["spectrum_1", "spectrum_2", "spectrum_3"]),
        ("NAME=Leucine\nSCANS={}", ["Leucine"] * 3),
    ],
)
def test_isomers_with_one_name_stay_apart_by_their_ids_also_in_an_export(write, spectra, fields, expected):
    path = write("a.mgf", "".join(mgf(fields.format(number), PROTONATED) for number in (41, 42, 41)))
    assert ids(spectra(path)[0]) == expected
    for target in (path.with_name("b.mgf"), path.with_name("b.msp")):
        write_spectra(read_spectra(path, role="any", on_skip=print), target)
        assert ids(spectra(target)[0]) == expected


def feature_ids(files, group_by=None):
    return [feature for table in read_queries(files, group_by)[0] for feature in table["feature_id"].to_pylist()]


def features(path, *numbers, key="FEATURE_ID", block=PROTONATED):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(mgf(f"{key}={number}", block) for number in numbers))
    return path


@pytest.mark.parametrize("key", ["FEATURE_ID", "SCANS"])
def test_among_several_files_a_feature_id_names_its_file(tmp_path, key):
    negative = features(tmp_path / "negative.mgf", 1, 2, key=key, block="PEPMASS=193.0731\nCHARGE=1-")
    features(tmp_path / "positive.mgf", 1, key=key)
    assert feature_ids([tmp_path]) == ["negative:1", "negative:2", "positive:1"]
    other = features(tmp_path / "other.mgf", 3, key=key)
    assert feature_ids([negative, other]) == ["negative:1", "negative:2", "other:3"]


def test_files_of_one_name_keep_their_features_apart(tmp_path, spectra):
    for folder in "ab":
        features(tmp_path / folder / "run.mgf", 1)
    assert feature_ids([tmp_path]) == ["a/run.mgf:1", "b/run.mgf:1"]
    assert len(set(ids(spectra(tmp_path)[0]))) == 2


def test_the_features_of_one_table_keep_their_plain_ids(tmp_path):
    first = features(tmp_path / "a.mgf", 1)
    assert feature_ids([first]) == feature_ids([tmp_path]) == ["1"]
    features(tmp_path / "b.mgf", 2)
    assert feature_ids([tmp_path]) == ["1", "2"]
    features(tmp_path / "c.mgf", 1, 2)
    assert feature_ids([tmp_path], "feature_id") == ["1", "2", "1", "2"]
