import pytest

from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.io.structures.reading import read_structures


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Writes text or bytes under a name, in a new folder."""

    def write(name, content):
        path = tmp_path_factory.mktemp("input") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def _collect(reader, path, **options):
    skipped = []
    rows = [row for table in reader(path, on_skip=skipped.append, **options) for row in table.to_pylist()]
    return rows, skipped


@pytest.fixture(scope="session")
def spectra():
    """Gives the rows and the skipped records of a file of spectra."""
    return lambda path, role="queries", **options: _collect(read_spectra, path, role=role, **options)


@pytest.fixture(scope="session")
def structures():
    """Gives the rows and the skipped records of a file of structures."""
    return lambda path, reader=read_structures, **options: _collect(reader, path, **options)
