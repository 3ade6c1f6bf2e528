import gzip
import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.io.files.names import file_stems
from casmi_eval.predictor.predictions import Predictions
from casmi_eval.results import output_kinds
from casmi_eval.support.errors import InputError

RESULT = "results/default"
MGF = "BEGIN IONS\nTITLE=mine\nPEPMASS=200.1\nCHARGE=1+\nMSLEVEL=2\nIONMODE=positive\n91.054 10.0\nEND IONS\n\n"
# By the file that it writes, a command of each kind.
COMMANDS = {
    "annotations.csv": f"export {RESULT}",
    "annotations.tsv.gz": f"export {RESULT}",
    "annotated.mgf": f"export {RESULT}",
    "annotated.msp.gz": f"export {RESULT}",
    "study.mztab": f"export {RESULT}",
    "guesses.csv": "export a.csv",
    "converted.mgf": "export features.mgf",
    "converted.msp": "export features.mgf",
    "molecule.html": f"show {RESULT} 007 --html",
    "score.html": "score a.csv answers.csv --report",
    "diff.csv": "diff a.csv b.csv --solution answers.csv --csv",
    "diff.html": "diff a.csv b.csv --solution answers.csv --html",
    "board.csv": f"compare {RESULT} --csv",
    "board_molecules.csv": f"compare {RESULT} --molecules",
    "board.tex": f"compare {RESULT} --latex",
    "board.html": "compare a.csv b.csv --solution answers.csv --html",
}


def run(words):
    return main(words.split())


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def project(result_of, tmp_path, monkeypatch):
    """A result whose queries are `features.mgf`, beside two small submissions."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(result_of(), RESULT, ignore=shutil.ignore_patterns("manifest.json"))
    Path("features.mgf").write_text(MGF)
    record = json.loads(Path(RESULT, "run.json").read_text())
    digest = hashlib.sha256(MGF.encode()).hexdigest()
    record["inputs"]["queries"] = [{"path": "features.mgf", "sha256": digest, "bytes": len(MGF)}]
    Path(RESULT, "run.json").write_text(json.dumps(record))
    for name, smiles in (("a", "CCN;CCO"), ("b", "CCO"), ("answers", "CCO")):
        Path(f"{name}.csv").write_text(f"molecule_id,smiles\n1,{smiles}\n2,CCC\n")


pytestmark = pytest.mark.usefixtures("project")


def refused(words, capsys):
    before = snapshot()
    assert run(words) == 2
    assert snapshot() == before
    return capsys.readouterr().err


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_its_own_output_and_a_users_file_only_by_force(name, capsys):
    words = f"{COMMANDS[name]} {name}"
    shutil.copy("features.mgf" if ".mgf" in name else "b.csv", name)
    Path(name).write_text(Path(name).read_text() + "\n")
    assert "--force" in refused(words, capsys)
    assert run(f"{words} --force") == 0
    written = snapshot()
    assert run(words) == 0
    assert snapshot() == written
    kinds = [kind for kind in vars(output_kinds).values() if isinstance(kind, output_kinds.Kind)]
    assert sum(kind.recognises(Path(name)) for kind in kinds) == 1
    content = Path(name).read_bytes()
    text = (gzip.decompress(content) if name.endswith(".gz") else content).decode()
    assert str(Path.cwd()) not in text


@pytest.mark.parametrize(
    "words",
    [
        f"export {RESULT} features.mgf",
        f"export {RESULT} absent/../features.mgf",
        f"export {RESULT} link.mgf",
        f"export {RESULT} hard.mgf",
        f"export {RESULT} linked.mztab",
        f"export {RESULT} hard.csv",
        f"export {RESULT}/submission.csv link.csv",
        f"export a.csv {RESULT}/annotations.csv",
        f"export a.csv {RESULT}/details",
        f"show {RESULT} 007 --html {RESULT}/report.html",
        f"diff a.csv b.csv --solution answers.csv --csv {RESULT}/model/model.json",
        f"diff a.csv b.csv --solution answers.csv --csv {RESULT}/versions/0001-a/submission.csv",
        "diff a.csv b.csv --solution answers.csv --html new.html --csv answers.csv",
        f"compare {RESULT} --latex features.mgf",
        f"compare {RESULT} --csv results/diffs/compare.csv",
        f"compare {RESULT} --csv new.csv --molecules results/../new.csv",
        f"compare {RESULT} --csv new --molecules new/a.csv",
        f"compare {RESULT} --csv new.csv --molecules a.csv/b.csv",
        f"compare {RESULT} --csv loop",
        "score a.csv answers.csv --report ./a.csv",
    ],
)
def test_what_force_does_not_override(words, capsys):
    for name in ("link.mgf", "link.csv", "linked.mztab.mgf"):
        Path(name).symlink_to("features.mgf")
    Path("loop").symlink_to("loop")
    Path("hard.mgf").hardlink_to("features.mgf")
    Path("hard.csv").hardlink_to(f"{RESULT}/annotations.csv")
    Path("results/diffs").mkdir()
    Path("results/diffs/.casmi-eval-exported.json").write_text('{"sha256": {"compare.csv": ""}}')
    assert "add --force" not in refused(f"{words} --force", capsys)


def test_a_runs_input_is_known_from_any_folder(capsys, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "input of the run" in refused(f"export ../{RESULT} ../features.mgf --force", capsys)
    Path("../features.mgf").rename("moved.mgf")
    assert "input of the run" in refused(f"export ../{RESULT} moved.mgf --force", capsys)


def test_a_forgotten_name_and_an_unnamed_side_file_cost_nothing(capsys):
    assert "a.csv is already there" in refused(f"compare --csv a.csv b.csv {RESULT}", capsys)
    Path("x.mztab.mgf").write_text(MGF)
    assert "x.mztab.mgf is already there" in refused(f"export {RESULT} x.mztab", capsys)


def test_an_output_that_the_user_added_to_is_theirs(capsys):
    assert run(f"export {RESULT} {RESULT}/table.csv") == run(f"export {RESULT} a.mgf") == 0
    pd.read_csv(f"{RESULT}/table.csv").assign(checked="yes").to_csv(f"{RESULT}/table.csv", index=False)
    Path("a.mgf").write_text(Path("a.mgf").read_text() + MGF)
    for name in (f"{RESULT}/table.csv", "a.mgf"):
        assert "already there" in refused(f"export {RESULT} {name}", capsys)


def test_spectra_of_an_earlier_release_are_replaced():
    fields = "PEPMASS=301.0354\nCHARGE=1-\nMSLEVEL=2\nIONMODE=negative\nINGEST_LIB=a.mzML\nCOLLISION_ENERGY=30.0 eV"
    Path("old.mgf").write_text(f"BEGIN IONS\n{fields}\n107.0139 5e-05\nEND IONS\n\n")
    assert run("export features.mgf old.mgf") == 0


@pytest.mark.parametrize("name", ["a.json", "a.xlsx", "a.mztab.gz", "a.gz", "a.7z"])
def test_an_unknown_extension_makes_no_folder(name, capsys):
    assert ".csv, .tsv, .mgf or .msp" in refused(f"export {RESULT} {name}", capsys)


@pytest.mark.parametrize("folder", ["challenges", "casmi.2016", "challenges.final/"])
def test_challenge_files_are_checked_one_by_one(folder, capsys):
    assert run(f"export a.csv {folder}") == run(f"export b.csv {folder}") == 0
    Path(folder, "casmieval-2-2.txt").write_text("CCC\t0.93\n")
    assert "casmieval-2-2.txt is already there" in refused(f"export a.csv {folder}", capsys)


def test_a_pipe_gets_the_table_alone(capsys):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert run("export b.csv pipe") == 0
        assert reader.read() == "molecule_id,rank,smiles\n1,1,CCO\n2,1,CCC\n"
    assert not capsys.readouterr().out


def test_each_id_has_a_name_of_its_own():
    ids = ["a/b", "a b", "a_b", "Up", "x", "X", "é" * 300, "é" * 301]
    stems = file_stems(ids, "m-", re.compile(r"[^\w-]"))
    assert len({stem.casefold() for stem in stems.values()}) == len(ids)
    assert (stems["a_b"], stems["Up"]) == ("m-a_b", "m-Up")
    assert max(len(stem.encode()) for stem in stems.values()) < 230


def test_show_gives_each_id_its_own_page():
    path = Path(RESULT, "details", "annotations.parquet")
    table = pd.read_parquet(path)
    pd.concat([table, table.head(2).assign(molecule_id=["a/b", "a b"], smiles=None)]).to_parquet(path, index=False)
    assert [main(["show", RESULT, name]) for name in ("a/b", "a b", "007")] == [0, 0, 0]
    assert len(list(Path().glob("molecule-*.html"))) == 3 and Path("molecule-007.html").exists()


@pytest.mark.parametrize("seed", ["-1", str(2**64), pytest.param("9" * 5000, id="huge")])
def test_a_seed_out_of_range_is_named(seed, capsys):
    with pytest.raises(SystemExit):
        run(f"compare {RESULT} --seed {seed}")
    assert "is not a whole number from 0 to" in capsys.readouterr().err


def test_a_program_replaces_what_it_names_but_no_input_or_result():
    predictions = Predictions(pd.read_parquet(f"{RESULT}/ranking.parquet"), 25, [], {}, _inputs=(Path("a.csv"),))
    for name in ("a.csv", f"{RESULT}/submission.csv"):
        with pytest.raises(InputError, match="never replaced"):
            predictions.write_submission(name)
    predictions.write_submission("b.csv")
    assert len(pd.read_csv("b.csv")) == len(predictions.submission)


def test_a_report_in_python_replaces_no_input_or_result():
    evaluation = casmi_eval.evaluate("a.csv", "answers.csv")
    for name in ("a.csv", "answers.csv", f"{RESULT}/report.html"):
        with pytest.raises(InputError, match="never replaced"):
            evaluation.write_report(name)
    evaluation.write_report("b.csv")
    assert output_kinds.SCORE_PAGE.recognises(Path("b.csv"))


@pytest.mark.filterwarnings("ignore")
def test_a_prediction_knows_its_files():
    Path("library.mgf").write_text(MGF.replace("200.1", "108.0808").replace("TITLE=mine", "SMILES=NCc1ccccc1"))
    predictions = casmi_eval.predict("features.mgf", library="library.mgf", config={"ranker": "untrained"})
    for name in ("features.mgf", "library.mgf"):
        with pytest.raises(InputError, match="is an input"):
            predictions.write_submission(name)
