import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml

from casmi_eval import settings
from casmi_eval.cli.main import main
from casmi_eval.plan.config import Config, Method, Shared, load_config

ROOT = Path(__file__).parents[2]
SCHEMA = ROOT / "workflow" / "schemas" / "config.schema.json"


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init"]) == 0
    return (tmp_path / "casmi-eval.yaml").read_text()


def uncommented(text):
    return yaml.safe_load(re.sub(r"(?m)^# ", "", text))


def test_the_config_loads_as_written(written):
    assert load_config(yaml.safe_load(written)) == load_config({"library": "train.parquet"})


def test_it_names_every_key(written):
    raw = uncommented(written)
    assert set(raw) == set(Config.model_fields)
    for name in ("peaks", "search", "pool", "panel", "prior"):
        section = getattr(settings, name.title())
        assert set(raw[name]) == set(section.model_fields)
    assert {key for own in raw["methods"].values() for key in own} >= {*Method.model_fields} - {*Shared.model_fields}


def test_its_examples_load(written):
    config = load_config(uncommented(written) | {"model": None, "candidates": []})  # Each rules out other examples.
    assert config.methods["my_scorer"].fuse == 1


def test_what_it_shows_as_defaults_are_the_defaults(written):
    without_examples = re.sub(r"(?m)^# \S.*# example.*\n(#  .*\n)*|^#  .*# example.*\n", "", written)
    raw = uncommented(without_examples)
    assert raw["peaks"]["max_peaks"]
    assert load_config(raw).model_dump() == load_config({"library": "train.parquet"}).model_dump()


def test_it_overwrites_another_config_only_by_force(written, capsys):
    assert main(["init"]) == 0
    Path("casmi-eval.yaml").write_text("mine")
    assert main(["init"]) == 2
    assert "already there" in capsys.readouterr().err
    assert Path("casmi-eval.yaml").read_text() == "mine"
    assert main(["init", "--force", "--library", "casmi-eval.yaml"]) == 2
    assert main(["init", "--force"]) == 0
    assert Path("casmi-eval.yaml").read_text() == written


def test_the_schema_is_current():
    generated = runpy.run_path(str(SCHEMA.with_name("generate.py")))["schema_text"]()
    assert SCHEMA.read_text() == generated, "run: python workflow/schemas/generate.py"


def test_the_schema_accepts_what_the_pipeline_accepts(written):
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
    short = {"library": ["a"], "structures": "b", "prior": "n", "pool": {"sizes": 5}, "methods": {"m": None}}
    load_config(short)
    for raw in [
        short,
        uncommented(written),
        *(yaml.safe_load(path.read_text()) for path in ROOT.glob("config/*.yaml")),
    ]:
        validator.validate(raw)
    for wrong in ({}, {"library": "a", "libary": "b"}, {"library": "a", "k": 0}):
        assert not validator.is_valid(wrong)


def test_given_inputs_stay_text_in_a_config_that_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["a: #1.msp", "007", "b\\1.csv", "null"]
    for name in names:
        Path(name).touch()
    assert main(["init", "--library", "absent.msp"]) == 2
    assert main(["init", "--library", *names[:2], "--structures", names[2], "--queries", names[3]]) == 0
    config = load_config(yaml.safe_load(Path("casmi-eval.yaml").read_text()))
    assert [*config.library, *config.structures, *config.queries] == names
