"""What each release stored, from the built-in example. `write_<release>.py` says how."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "data" / "stored"


def unpacked(version, folder):
    for path in (STORED / version).glob("learned_*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    for holder in ("result", "bundle"):
        shutil.copytree(folder / "model", folder / holder / "model")
    return folder


@pytest.fixture(scope="session")
def of_8929eec(tmp_path_factory):
    return unpacked("version1", tmp_path_factory.mktemp("8929eec"))


@pytest.fixture(scope="session")
def of_0f01df9(tmp_path_factory):
    return unpacked("version2", tmp_path_factory.mktemp("0f01df9"))


@pytest.fixture(scope="session", params=["of_8929eec", "of_0f01df9"])
def released(request):
    """For each release, a folder with `result`, `model`, `bundle`, `test.parquet` and `solution.csv`."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def surface():
    """The functions, flags and config keys that the latest release's manual shows."""
    return json.loads((STORED / "version2" / "surface.json").read_text())
