import shutil
from pathlib import Path

import pandas as pd
import pytest
from made_up_results import molecules, write_folder
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

import casmi_eval
from casmi_eval.assessment.near_misses import mces
from casmi_eval.assessment.near_misses.likeness import Likeness, likenesses
from casmi_eval.assessment.near_misses.mces import Distance
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.plan.running.publish import Publications

ORTHO, PARA = "O=C(O)c1ccccc1O", "O=C(O)c1ccc(O)cc1"
CAFFEINE = "Cn1c(=O)c2c(ncn2C)n(C)c1=O"


def likeness(answer, *guesses, mces=False):
    return likenesses(answer.split(","), [guesses], mces=mces)[0]


def reference_tanimoto(*pair):
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return DataStructs.TanimotoSimilarity(*(morgan.GetFingerprint(Chem.MolFromSmiles(smiles)) for smiles in pair))


@pytest.mark.parametrize("guess", [PARA, CAFFEINE, "[H]OC(=O)C1=CC=CC=C1N", "C[C@H](N)C(=O)O", "[2H]Oc1ccccc1"])
def test_tanimoto_is_rdkits(guess):
    found = likeness(ORTHO, guess, "C", PARA)
    assert found.tanimoto == reference_tanimoto(guess, ORTHO)
    assert found.best_tanimoto == max(found.tanimoto, reference_tanimoto(PARA, ORTHO))


@pytest.mark.parametrize(
    ("answer", "guess", "expected"),
    [
        (ORTHO, PARA, (True, True)),
        (ORTHO, "OC(=O)C=Cc1ccco1", (True, False)),
        (ORTHO, "Cc1ccccc1", (False, True)),
        ("Oc1ccccn1", "O=c1cccc[nH]1", (True, True)),
        ("CCCO", "CC(C)O", (True, True)),
        ("CCCCO", "CC(C)CO", (True, False)),
        (f"CCO,{ORTHO}", PARA, (True, True)),
    ],
)
def test_formula_and_scaffold(answer, guess, expected):
    assert likeness(answer, guess)[:2] == expected


def test_an_invalid_guess_or_none_is_like_nothing():
    assert likeness(ORTHO, "c1cccc1") == likeness(ORTHO) == Likeness(False, False, 0.0, 0.0)
    assert likeness("C" * 300, "CC") == Likeness()


def test_only_ten_guesses_count():
    submission = pd.DataFrame({"molecule_id": [1, 2], "smiles": [["C"] * 9 + [ORTHO], ["C"] * 10 + [ORTHO]]})
    result = casmi_eval.evaluate(submission, submission.assign(smiles=ORTHO))
    assert result.molecules["best_of_ten_tanimoto"].tolist() == [1, 0]


def test_a_diff_measures_a_result_that_has_no_near_misses_yet(tmp_path):
    stored = Path(__file__).parents[1] / "data" / "stored" / "version1" / "result"
    shutil.copyfile(stored / "submission.csv", tmp_path / "same.csv")
    diff = casmi_eval.diff(stored, tmp_path / "same.csv")
    changes = {row["measure"]: row for row in diff.summary["near_miss_changes"]}
    assert changes["top_tanimoto"]["delta"] == pytest.approx(0, abs=0.01) and 0 < changes["top_tanimoto"]["old"] < 1
    assert "old_top_tanimoto" in diff.molecules and "near misses: Right formula" in format_diff(diff.summary)


def test_without_the_package_a_run_stops_before_it_starts(monkeypatch, plan_of):
    monkeypatch.setattr(mces, "find_spec", lambda name: None)
    with pytest.raises(casmi_eval.InputError, match=r"casmi-eval\[mces\]"):
        Publications(plan_of(mces=True))


@pytest.fixture
def package():
    mces._distance.cache_clear()
    yield pytest.importorskip("myopic_mces")
    mces._distance.cache_clear()


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (ORTHO, PARA, "exact"),
        ("CCCO", "CC(C)=O", "exact"),
        ("C", "CCO", "exact"),
        (CAFFEINE, "CCCCCCCC", "lower_bound"),
    ],
)
def test_mces_is_the_packages(package, first, second, status):
    from cbcbox import cbc_bin_path

    _, expected, *_ = package.MCES(first, second, threshold=15, solver_options={"path": cbc_bin_path(), "msg": False})
    assert likeness(first, second, mces=True).mces == (expected, status)


def test_mces_of_the_first_and_the_best_guess(package):
    submission = pd.DataFrame({"molecule_id": [1, 2], "smiles": [f"?;{CAFFEINE};{PARA}", f"{PARA};{ORTHO}"]})
    with pytest.warns(UserWarning, match="unparseable"):
        result = casmi_eval.evaluate(submission, submission.assign(smiles=ORTHO), mces=True)
    table = result.molecules[["top_mces", "top_mces_status", "best_of_ten_mces"]]
    assert table.to_numpy().tolist() == [[100, "invalid", 2], [2, "exact", 0]]
    assert "MCES@1 51.00, MCES@10 1.00 (MCES@1: 1 invalid)" in repr(result)


def test_a_pair_that_is_too_large_is_marked_and_never_flatters(package, monkeypatch):
    monkeypatch.setattr(mces, "MAX_BOND_PAIRS", 10)
    assert mces.nearest([PARA], [ORTHO]) == Distance(15, "unfinished")


@pytest.mark.parametrize(("outcome", "expected"), [((-1, 6), 15), ((7.0000001, 5), 7)])
def test_a_search_that_stops_early_is_marked_and_never_flatters(package, monkeypatch, outcome, expected):
    monkeypatch.setattr(package, "MCES_ILP", lambda *_, **__: outcome)
    assert mces.nearest([PARA], [ORTHO]) == Distance(expected, "unfinished")


@pytest.mark.parametrize(
    ("answer", "guess"), [("Oc1ccccn1", "O=c1cccc[nH]1"), ("NCC(=O)O", "[NH3+]CC(=O)[O-]"), ("CC(=O)O", "CC(=O)[O-]")]
)
def test_a_right_guess_is_exact_however_it_is_drawn(package, answer, guess):
    submission = pd.DataFrame({"molecule_id": [1, 2], "smiles": [guess, f"CCC;{guess}"]})
    first, second = casmi_eval.evaluate(submission, submission.assign(smiles=answer), mces=True).molecules.itertuples()
    assert (first.top_same_formula, first.top_same_scaffold, first.top_tanimoto, first.top_mces) == (True, True, 1, 0)
    assert (second.best_of_ten_tanimoto, second.best_of_ten_mces) == (1, 0) and second.top_tanimoto < 1


def test_a_diff_mends_stored_figures_and_takes_the_misses_apart(tmp_path):
    def stored(name, similarities):
        table = molecules([1, 2, 2], top_tanimoto=similarities, isomer_kind=None)
        return write_folder(tmp_path / name, table, method=name)

    summary = casmi_eval.diff(stored("old", [0.19, 0.2, 0.4]), stored("new", [1, 0.2, 0.4])).summary
    (change,) = summary["near_miss_changes"]
    assert (change["n"], change["old"], change["delta"]) == (2, pytest.approx(0.3), 0)
    assert summary["old_near_misses"]["means"] == summary["new_near_misses"]["means"]
