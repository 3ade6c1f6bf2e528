import json
from pathlib import Path

import pytest
import yaml

from casmi_eval.bundle import wheels
from casmi_eval.cli.main import main


@pytest.fixture(autouse=True)
def offline_project(example_config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(wheels, "download_wheels", lambda *_: None)
    Path("casmi-eval.yaml").write_text(yaml.safe_dump(example_config))


def test_a_second_bundle_loses_no_file_of_the_users():
    assert main(["bundle", "--out", "out"]) == 0
    for name in ("out/model/notes.txt", "out/wheels/mine.whl", "out/submission.ipynb", ".partial-out", ".retired-out"):
        Path(name).write_text("mine")
    assert main(["bundle", "--out", "out"]) == 0
    assert {str(path) for path in Path().rglob("*") if path.is_file() and path.read_bytes() == b"mine"} == {
        *(".partial-out", ".retired-out", "out/model/notes.txt"),
        *("out/yours/1/wheels/mine.whl", "out/yours/1/submission.ipynb"),
    }
    assert len([path for path in Path("out/yours").rglob("*") if path.is_file()]) == 2
    assert main(["bundle", "--out", "out", "--config", "model=out/model"]) == 2


def test_a_bundle_takes_neither_a_users_folder_nor_a_part_of_a_result():
    Path("mine").mkdir()
    Path("mine/bundle.json").write_text("{}")
    Path("mine/run.json").write_text(json.dumps({"format_version": 1, "method": "default"}))
    assert [main(["bundle", "--out", out]) for out in ("mine", "mine/model")] == [2, 2]
    assert len(list(Path("mine").iterdir())) == 2
