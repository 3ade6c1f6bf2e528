import shutil
from pathlib import Path

import pandas as pd
import pytest

from casmi_eval.cli.main import main

INPUTS = Path(__file__).parents[1] / "data" / "inputs"


@pytest.mark.parametrize("name", ["a.mgf", "a.msp"])
def test_matchms_reads_exported_spectra(tmp_path, name):
    from matchms.importing import load_spectra

    assert main(["export", str(INPUTS / "negative_scan.mzML"), str(tmp_path / name)]) == 0
    read = [
        (each.get("precursor_mz"), each.get("ionmode"), len(each.peaks)) for each in load_spectra(str(tmp_path / name))
    ]
    assert read == [(301.0354, "negative", 4), (203.0826, "negative", 3)]


def test_an_unreadable_record_is_named_and_the_rest_written(tmp_path, capsys):
    assert main(["export", str(INPUTS / "cut_short.msp"), str(tmp_path / "a.mgf")]) == 1
    assert "line 11" in capsys.readouterr().err
    assert (tmp_path / "a.mgf").read_text().count("BEGIN IONS") == 1


def test_a_submission_and_a_result_folder_give_the_same_challenge_files(tmp_path):
    (tmp_path / "submission.csv").write_text("molecule_id,smiles\n007,CCO;CCN\n")
    ranking = pd.DataFrame({"molecule_id": "007", "rank": [2, 1], "smiles": ["CCN", "CCO"]})
    ranking.to_parquet(tmp_path / "ranking.parquet")
    for source, folder in ((tmp_path / "submission.csv", tmp_path / "a"), (tmp_path, tmp_path / "b")):
        assert main(["export", str(source), str(folder), "--participant", "lab", "--category", "3"]) == 0
        assert {path.name: path.read_text() for path in folder.iterdir()} == {"lab-3-007.txt": "CCO\t2\nCCN\t1\n"}


@pytest.mark.parametrize(("target", "message"), [("a.mgf", "is an input"), ("a.mzML", "must end in .mgf or .msp")])
def test_a_wrong_target_is_refused(tmp_path, capsys, target, message):
    source = Path(shutil.copy(INPUTS / "bom.mgf", tmp_path / "a.mgf"))
    assert main(["export", str(source), str(tmp_path / target)]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [(INPUTS / "bom.mgf").read_bytes()]
