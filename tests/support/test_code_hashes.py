"""A changed method always reruns, and a comment never does. Each test edits a copy of the package."""

import shutil

import pytest
from runs import new_rules

from casmi_eval.locations import PACKAGE
from casmi_eval.plan.declarations import declarations
from casmi_eval.support import code_hashes

FROM_TUNE_ON = {"tune", "rank", "assess", "assess_panel", "annotate", "report"}
ANALOG = "evidence/kinds/analog.py"
FROM_ANALOG_ON = {"analog_evidence", "score", *FROM_TUNE_ON}


def forget():
    for name in ("_files", "source_of", "_parsed", "_needed_for", "code_hash"):
        getattr(code_hashes, name).cache_clear()


@pytest.fixture
def edit(monkeypatch, tmp_path):
    """`edit(name, text)` appends to a file, and `edit(name, text, old)` replaces a part of it."""
    declarations()
    copy = shutil.copytree(PACKAGE, tmp_path / "package", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code_hashes, "PACKAGE", copy)

    def change(name, text, old=None):
        path = copy / name
        before = path.read_text() if path.exists() else ""
        assert old is None or old in before
        path.write_text(before + text if old is None else before.replace(old, text, 1))
        forget()

    yield change
    forget()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("report/result/templates/report.html", {"report"}),
        ("fit/tuning.py", FROM_TUNE_ON),
        (ANALOG, FROM_ANALOG_ON),
        ("cli/main.py", set()),
    ],
)
def test_an_edit_reruns_the_steps_that_import_it(method_of, edit, name, expected):
    old = method_of().result
    edit(name, "\nADDED = 1\n")
    assert new_rules(old, method_of().result) == expected


@pytest.mark.parametrize(
    "statement",
    [
        "from .helper import FACTOR",
        "from . import helper",
        "from ..kinds.helper import FACTOR as OTHER",
        "import casmi_eval.evidence.kinds.helper",
        "import os, casmi_eval.evidence.kinds.helper as helper",
        "from casmi_eval.evidence.kinds.helper import *",
        "def late():\n    from casmi_eval.evidence.kinds import (  # a (comment)\n        helper,\n    )",
    ],
)
def test_a_helper_counts_however_it_is_imported(method_of, edit, statement):
    edit("evidence/kinds/helper.py", "FACTOR = 1\n")
    edit(ANALOG, f"\n{statement}\n")
    old = method_of().result
    edit("evidence/kinds/helper.py", "2", old="1")
    assert new_rules(old, method_of().result) == FROM_ANALOG_ON


def test_code_in_a_packages_own_file_counts(method_of, edit):
    old = method_of().result
    edit("evidence/kinds/__init__.py", "FACTOR = 1\n")
    assert "analog_evidence" in new_rules(old, method_of().result)


def test_a_constant_among_the_settings_reruns_its_readers_but_no_training(method_of, edit):
    old = method_of(ranker="learned").result
    edit("settings.py", "FALSE_DISCOVERY_RATES = (0.01, ", old="FALSE_DISCOVERY_RATES = (")
    rerun = new_rules(old, method_of(ranker="learned").result)
    assert {"rank", "report"} <= rerun
    assert not rerun & {"index", "pool", "train_cleavage", "train_fingerprint"}


def test_a_setting_counts_with_what_it_is_built_from(method_of, edit):
    old = method_of().result
    edit("settings.py", "Field(ge=0, le=2)", old="Field(ge=0, le=1)")  # `Share`, which `Peaks` uses
    assert "clean_library" in new_rules(old, method_of().result)


@pytest.mark.parametrize(
    ("text", "old"),
    [("\n# A comment.\n", None), ("\n\n\n", None), ('"""Another docstring. ', '"""'), ('# First.\n"""', '"""')],
)
def test_comments_docstrings_and_layout_rerun_nothing(method_of, edit, text, old):
    before = method_of(ranker="learned").result
    for name in ("io/spectra/mzml/scans.py", "settings.py", ANALOG):
        edit(name, text, old)
    assert new_rules(before, method_of(ranker="learned").result) == set()


def test_imports_are_followed_to_any_depth_and_no_further():
    assert "casmi_eval.library.search_kernels" in code_hashes.modules_behind("casmi_eval.report.searches.page")
    assert "casmi_eval.panels.drawing" not in code_hashes.modules_behind(*declarations().steps["index"].modules)


def test_every_data_file_counts_for_some_module():
    counted = {path for pattern in code_hashes.DATA_FILES.values() for path in PACKAGE.glob(pattern)}
    files = {path for path in PACKAGE.rglob("*.*") if "__pycache__" not in path.parts and path.is_file()}
    assert {path for path in files if path.suffix not in (".py", ".typed")} == counted
    assert set(code_hashes.DATA_FILES) <= set(code_hashes.all_modules())
