"""Fixtures that run the pipeline in this process, on the built-in example.

All runs share one store, so a step runs once a session. Step folders are shared too: copy one before changing it.
"""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Bytes stay out of test ids: an archive holds the time, and all workers must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def work_dir(tmp_path_factory):
    """Set TEST_WORK_DIR to keep the store between sessions."""
    return Path(os.environ.get("TEST_WORK_DIR") or tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="session")
def example_config(work_dir):
    """The example with the untrained ranker and small panels."""
    return {
        "library": "example:train.parquet",
        "structures": "example:structures.csv.gz",
        "queries": "example:test.parquet",
        "solution": "example:solution.csv",
        "panel": {"size": 30, "fit_size": 60},
        "ranker": "untrained",
        "work_dir": str(work_dir),
    }


@pytest.fixture(scope="session")
def plan_of(example_config):
    """`plan_of(threshold=0.5, solution=None)` is the plan of `example_config` with these changes. It runs nothing."""
    from casmi_eval.plan.config import load_config
    from casmi_eval.plan.config_loading import merged
    from casmi_eval.plan.plan import Plan

    def plan(**changes):
        texts = {key: str(value) if isinstance(value, Path) else value for key, value in changes.items()}
        return Plan(load_config(merged(example_config, texts)))

    return plan


@pytest.fixture(scope="session")
def method_of(plan_of):
    """The first method of `plan_of(**changes)`. `make` its `ranking`, `model` or `result`."""
    return lambda **changes: next(iter(plan_of(**changes).methods.values()))


@pytest.fixture(scope="session")
def result_of(method_of):
    """The finished result folder of `method_of(**changes)`."""
    from casmi_eval.engine.local import make

    return lambda **changes: make(method_of(**changes).result)


@pytest.fixture(scope="session")
def example(plan_of):
    """The folder of train.parquet, test.parquet, solution.csv and structures.csv.gz."""
    from casmi_eval.engine.local import make

    return make(plan_of().prepared.step("example"))


@pytest.fixture(scope="session")
def learned():
    """Changes for `plan_of` that train the ranker, with the panels of config/config.yaml. Training is slow."""
    return {"ranker": "learned", "panel": {"size": 70, "fit_size": 250}}


@pytest.fixture
def example_tables(example):
    """The example's `library`, `structures`, `queries` and `solution` as DataFrames, free to change."""
    import pandas as pd

    as_typed = {"dtype": {"molecule_id": str}, "keep_default_na": False}
    return SimpleNamespace(
        library=pd.read_parquet(example / "train.parquet"),
        structures=pd.read_csv(example / "structures.csv.gz", **as_typed),
        queries=pd.read_parquet(example / "test.parquet"),
        solution=pd.read_csv(example / "solution.csv", **as_typed),
    )
