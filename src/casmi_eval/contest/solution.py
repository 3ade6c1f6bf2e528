"""The user's answers."""

from pathlib import Path

from casmi_eval.contest.scorer import checked_answers
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.labelled_solution import read_any_solution
from casmi_eval.library.skipped import skip_log
from casmi_eval.panels.tables import ANSWERS_FILE
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Resources, step


@step("read_solution", Resources(threads="all"))
def prepare_solution(out: Path, *, solution: Path, queries: Path, group_by: str | None) -> None:
    """Write the user's answers as a panel's are written. `molecule` is -1 for an answer without a query."""
    answers, skipped = read_any_solution(solution, group_by)
    with skip_log(out, "solution") as on_skip:
        for record in skipped:
            on_skip(record)
    for molecule_id, accepted in zip(answers["molecule_id"], answers["smiles"], strict=True):
        checked_answers(accepted, f"{solution}, molecule_id {quoted(molecule_id)}")
    numbers = QuerySet.load(queries).molecules.select(["molecule_id", "molecule"]).to_pandas().set_index("molecule_id")
    answers["molecule"] = answers["molecule_id"].map(numbers["molecule"]).fillna(-1).astype(int)
    if (answers["molecule"] < 0).all():
        raise InputError(
            f"{solution}: none of its ids is a query's. It has {answers['molecule_id'].iloc[0]!r}; the queries have "
            f"{numbers.index[0]!r}. Give the solution of these queries, or set `group_by` to the field with its ids."
        )
    answers.assign(purpose="queries").to_parquet(out / ANSWERS_FILE)
