import json
import shutil

import pandas as pd
import pytest

from casmi_eval.bundle import submit
from casmi_eval.cli.main import main
from casmi_eval.engine.local import make
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.ranking import fallbacks
from casmi_eval.support import limits


@pytest.fixture
def spectra(example):
    """Of four molecules."""
    table = pd.read_parquet(example / "test.parquet")
    return table[table["molecule_id"].isin(table["molecule_id"].unique()[:4])]


@pytest.fixture
def run(pinned_bundle, tmp_path, capsys):
    def guesses_and_output(table):
        table.to_parquet(tmp_path / "test.parquet")
        assert submit.main(str(pinned_bundle), str(tmp_path / "submission.csv"), str(tmp_path / "test.parquet")) == 0
        output = capsys.readouterr().out
        return pd.read_csv(tmp_path / "submission.csv", dtype=str, na_filter=False).set_index("molecule_id")[
            "smiles"
        ], output

    return guesses_and_output


def test_the_submission_equals_the_plans_with_the_same_model(bundle, example, method_of, tmp_path):
    assert submit.main(str(bundle), str(tmp_path / "submission.csv"), str(example / "test.parquet")) == 0
    planned = make(method_of(model=bundle / "model").ranking) / "submission.csv"
    assert (tmp_path / "submission.csv").read_bytes() == planned.read_bytes()


def test_bad_spectra_cost_no_other_molecule(run, spectra, tmp_path):
    clean, output = run(spectra)
    assert "0 of 4 molecules fell back" in output
    good, nan = spectra.iloc[0].to_dict(), float("nan")
    faults = {
        "new adduct": {"adduct": "[M+Li]+", "ionization_mode": "positive"},
        "no adduct at all": {"adduct": "unknown?"},
        "tiny": {"precursor_mz": 2.0},
        "huge": {"precursor_mz": 99_999.0},
        "absurd": {"precursor_mz": 1e12},
        "nan precursor": {"precursor_mz": nan},
        "nan peak": {"ms2_mzs": [nan, 80.0], "ms2_normalized_intensities": [1.0, 1.0]},
        "uneven": {"ms2_mzs": [80.0]},
        "empty": {"ms2_mzs": [], "ms2_normalized_intensities": []},
    }
    rows = [good | change | {"molecule_id": name} for name, change in faults.items()]
    guesses, output = run(pd.concat([pd.DataFrame([*rows, good | faults["nan peak"]]), spectra]))
    assert set(guesses.index) == {*clean.index, *faults}
    assert guesses[clean.index].equals(clean)
    assert guesses["no adduct at all"] != "C"
    assert "6 no usable spectrum" in output
    assert "2 no usable precursor m/z" in output
    assert "an error" not in output
    assert main(["check", str(tmp_path / "submission.csv"), "--queries", str(tmp_path / "test.parquet")]) == 0


def test_a_file_without_any_usable_spectrum_still_gets_its_rows(run, spectra):
    guesses, output = run(spectra.assign(precursor_mz=float("nan")))
    assert guesses.tolist() == ["C"] * 4
    assert "4 of 4 molecules fell back.\n  4 no usable spectrum" in output


def test_a_pool_over_the_limit_costs_only_its_own_database_candidates(run, spectra, monkeypatch):
    clean, _ = run(spectra)
    monkeypatch.setattr(limits, "MAX_CANDIDATES_PER_MOLECULE", 0)
    first = spectra[spectra["molecule_id"] == clean.index[0]]
    guesses, output = run(pd.concat([first, first.assign(molecule_id="unlisted", precursor_mz=9999.0)]))
    assert len(guesses) == 2
    assert f"1 {fallbacks.POOL_TOO_LARGE}" in output
    assert "1 no candidate" in output


def failing_on(monkeypatch, is_doomed):
    original = CleanedQueries.of

    def spectra_of(cleaned, query):
        if is_doomed(query.molecule_id):
            raise ZeroDivisionError("out of luck")
        return original(cleaned, query)

    monkeypatch.setattr(CleanedQueries, "of", spectra_of)


def test_a_crash_costs_only_its_molecule(run, spectra, monkeypatch):
    clean, _ = run(spectra)
    doomed = clean.index[1]
    failing_on(monkeypatch, doomed.__eq__)
    guesses, output = run(spectra)
    assert guesses.equals(clean.mask(clean.index == doomed, "C"))
    assert f"1 {fallbacks.FAILED}" in output
    assert f"{doomed}: ZeroDivisionError: out of luck" in output


def test_a_crash_of_every_molecule_is_not_hidden(pinned_bundle, spectra, monkeypatch, tmp_path, capsys):
    failing_on(monkeypatch, bool)
    spectra.to_parquet(tmp_path / "test.parquet")
    assert submit.main(str(pinned_bundle), str(tmp_path / "submission.csv"), str(tmp_path / "test.parquet")) == 2
    assert "4 of 4 molecules failed, too many to go on" in capsys.readouterr().err
    assert not (tmp_path / "submission.csv").exists()


def test_a_damaged_or_newer_bundle_is_refused(bundle, example, tmp_path, capsys):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    arguments = [str(copy), str(tmp_path / "submission.csv"), str(example / "test.parquet")]
    (copy / "index" / "spectra.parquet").write_bytes(b"PAR1")
    assert submit.main(*arguments) == 2
    assert "spectra.parquet is missing or cut short" in capsys.readouterr().err
    (copy / "bundle.json").write_text(json.dumps({"format_version": 99}))
    assert submit.main(*arguments) == 2
    assert "Upgrade casmi-eval" in capsys.readouterr().err
