"""Fixtures of bundles, for the tests of their writing and of prediction."""

import pytest

from casmi_eval.bundle import wheels
from casmi_eval.bundle.write import write_bundle


def without_wheels(plan, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wheels, "download_wheels", lambda *_: None)
        return write_bundle(plan.config, method=None, python="3.12", out=folder)


@pytest.fixture(scope="session")
def bundle(plan_of, tmp_path_factory):
    """Of the untrained method on the example."""
    return without_wheels(plan_of(), tmp_path_factory.mktemp("bundle"))


@pytest.fixture(scope="session")
def pinned_bundle(plan_of, tmp_path_factory):
    """The same with a given mix, so that no molecule's guesses depend on the others."""
    return without_wheels(plan_of(panel={"mix": [25, 60, 15]}), tmp_path_factory.mktemp("pinned"))
