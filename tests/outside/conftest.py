import pytest


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's working folder."""
    folder = tmp_path / "my 'lab' $HOME"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
