import pytest

from casmi_eval.bundle import wheels
from casmi_eval.bundle.write import write_bundle


@pytest.fixture(scope="session")
def bundle(plan_of, tmp_path_factory):
    """Of the untrained method on the example, without the libraries' wheels."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wheels, "download_wheels", lambda *_: None)
        return write_bundle(plan_of().config, method=None, python="3.12", out=tmp_path_factory.mktemp("bundle"))
