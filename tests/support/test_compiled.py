"""Numba's cache, on a copy of the package with a kernel of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from casmi_eval.locations import PACKAGE

KERNEL = """
from casmi_eval.support.compiled import kernel
from .factor import FACTOR

@kernel
def scaled(value):
    return FACTOR * value
"""
CALL = "from casmi_eval.scaling import scaled; print(scaled(2), len(scaled.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "casmi_eval", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "scaling.py").write_text(KERNEL)
    (copy / "factor.py").write_text("FACTOR = 3")
    return copy


def result_and_cache_hits(package, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1", **variables}
    return subprocess.check_output([sys.executable, "-c", CALL], env=environment, text=True).split()


def test_each_version_of_the_source_and_each_processor_has_its_own_cache(package):
    assert result_and_cache_hits(package) == ["6", "0"]
    assert result_and_cache_hits(package) == ["6", "1"]
    (package / "factor.py").write_text("FACTOR = 3  # A comment")
    assert result_and_cache_hits(package) == ["6", "1"]
    (package / "factor.py").write_text("FACTOR = 5")
    assert result_and_cache_hits(package) == ["10", "0"]
    assert result_and_cache_hits(package, NUMBA_CPU_NAME="generic") == ["10", "0"]
    assert len({index.parent for index in package.rglob("*.nbi")}) == 3


def test_kernels_run_with_no_folder_to_write_to(package):
    (package / "__pycache__").write_text("A file, so that not even root can make a folder here.")
    assert result_and_cache_hits(package, XDG_CACHE_HOME=str(package / "__pycache__")) == ["6", "0"]
    assert not list(package.rglob("*.nbi"))
