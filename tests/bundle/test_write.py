import json
import sys

import nbformat
import pytest
import yaml

from casmi_eval.bundle import notebook_cells, wheels
from casmi_eval.cli.main import main
from casmi_eval.plan.config import Method
from casmi_eval.plan.config_files import read_config
from casmi_eval.predictor.bundle_folder import SIMULATED, open_bundle
from casmi_eval.support.errors import InputError


@pytest.fixture
def command(example_config, tmp_path, monkeypatch):
    """`casmi-eval bundle` in a folder with its own config, without the libraries' wheels."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(wheels, "download_wheels", lambda *_: None)

    def run(*arguments, **changes):
        (tmp_path / "casmi-eval.yaml").write_text(yaml.safe_dump(example_config | changes))
        return main(["bundle", *arguments])

    return run


def test_a_second_bundle_replaces_the_first_but_keeps_the_users_files(command, tmp_path):
    out = tmp_path / "results" / "default" / "bundle"
    assert command() == 0
    (out / "dataset-metadata.json").write_text("mine")
    (out / "wheels" / "stale.whl").touch()
    assert command("--python", "3.13") == 0
    assert json.loads((out / "bundle.json").read_text())["python"] == "3.13"
    assert (out / "dataset-metadata.json").read_text() == "mine"
    assert not (out / "wheels" / "stale.whl").exists()
    (out / "submission.ipynb").unlink()
    assert SIMULATED in open_bundle(out).warnings


@pytest.mark.parametrize(
    ("arguments", "changes", "message"),
    [
        (["--out", "."], {}, "is not a bundle"),
        (["--out", "casmi-eval.yaml"], {}, "is not a bundle"),
        ([], {"methods": {"a": {}, "b": {}}}, "Choose with --method: a, b"),
        ([], {"methods": {"a": {"submission": "casmi-eval.yaml"}}}, "cannot serve new queries"),
        ([], {"candidates": "casmi-eval.yaml"}, "cannot serve new ones"),
        (["--configfile", "absent.yaml"], {}, "absent.yaml"),
        (["--config", "k"], {}, "KEY=VALUE"),
        (["--config", "k=["], {}, "not valid YAML"),
    ],
)
def test_refusals_write_nothing(command, tmp_path, capsys, arguments, changes, message):
    assert command(*arguments, **changes) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["casmi-eval.yaml"]


def test_configs_are_merged_in_order_and_inherit_nothing_from_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_config([], ["k=3"]).library == ["example:train.parquet"]
    (tmp_path / "a").write_text("library: x\npeaks: {max_peaks: 5}\nk: 1")
    (tmp_path / "b").write_text("peaks: {merge_da: 0.5}\nk: 2\nseed: 4")
    config = read_config([tmp_path / "a", tmp_path / "b"], ["seed=7"])
    assert (config.peaks.max_peaks, config.peaks.merge_da, config.k, config.seed) == (5, 0.5, 2, 7)
    assert (config.queries, list(config.methods)) == ([], ["default"])


def test_only_what_the_method_needs_is_asked_for():
    def needed(**settings):
        return {text.split("==")[0] for text in wheels.requirements(Method(**settings))}

    bare = needed(ranker="untrained")
    assert bare.isdisjoint({"snakemake", "matchms", "lightgbm"})
    assert needed(search={"rescore": "CosineGreedy"}) - bare == {"lightgbm", "matchms"}


def test_wheels_that_are_not_to_be_had_give_pips_reason(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(InputError, match=r"(?s)wheels for Python 3\.12.*rdkit"):
        wheels.download_wheels(tmp_path, "3.12", ["rdkit==0"], wheels.OwnPackages())


@pytest.mark.parametrize(
    ("arguments", "pythons"),
    [
        ([], ["3.12", "3.13"]),
        (["--python", "3.12"], ["3.12"]),
        (["--python", "3.13", "--python", "3.11", "--python", "3.13"], ["3.13", "3.11"]),
        (["--python", "3.11,3.12", "3.13"], ["3.11", "3.12", "3.13"]),
    ],
)
def test_each_python_installs_its_own_wheels_and_shares_the_rest(command, tmp_path, monkeypatch, arguments, pythons):
    def download(folder, python, *_):
        (folder / f"compiled-{python}.whl").touch()
        (folder / "pure.whl").touch()

    monkeypatch.setattr(wheels, "download_wheels", download)
    out = tmp_path / "bundle"
    assert command(*arguments, "--out", str(out)) == 0
    record = json.loads((out / "bundle.json").read_text())
    assert (record["python"], list(record["wheels"])) == (pythons[0], pythons)
    assert len(list((out / "wheels").iterdir())) == 2 + len(pythons)
    for python in pythons:
        own, *others = (path.name for path in notebook_cells.wheels_for(python, out, record))
        assert own.startswith("casmi_eval-")
        assert others == [f"compiled-{python}.whl", "pure.whl"]
    (out / "wheels" / "pure.whl").unlink()
    with pytest.raises(RuntimeError, match=r"pure\.whl is missing"):
        notebook_cells.wheels_for(pythons[0], out, record)


@pytest.mark.parametrize("text", ["3", "3.10", "3.12,", "3.12,2.7"])
def test_a_python_that_is_no_version_is_refused(command, capsys, text):
    with pytest.raises(SystemExit):
        command("--python", text)
    assert "is not a version" in capsys.readouterr().err


def test_the_notebook_installs_every_wheel_of_a_bundle_of_format_1(tmp_path):
    wheel = tmp_path / "wheels" / "a.whl"
    wheel.parent.mkdir()
    wheel.touch()
    assert notebook_cells.wheels_for("3.12", tmp_path, {"format_version": 1, "python": "3.12"}) == [wheel]


def test_the_notebook_is_valid(bundle):
    nbformat.validate(nbformat.read(bundle / "submission.ipynb", as_version=4))


def test_the_notebook_finds_the_contests_test_file_and_never_guesses(tmp_path, monkeypatch):
    monkeypatch.setattr(notebook_cells, "INPUT", tmp_path)
    with pytest.raises(RuntimeError, match=r"no test\.parquet"):
        notebook_cells.find("test.parquet", "QUERIES")
    for folder in ("a", "b/c/d"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "test.parquet").touch()
    with pytest.raises(RuntimeError, match="Choose with QUERIES"):
        notebook_cells.find("test.parquet", "QUERIES")
    (tmp_path / "b/c/d/sample_submission.csv").touch()
    assert notebook_cells.find("test.parquet", "QUERIES") == tmp_path / "b/c/d/test.parquet"


def test_the_notebook_refuses_wheels_of_another_python(tmp_path, monkeypatch):
    monkeypatch.setattr(notebook_cells, "INPUT", tmp_path)
    (tmp_path / "bundle.json").write_text('{"python": "3.99"}')
    with pytest.raises(RuntimeError, match=f"--python 3.{sys.version_info.minor}"):
        notebook_cells.submit()


def test_force_writes_into_a_folder_of_the_users_and_keeps_its_files(command, tmp_path):
    (tmp_path / "upload").mkdir()
    (tmp_path / "upload" / "notes.txt").write_text("mine")
    assert command("--out", "upload") == 2
    assert command("--out", "upload", "--force") == 0
    assert (tmp_path / "upload" / "notes.txt").read_text() == "mine"
    assert SIMULATED in open_bundle(tmp_path / "upload").warnings
