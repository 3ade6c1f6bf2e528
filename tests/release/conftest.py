"""What release 8929eec stored, from the built-in example. `write_fixtures.py` says how."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "data" / "stored" / "version1"


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A folder with `result`, `model`, `bundle`, `test.parquet` and `solution.csv`."""
    folder = tmp_path_factory.mktemp("released")
    for path in STORED.glob("learned_*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    for holder in ("result", "bundle"):
        shutil.copytree(folder / "model", folder / holder / "model")
    return folder


@pytest.fixture(scope="session")
def surface():
    """The release's functions, flags, config keys and rules."""
    return json.loads((STORED / "surface.json").read_text())
