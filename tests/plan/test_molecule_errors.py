"""One molecule's error costs it that evidence, is told, and stops nothing."""

import pandas as pd
import pytest
from runs import contest, guesses, molecules, record

from casmi_eval.engine.local import make
from casmi_eval.evidence.kinds.analog import Analog
from casmi_eval.queries.failures import Failure, stop_if_many
from casmi_eval.ranking.fallbacks import PART_FAILED
from casmi_eval.support.errors import InputError


def test_a_molecule_is_ranked_by_the_evidence_that_worked(method_of, result_of, example_tables, tmp_path, monkeypatch):
    clean = guesses(result_of())
    method = method_of(**contest(tmp_path, example_tables.queries, example_tables.solution))
    make(method.model)
    doomed = max(clean, key=lambda name: len(clean[name]))
    number = example_tables.queries["molecule_id"].unique().tolist().index(doomed)
    score = Analog.score

    def singular(kind, case):
        if case.query.number == number:
            raise ArithmeticError("Singular <b>matrix")
        return score(kind, case)

    monkeypatch.setattr(Analog, "score", singular)
    result = make(method.result)

    ranked = guesses(result)
    assert set(ranked.pop(doomed)) == set(clean.pop(doomed))
    assert ranked == clean
    assert molecules(result).loc[doomed, "fallback"] == PART_FAILED
    rows = pd.read_parquet(result / "ranking.parquet").query("molecule_id == @doomed")
    assert rows["analog_morgan_best"].isna().all() and rows["fragment_score"].notna().all()
    findings = record(result, "findings")
    cause = "ArithmeticError: Singular <b>matrix"
    assert findings["errors"] == [{"molecule_id": doomed, "part": "analog evidence", "error": cause}]
    assert doomed in findings["warnings"][0] and cause in findings["warnings"][0]
    top = (result / "report.html").read_text(encoding="utf-8").split('id="molecules"')[0]
    assert "ArithmeticError: Singular &lt;b&gt;matrix" in top


def failing(count, is_limit=False):
    return [Failure(number, f"m{number}", "pool", "it broke", "", is_limit) for number in range(count)]


@pytest.mark.parametrize(("n_failed", "n_molecules"), [(2, 2), (20, 100), (101, 1000)])
def test_many_errors_stop_the_run(n_failed, n_molecules):
    with pytest.raises(InputError, match=f"{n_failed} of {n_molecules} molecules failed.*'m0', in the pool: it broke"):
        stop_if_many(failing(n_failed), n_molecules, is_panel=False)
    stop_if_many(failing(n_failed - 1), n_molecules, is_panel=False)


def test_pools_past_the_limit_stop_only_a_fit():
    stop_if_many(failing(30, is_limit=True), 30, is_panel=False)
    with pytest.raises(InputError, match="30 of 30 panel molecules failed"):
        stop_if_many(failing(30, is_limit=True), 30, is_panel=True)
