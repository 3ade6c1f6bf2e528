"""No change to what a scorer reads leaves an old result standing, and no other change calls it again."""

import py_compile
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from casmi_eval.engine.local import make

SCORE = "\ndef score(spectra, candidates):\n    return [weight()] * len(candidates)\n"
READERS = {
    "an open file": ("def weight(): return float(open('w' + '.txt').read())", "w.txt"),
    "a module": ("from helper import WEIGHT\ndef weight(): return WEIGHT", "helper.py"),
    "a module by name": (
        "import importlib\ndef weight(): return importlib.import_module('hel' + 'per').WEIGHT",
        "helper.py",
    ),
    "a file that a library opens unseen": (
        "import os, pyarrow.csv\n"
        "def weight(): return float(pyarrow.csv.read_csv(os.path.join('deep', 'w' + '.csv')).column_names[0])",
        "deep/w.csv",
    ),
    "another program": (
        "import subprocess\nWEIGHT = float(subprocess.check_output(['cat', 'w' + '.txt']))\n"
        "def weight(): return WEIGHT",
        "w.txt",
    ),
}


def put(name, weight):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(f"WEIGHT = {weight}\n" if name.endswith(".py") else f"{weight}\n")


@pytest.fixture
def call(home, method_of):
    def step(**keys):
        method = method_of(methods={"mine": keys or {"scorer": "model.py:score"}}, solution=None)
        return method.steps.sets.submitted.calls()["outside"][0]

    return step


def weight_of(step):
    return pd.read_parquet(make(step) / "evidence.parquet")["outside_score"].unique().tolist()


@pytest.mark.parametrize("kind", READERS)
def test_a_change_to_what_was_read_calls_the_scorer_again(call, kind):
    code, name = READERS[kind]
    Path("model.py").write_text(code + SCORE)
    for weight in (1, 2, 1):
        put(name, weight)
        assert weight_of(call()) == [weight]
        Path("notes.txt").write_text(f"tried {weight}")
        assert call().manifest.exists()


def test_a_new_file_in_a_folder_that_was_listed_counts(call):
    Path("model.py").write_text("import glob\ndef weight(): return len(glob.glob('parts/*.txt'))" + SCORE)
    for count in (1, 2):
        put(f"parts/{count}.txt", 0)
        assert weight_of(call()) == [count]


def test_a_scorers_own_log_does_not_count(call):
    Path("model.py").write_text("def weight(): return open('calls.log', 'a').write('x')" + SCORE)
    make(call())
    Path("calls.log").unlink()
    assert call().manifest.exists()


def test_weights_that_change_while_the_scorer_runs_are_not_taken_for_those_that_it_used(call):
    put("w.npy", 1)
    changing = (
        "import os\nWEIGHT = float(open('w.npy').read())\nos.system('echo 2 > w.npy')\ndef weight(): return WEIGHT"
    )
    Path("model.py").write_text(changing + SCORE)
    assert weight_of(call()) == [1]
    assert weight_of(call()) == [2]


def test_a_command_counts_with_its_modules_and_the_files_that_it_names(call):
    Path("score.py").write_text(
        "import sys, pandas as pd\nfrom helper import WEIGHT\n"
        "total = WEIGHT + float(open('w.txt').read()) + float(open(sys.argv[3].partition('=')[2]).read())\n"
        "pd.read_parquet(sys.argv[1] + '/candidates.parquet').assign(score=total).to_parquet(sys.argv[2])\n"
    )
    keys = {"score_command": f"{sys.executable} score.py {{input}} {{output}} --bias=b.bin; echo done >> calls.log"}
    for name in ("helper.py", "w.txt", "b.bin"):
        put(name, 0)
    make(call(**keys))
    assert call(**keys).manifest.exists()
    for count, name in enumerate(("helper.py", "w.txt", "b.bin"), 1):
        put(name, 1)
        assert weight_of(call(**keys)) == [count]


def test_two_models_with_the_same_file_names_keep_their_own_modules(call, home):
    Path("a").mkdir()
    Path("a/model.py").write_text(READERS["a module"][0] + SCORE)
    shutil.copytree("a", "b")
    put("a/helper.py", 1)
    put("b/helper.py", 2)
    assert [weight_of(call(scorer=f"{folder}/model.py:score")) for folder in "ab"] == [[1], [2]]


def test_a_file_beside_the_scorer_is_not_taken_for_the_standard_library(call, monkeypatch):
    monkeypatch.delitem(sys.modules, "statistics", raising=False)
    Path("statistics.py").write_text("raise SystemExit('the wrong one')")
    Path("model.py").write_text("import statistics\ndef weight(): return statistics.mean([1, 3])" + SCORE)
    assert weight_of(call()) == [2]


def test_a_compiled_module_from_another_folder_counts(call, tmp_path, monkeypatch):
    Path("model.py").write_text("from far_helper import WEIGHT\ndef weight(): return WEIGHT" + SCORE)
    monkeypatch.syspath_prepend(tmp_path)
    for weight in (1, 22):
        put(str(tmp_path / "far_helper.py"), weight)
        py_compile.compile(tmp_path / "far_helper.py")
        assert weight_of(call()) == [weight]
        del sys.modules["far_helper"]


def test_weights_that_were_looked_for_count_once_they_are_there(call):
    Path("model.py").write_text("from pathlib import Path\ndef weight(): return float(Path('w.npy').exists())" + SCORE)
    assert weight_of(call()) == [0]
    put("w.npy", 1)
    assert weight_of(call()) == [1]
