import gc
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pytest
from runs import record

import casmi_eval
from casmi_eval.engine.local import make

pytestmark = pytest.mark.filterwarnings("ignore:.*(simulated|fell back|Records skipped)")
PINNED = {"panel": {"mix": [25, 60, 15]}}  # Else a molecule's result depends on its batch.


@pytest.fixture(scope="module")
def predictor(bundle):
    return casmi_eval.Predictor(bundle=bundle, config=PINNED)


@pytest.fixture(scope="module")
def spectra(example):
    return pd.read_parquet(example / "test.parquet")


def each_molecule(spectra):
    return [rows for _, rows in spectra.groupby("molecule_id", sort=False)]


def assert_ranks_as_the_steps_do(predictor, spectra, method):
    planned = pd.read_parquet(make(method.ranking) / "ranking.parquet")
    pd.testing.assert_frame_equal(predictor.predict(spectra).ranking, planned, check_exact=True)
    with ThreadPoolExecutor(4) as threads:
        singly = pd.concat([found.ranking for found in threads.map(predictor.predict, each_molecule(spectra)[:8])])
    expected = planned[planned["molecule_id"].isin(singly["molecule_id"])]
    alone = (1 - singly["confidence"]).mask(singly["fallback"].isin(["no usable spectrum"]))
    assert singly["q_value"].to_numpy() == pytest.approx(alone.to_numpy(), nan_ok=True)  # It is of the batch.
    singly, expected = singly.drop(columns="q_value"), expected.drop(columns="q_value")
    pd.testing.assert_frame_equal(singly.reset_index(drop=True), expected, check_exact=True, check_dtype=False)


def test_together_singly_or_from_threads_it_ranks_as_a_run_does(predictor, spectra, method_of, bundle):
    assert_ranks_as_the_steps_do(predictor, spectra, method_of(model=bundle / "model", **PINNED))


@pytest.mark.slow
def test_so_does_a_learned_model_with_its_library(method_of, learned, spectra, example_config):
    # A given mix changes the fit too, since the panels then do not follow their batch either.
    method = method_of(**learned | {"panel": learned["panel"] | PINNED["panel"]})
    files = {key: example_config[key] for key in ("library", "structures")}
    predictor = casmi_eval.Predictor(
        **files, model=make(method.model), config={"work_dir": example_config["work_dir"], **PINNED}
    )
    assert_ranks_as_the_steps_do(predictor, spectra, method)


def test_it_infers_the_mix_as_a_run_does(bundle, spectra, method_of):
    found, planned = casmi_eval.predict(spectra, bundle=bundle), make(method_of().ranking)
    assert found.forecast == record(planned, "findings")["forecast"]
    pd.testing.assert_frame_equal(found.ranking, pd.read_parquet(planned / "ranking.parquet"), check_exact=True)


def test_a_dataframe_is_read_as_its_file_is(bundle, spectra, tmp_path):
    few = spectra.head(6).assign(molecule_id=["1.0", "1.0", "b ", "b ", "c", "c"])
    few.to_parquet(tmp_path / "few.parquet")
    with pytest.warns(UserWarning, match="cannot be one molecule's"):
        from_frame = casmi_eval.predict(few.assign(molecule_id="same"), bundle=bundle)
    assert from_frame.ranking["molecule_id"].unique().tolist() == ["same"]
    from_frame, from_file = (casmi_eval.predict(given, bundle=bundle) for given in (few, tmp_path / "few.parquet"))
    pd.testing.assert_frame_equal(from_frame.ranking, from_file.ranking)
    assert from_file.submission["molecule_id"].tolist() == ["1.0", "b", "c"]


def test_calls_leave_nothing_behind(predictor, spectra):
    molecule = each_molecule(spectra)[0]

    def tables_held_after(n_calls):
        for number in range(n_calls):
            predictor.predict(molecule.assign(molecule_id=f"{n_calls}-{number}"))
        gc.collect()
        return sum(issubclass(type(held), pd.DataFrame | pd.Series | pa.Table) for held in gc.get_objects())

    assert tables_held_after(2) == tables_held_after(5)
