"""Whole runs on what laboratories bring: no adducts, noise, and the features of a run."""

import numpy as np
import pandas as pd
import pytest
from runs import SAME_PANELS, contest, record, saved

from casmi_eval.chem.identity.keys import quick_formula
from casmi_eval.engine.local import make

RUN = {"queries": "example:run.mgf", "solution": "example:run_solution.csv", **SAME_PANELS}


def annotations(folder):
    return pd.read_csv(folder / "annotations.csv", dtype={"molecule_id": str}).set_index("molecule_id")


def with_noise_spectra(queries):
    """Add, for each molecule, 25 random peaks at its precursor."""
    noise, rng = queries.drop_duplicates("molecule_id"), np.random.default_rng(0)
    noise = noise.assign(
        molecule_id="noise " + noise["molecule_id"],
        spectrum_id="noise " + noise["spectrum_id"],
        ms2_mzs=[rng.uniform(50, mz - 5, 25) for mz in noise["precursor_mz"]],
        ms2_normalized_intensities=list(rng.uniform(0.05, 1, (len(noise), 25))),
    )
    return pd.concat([queries, noise.head(8)])


@pytest.mark.parametrize("is_learned", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_noise_at_a_real_precursor_is_never_confident(method_of, learned, example_tables, tmp_path, is_learned):
    queries = saved(with_noise_spectra(example_tables.queries), tmp_path / "test.parquet")
    method = method_of(queries=queries, solution=None, **SAME_PANELS, **(learned if is_learned else {}))
    firsts = pd.read_parquet(make(method.ranking) / "ranking.parquet").query("rank == 1")
    is_noise = firsts["molecule_id"].str.startswith("noise")
    assert firsts.loc[is_noise, "confidence"].max() <= 0.5 <= firsts.loc[is_noise, "q_value"].min()
    assert firsts.loc[is_noise, "p_no_candidate"].min() >= 0.5 > firsts.loc[~is_noise, "p_no_candidate"].median()


@pytest.mark.slow
def test_without_their_adducts_molecules_score_nearly_as_well(result_of, learned, example_tables, tmp_path):
    queries = example_tables.queries
    stated = result_of(**learned)
    hidden = result_of(**learned, **contest(tmp_path, queries.assign(adduct=None), example_tables.solution))
    assert record(hidden, "metrics")["mrr"] > record(stated, "metrics")["mrr"] - 0.05
    only_adducts = queries.groupby("molecule_id")["adduct"].agg(lambda own: own.iloc[0] if own.nunique() == 1 else None)
    assert (annotations(hidden)["adduct"].reindex(only_adducts.dropna().index) == only_adducts.dropna()).mean() > 0.9


def test_each_feature_of_a_run_keeps_its_row_and_gets_its_compounds_formula(result_of, plan_of):
    table = annotations(result_of(**RUN))
    solution = make(plan_of(**RUN).prepared.step("example_run")) / "run_solution.csv"
    answers = pd.read_csv(solution, dtype=str).set_index("molecule_id")["smiles"]
    ions = table.loc[answers.index]
    assert len(table) > len(answers)
    assert (ions["likeliest_formula"] == answers.map(quick_formula)).mean() > 0.9
    assert (ions["ion_group"].groupby(answers).nunique() == 1).mean() > 0.9
    assert ions["adduct"].nunique() > 4
    assert not (table.drop(answers.index)["q_value"] <= 0.1).any()
