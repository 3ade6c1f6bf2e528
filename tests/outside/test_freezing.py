"""An outside model serves from a frozen model, a predictor and a bundle, after the user's own files are gone."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from bundles import without_wheels
from outside_models import USEFUL, commands
from runs import record, rules, submission

import casmi_eval
from casmi_eval.engine.local import make
from casmi_eval.results.folders import archive_version
from casmi_eval.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*(simulated|fell back)")
SCORER = """
from pathlib import Path

from parts.helper import length


def score(spectra, candidates, bias_file):
    weight = float(Path(__file__).with_name("weight.txt").read_text()) + float(open(bias_file).read())
    return weight * candidates["smiles"].map(length)
"""


@pytest.fixture
def scorer(home):
    """The keys of a method."""
    Path("code/parts").mkdir(parents=True)
    Path("code/model.py").write_text(SCORER)
    Path("code/parts/helper.py").write_text("length = len")
    Path("code/weight.txt").write_text("2")
    bias = home.parent / "bias.txt"
    bias.write_text("1")
    files = ["code/weight.txt", str(bias)]
    return {"scorer": "code/model.py:score", "scorer_files": files, "scorer_options": {"bias_file": str(bias)}}


def predicted(example, **given):
    with pytest.warns(UserWarning, match="holds a user's own code"):
        found = casmi_eval.predict(example / "test.parquet", **given)
    found.write_submission("predicted.csv")
    return Path("predicted.csv").read_bytes()


@pytest.mark.parametrize("fuse", [None, 2.0])
def test_a_scorer_is_frozen_and_bundled_with_its_files(scorer, home, plan_of, method_of, example, fuse):
    plan = plan_of(methods={"mine": scorer | {"fuse": fuse}})
    expected, model = submission(plan.methods["mine"]), make(plan.methods["mine"].model)
    bundle = without_wheels(plan, home / "bundle")
    shutil.rmtree("code")
    (home.parent / "bias.txt").unlink()
    assert str(home.parent) not in (model / "model.json").read_text()
    assert not (model / "estimate").exists()  # It is not known what the scorer saw.
    assert (
        submission(method_of(model=model)) == predicted(example, bundle=bundle) == expected != submission(method_of())
    )
    assert "outside/files/code/model.py" in json.loads((bundle / "bundle.json").read_text())["user_code"][0]


def test_a_file_that_was_read_but_not_declared_stops_a_bundle(scorer, home, plan_of):
    plan = plan_of(methods={"mine": scorer | {"scorer_files": scorer["scorer_files"][1:]}})
    with pytest.raises(InputError, match=r"code/weight.txt.*`scorer_files`"):
        without_wheels(plan, home / "bundle")


def test_a_command_is_fused_with_a_frozen_model_and_trained_once(home, method_of, example):
    keys = commands(USEFUL, "model.py") | {"fuse": 3}
    built_in = make(method_of().model)
    method = method_of(model=built_in, methods={"mine": keys}, solution=None)
    assert not rules(method.result) & {"panels", "tune"}
    assert len([step for step in method.model.lineage() if step.rule == "train_outside"]) == 1
    folder, model = make(method.result), make(method.model)
    assert submission(method) != submission(method_of())
    # The frozen model's panels never met these scores.
    assert "forecast" not in record(folder, "findings") and not record(folder, "findings")["estimates"]
    assert pd.read_parquet(folder / "ranking.parquet")["confidence"].isna().all()
    Path("model.py").unlink()
    files = {"library": example / "train.parquet", "structures": example / "structures.csv.gz"}
    assert predicted(example, **files, model=model) == submission(method)


def test_a_frozen_model_takes_no_second_outside_model(scorer, method_of):
    model = make(method_of(methods={"mine": scorer}).model)
    with pytest.raises(InputError, match="holds an outside model already"):
        method_of(model=model, methods={"mine": scorer | {"fuse": 1}})


def test_each_version_keeps_the_code_and_the_small_files(scorer, method_of, tmp_path):
    Path("large.bin").write_bytes(bytes(2**21))
    result = make(method_of(methods={"mine": scorer | {"scorer_files": ["code", "large.bin"]}}, solution=None).result)
    kept = archive_version(result, tmp_path / "mine") / "scorer_files"
    names = {path.relative_to(kept).as_posix() for path in kept.rglob("*.*")}
    assert names == {"code/model.py", "code/parts/helper.py", "code/weight.txt"}
    assert "large.bin" in [file["path"] for file in record(result, "run")["inputs"]["scorer_files"]]
