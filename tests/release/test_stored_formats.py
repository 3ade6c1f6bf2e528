"""What format version 1 wrote, from the example, must open for ever. Never write these files anew."""

from pathlib import Path

import pandas as pd
import pytest
from runs import guesses, record

from casmi_eval.comparison.diff import diff_results
from casmi_eval.io.writers.spectra import read_ranking
from casmi_eval.results.folders import load_result, ranking_file

STORED = Path(__file__).parents[1] / "data" / "stored" / "version1"


def test_a_stored_result_opens_and_can_be_compared_with_todays(result_of):
    old, new = load_result(STORED / "result"), load_result(result_of())
    assert old.metrics["mrr"] == pytest.approx(old.molecules["reciprocal_rank"].mean())
    assert {"007", "NA"} < set(old.molecules["molecule_id"]) and old.reference_ranks
    assert diff_results(old, new).summary["delta"] == pytest.approx(new.metrics["mrr"] - old.metrics["mrr"])
    first = read_ranking(ranking_file(STORED / "result")).query("rank == 1").set_index("molecule_id")["smiles"]
    assert first.to_dict() == {name: row[0] for name, row in guesses(STORED / "result").items()}


def test_a_stored_model_still_predicts(result_of):
    folder = result_of(model=STORED / "model", solution=None)
    assert len(guesses(folder)) == 60 and record(folder, "findings")["fit"]["threshold"] == 0.6
    assert set(pd.read_parquet(folder / "ranking.parquet")["route"]) == {"class1", "class2"}


def test_all_that_is_stored_states_its_version(result_of):
    assert {record(result_of(), name)["format_version"] for name in ("run", "metrics", "findings")} == {1}
    assert pd.read_parquet(result_of() / "ranking.parquet").attrs == {"format_version": 1}
