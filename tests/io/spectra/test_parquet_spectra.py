import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from casmi_eval.io import schema
from casmi_eval.io.spectra.reading import check_spectra_file, count_parts, read_spectra
from casmi_eval.support.errors import InputError

GOOD = {
    "molecule_id": "007",
    "normalized_smiles": "Oc1ccccc1",
    "adduct": "[M+FA-H]-",
    "ionization_mode": "negative",
    "precursor_mz": 139.04,
    "ms2_mzs": [50.0, 93.0],
    "ms2_normalized_intensities": [0.5, 1.0],
}


@pytest.fixture
def parquet(tmp_path):
    def write(*changes, drop=(), name="a.parquet", **options):
        table = pa.Table.from_pylist([GOOD | change for change in changes]).drop_columns(list(drop))
        pq.write_table(table, tmp_path / name, **options)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ms2_mzs": [50.0]}, schema.UNEQUAL_ARRAYS),
        ({"ms2_mzs": None}, schema.UNEQUAL_ARRAYS),
        ({"ms2_mzs": [50.0, None]}, schema.BAD_PEAK),
        ({"ms2_normalized_intensities": [float("inf"), 1.0]}, schema.BAD_PEAK),
        ({"ms2_mzs": [-1.0, 50.0]}, schema.MZ_OUT_OF_RANGE),
        ({"precursor_mz": float("nan")}, schema.NO_PRECURSOR),
        ({"ionization_mode": "positive"}, schema.POLARITY_CONFLICT),
        ({"ionization_mode": None, "adduct": None}, schema.NO_POLARITY),
    ],
)
def test_a_bad_query_is_reported_with_its_row(parquet, spectra, change, cause):
    rows, (skipped,) = spectra(parquet({}, {}, {}, change | {"molecule_id": "NA"}, {}, row_group_size=2))
    assert [(row["place"], row["molecule_id"]) for row in rows] == [(place, "007") for place in (1, 2, 3, 5)]
    assert (skipped.place, skipped.cause, skipped.molecule_id) == ("row 4", cause, "NA")


def test_library_rows(parquet, spectra):
    path = parquet(
        {"precursor_mz": None},
        {"normalized_smiles": "N/A"},
        {"adduct": "[M+Xx]-", "precursor_mz": 2.0},
        {"normalized_smiles": "InChI=1S/CH4O/c1-2/h2H,1H3", "ms2_mzs": None, "ms2_normalized_intensities": None},
    )
    rows, skipped = spectra(path, "library")
    assert [(row["smiles"], row["adduct"], row["precursor_mz"], row["mzs"]) for row in rows] == [
        ("Oc1ccccc1", "[M+CH2O2-H]-", None, [50, 93]),
        ("Oc1ccccc1", None, 2.0, [50, 93]),
        ("CO", "[M+CH2O2-H]-", 139.04, []),
    ]
    assert {row["source"] for row in rows} == {"a.parquet"}
    assert [record[1:3] for record in skipped] == [("row 2", schema.NO_LABEL), ("row 3", schema.UNKNOWN_ADDUCT)]


def test_parts_add_up_to_the_file(parquet, spectra):
    path = parquet(*({"precursor_mz": 100.0 + row} for row in range(5)), row_group_size=2)
    assert count_parts(path) == 3
    assert [row for part in range(3) for row in spectra(path, parts=[part])[0]] == spectra(path)[0]
    assert [(row["place"], row["mzs"]) for row in spectra(path, parts=[2], peaks=False)[0]] == [(5, [])]


def test_a_packed_file_is_one_part_and_a_folder_repeats_no_place(parquet, spectra):
    path = parquet({}, {}, row_group_size=1)
    packed = path.with_name("b.parquet.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert (count_parts(packed), len(spectra(packed, parts=[0])[0]), spectra(packed, parts=[1])[0]) == (1, 2, [])
    assert [row["place"] for row in spectra(path.parent)[0]] == [1, 2, 3, 4]


def test_other_column_types(tmp_path):
    columns = {
        "Molecule_ID": pa.array([7], pa.int16()),
        "adduct": pa.array(["M+H"]).dictionary_encode(),
        "precursor_mz": pa.array([100], pa.int32()),
        "collision_energy_ev": [20.0],
        "ms2_mzs": pa.array([[50.5]], pa.large_list(pa.float32())),
        "ms2_normalized_intensities": pa.array([[1]], pa.list_(pa.int8(), 1)),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    (table,) = read_spectra(tmp_path / "a.parquet", role="queries", on_skip=pytest.fail)
    assert table.schema == schema.SPECTRA
    (row,) = table.to_pylist()
    assert [row[key] for key in ("molecule_id", "polarity", "collision_energy_ev", "mzs")] == ["7", 1, [20], [50.5]]


@pytest.mark.parametrize(
    ("role", "column"), [("queries", "molecule_id"), ("queries", "ms2_mzs"), ("library", "normalized_smiles")]
)
def test_a_missing_column_is_named(parquet, role, column):
    with pytest.raises(InputError, match=rf"a\.parquet has no column '{column}'"):
        check_spectra_file(parquet({}, drop=[column]), role)


def test_faults_of_the_whole_file(parquet, write):
    with pytest.raises(InputError, match="list of numbers"):
        check_spectra_file(parquet({"ms2_mzs": "[50, 93]"}), "queries")
    with pytest.raises(InputError, match="cut off"):
        check_spectra_file(write("a.parquet", parquet({}).read_bytes()[:-9]), "queries")
    with pytest.raises(InputError, match="does not exist"):
        check_spectra_file(parquet({}).with_name("b.parquet"), "queries")
