import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem.Descriptors import ExactMolWt

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.engine.local import make
from casmi_eval.library.library import Library
from casmi_eval.queries.failures import read_failures
from casmi_eval.support import limits

DIKETONE, ENOL, ISOMER = "CC(=O)CC(=O)c1ccccc1", "CC(O)=CC(=O)c1ccccc1", "CC(=O)c1ccc(C(C)=O)cc1"
CAFFEINE, METFORMIN, CHOLINE = "Cn1c(=O)c2c(ncn2C)n(C)c1=O", "CN(C)C(=N)NC(=N)N", "C[N+](C)(C)CCO"
FRAGMENTS = [42.0338, 69.0447, 110.0713, 138.0662]


def ion(smiles, adduct="[M+H]+", stated=None, error_ppm=0.0, mzs=(50.0,), **columns):
    precursor_mz = parse_adduct(adduct).precursor_mz(ExactMolWt(Chem.MolFromSmiles(smiles)) * (1 + 1e-6 * error_ppm))
    peaks = {"ms2_mzs": list(mzs), "ms2_normalized_intensities": [1.0] * len(mzs)}
    return {"precursor_mz": precursor_mz, "adduct": stated or adduct, "ionization_mode": "positive", **peaks, **columns}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pools")
    library = [
        ion(ENOL, normalized_smiles=ENOL) | {"precursor_mz": 2.0},
        ion(DIKETONE, normalized_smiles=DIKETONE, mzs=[51.0]) | {"precursor_mz": 163.0},
        ion(CAFFEINE, "[M+Na]+", normalized_smiles=CAFFEINE, mzs=FRAGMENTS),
        ion(CAFFEINE, normalized_smiles="not a structure"),
    ]
    queries = {
        "twins": [ion(DIKETONE, error_ppm=3)],
        "too_far": [ion(DIKETONE, error_ppm=40, mzs=[77.0])],
        "salt": [ion(METFORMIN)],
        "cation": [ion(CHOLINE, "[M]+"), ion(CHOLINE, "[M]+", "[M+H]+")],
        "one_wrong": [ion(DIKETONE), ion(DIKETONE, "[M+Na]+"), ion(METFORMIN), ion(DIKETONE)],
        "only_wrong": [ion(METFORMIN, "[M+Na]+", "[M+H]+")],
        "library_hit": [ion(CAFFEINE, "[M+Na]+", "[M+Li]+", mzs=FRAGMENTS)],
    }
    pd.DataFrame(library).assign(ingest_lib="lab").to_parquet(folder / "train.parquet")
    pd.DataFrame(row | {"molecule_id": name} for name, rows in queries.items() for row in rows).to_parquet(
        folder / "test.parquet"
    )
    listed = [ENOL, DIKETONE, ISOMER, f"{METFORMIN}.Cl", f"{CHOLINE}.[Cl-]", "c1cccc1", "C" * 300]
    pd.DataFrame({"identifier": [f"00{n}" for n in range(7)], "smiles": listed}).to_csv(folder / "db.csv", index=False)
    paths = {"library": "train.parquet", "queries": "test.parquet", "structures": "db.csv"}
    return {key: folder / name for key, name in paths.items()} | {"solution": None}


@pytest.fixture(scope="module")
def pools_of(method_of, files):
    def pools(**changes):
        prediction = method_of(**files | changes).steps.sets.submitted
        table = pd.concat(pd.read_parquet(make(step) / "pool.parquet") for step in prediction.pools)
        ids = pd.read_parquet(prediction.queries.folder / "molecules.parquet")["molecule_id"]
        return {name: table[table["molecule"] == number].set_index("smiles") for number, name in ids.items()}

    return pools


def test_tautomers_are_one_candidate_that_keeps_the_library_spectra(pools_of):
    pool = pools_of()["twins"]
    assert set(pool.index) == {DIKETONE, ISOMER}
    assert pool["structure"].ge(0).to_dict() == {DIKETONE: True, ISOMER: False}
    assert pool.loc[DIKETONE, "database_id"] == "001"
    assert pool["mass_error_ppm"].tolist() == pytest.approx([3, 3], abs=0.01)


def test_under_plain_inchikey14_tautomers_are_two(pools_of):
    assert len(pools_of(identity="inchikey14")["twins"]) == 3


def test_the_tolerance_is_a_setting(pools_of):
    assert pools_of()["too_far"].empty
    assert len(pools_of(pool={"tolerances_ppm": 50})["too_far"]) == 2


def test_salts_and_permanent_ions_are_found_as_their_parent(pools_of):
    assert pools_of()["salt"].index.tolist() == [METFORMIN]
    assert pools_of()["cation"]["mass_support"].to_dict() == {CHOLINE: 1}


def test_a_wrong_spectrum_adds_candidates_with_less_support(pools_of):
    assert pools_of()["one_wrong"]["mass_support"].to_dict() == {DIKETONE: 0.75, ISOMER: 0.75, METFORMIN: 0.25}


def test_other_adducts_are_tried_when_the_stated_one_finds_nothing(pools_of):
    assert pools_of()["only_wrong"]["adduct_log_prior"].to_dict() == {METFORMIN: -4}
    assert pools_of(pool={"try_other_adducts": "never"})["only_wrong"].empty


def test_a_library_hit_joins_the_pool_whatever_the_adduct(pools_of):
    assert pools_of(pool={"try_other_adducts": "never"})["library_hit"].index.tolist() == [CAFFEINE]


def test_a_fixed_list_is_the_whole_pool(pools_of, tmp_path):
    (tmp_path / "lists.csv").write_text(f"molecule_id,smiles\ntwins,{ENOL}\ntwins,CCO\ntwins,OCC\ntwins,C1C\n")
    pools = pools_of(candidates=tmp_path / "lists.csv")
    assert pools["twins"]["structure"].ge(0).to_dict() == {ENOL: True, "CCO": False}
    assert pools["library_hit"].empty


def test_a_pool_past_the_limit_keeps_the_librarys_candidates_and_is_named(method_of, files, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CANDIDATES_PER_MOLECULE", 2)
    folder = make(method_of(**files, pool={"tolerances_ppm": 7}).steps.sets.submitted.pools[0])
    failure = next(failure for failure in read_failures(folder) if failure.molecule_id == "twins")
    assert failure.is_limit
    assert "it has 3 candidates; the limit is 2. Narrow pool.tolerances_ppm" in failure.error
    pool = pd.read_parquet(folder / "pool.parquet")
    assert pool.loc[pool["molecule"] == failure.molecule, "origin"].tolist() == ["library"]


def test_each_candidate_has_its_origin(pools_of, tmp_path):
    assert pools_of()["twins"]["origin"].to_dict() == {DIKETONE: "library", ISOMER: "database"}
    (tmp_path / "lists.csv").write_text(f"molecule_id,smiles\ntwins,{ENOL}\n")
    assert pools_of(candidates=tmp_path / "lists.csv")["twins"]["origin"].tolist() == ["listed"]


def test_a_rounded_or_absurd_library_precursor_gives_way_to_the_label(method_of, files):
    sources = method_of(**files).steps.sources
    library = Library(make(sources.catalog), make(sources.index))
    assert library.index.spectra.precursor_mz == pytest.approx([163.0754, 163.0754, 217.0696], abs=1e-4)


def test_unusable_rows_are_listed_with_place_and_cause(plan_of, files):
    plan = plan_of(**files)
    steps = [*plan.prepared.cleaned(plan.config), *plan.prepared.sources(plan.config).database]
    skipped = pd.concat(pd.read_csv(make(step) / "skipped.csv") for step in steps)
    assert skipped[["role", "place", "cause"]].to_numpy().tolist() == [
        ["library", "row 4", "unparseable SMILES"],
        ["structures", "line 7", "unparseable SMILES"],
        ["structures", "line 8", "more than 250 heavy atoms"],
    ]
