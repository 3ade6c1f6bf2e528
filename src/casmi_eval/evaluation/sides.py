"""Open the two things to compare: result folders, submissions, or one of each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.chem.identity import Identity
from casmi_eval.errors import InputError
from casmi_eval.evaluation.compared_run import Result
from casmi_eval.evaluation.pairing import same_answers, with_normal_ids
from casmi_eval.evaluation.result_folders import load_result, previous_version
from casmi_eval.evaluation.scoring import score_submission, solution_table
from casmi_eval.evaluation.submission import PathOrTable, as_path, source_name
from casmi_eval.io.contest import parse_novelty_class


@dataclass(frozen=True)
class _Side:
    source: PathOrTable
    role: str
    folder: Result | None

    @property
    def name(self) -> str:
        return source_name(self.source, self.role)


def open_sides(
    old: PathOrTable,
    new: PathOrTable | None = None,
    *,
    solution: PathOrTable | None = None,
    k: int | None = None,
    identity: Identity | None = None,
    common: bool = False,
    on_warning: Callable[[str], None] | None = None,
) -> tuple[Result, Result]:
    """Given one folder, its previous version and itself.

    A submission is scored against `solution`, else against the answers in the other side's folder. Its cut-off and
    identity rule default to that folder's, else to the contest's. Its warnings go to `on_warning`, and to its notes.
    """
    if new is None:
        old, new = _with_previous(old)
    sides = [_open(old, "old submission"), _open(new, "new submission")]
    folders = [side.folder for side in sides if side.folder is not None]
    if len(folders) == len(sides) and (k is not None or identity is not None):
        raise InputError(
            "--k and --identity are for submission files: a result folder records its own. Leave them out."
        )
    recorded = folders[0].run if folders else {}
    rule = {
        "k": recorded.get("k", 25) if k is None else k,
        "identity": recorded.get("identity", "contest") if identity is None else identity,
    }
    answers = _recorded_answers(folders) if solution is None else _with_class_numbers(solution)
    results = []
    for side in sides:
        if side.folder is not None and (solution is None or _holds_answers(side.folder, solution)):
            results.append(side.folder)
            continue
        if answers is None:
            raise InputError(f"{side.name} is a submission, and there are no answers to score it by. Add --solution F.")
        scored = _scored(side, rule, answers, common)
        if on_warning is not None:
            for warning in scored.notes:
                on_warning(warning)
        results.append(scored)
    if results[0].name == results[1].name:
        results = [replace(result, name=side.name) for result, side in zip(results, sides, strict=True)]
    if (results[0].metrics is None) != (results[1].metrics is None) and all(one.has_answers for one in results):
        note = "A submission's pool is only its guesses, so recall and categories do not mean the same on both sides."
        results[1] = replace(results[1], notes=[*results[1].notes, note])
    return results[0], results[1]


def _open(source: PathOrTable, role: str) -> _Side:
    if isinstance(source, pd.DataFrame):
        return _Side(source, role, None)
    path = as_path(source, role)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a result folder or a submission file.")
    return _Side(path, role, with_normal_ids(load_result(path)) if path.is_dir() else None)


def _with_previous(source: PathOrTable) -> tuple[Path, Path]:
    if isinstance(source, pd.DataFrame):
        raise InputError("a DataFrame has no previous version. Give both `old` and `new`.")
    folder = as_path(source, "result folder")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a result folder, so it has no previous version. Give both OLD and NEW.")
    load_result(folder)
    previous = previous_version(folder)
    if previous is None:
        raise InputError(f"{folder} has no previous version yet. Change a setting and run again, or give OLD and NEW.")
    return previous, folder


def _recorded_answers(results: list[Result]) -> pd.DataFrame | None:
    for result in results:
        if "answer_smiles" in result.molecules:
            columns = result.molecules.reindex(columns=["molecule_id", "answer_smiles", "novelty_class"])
            return columns.rename(columns={"answer_smiles": "smiles"})
    return None


def _with_class_numbers(solution: PathOrTable) -> PathOrTable:
    """A DataFrame may write its classes as a file may, and the slices need numbers."""
    if not isinstance(solution, pd.DataFrame) or "novelty_class" not in solution:
        return solution
    cells = enumerate(solution["novelty_class"], 1)
    classes = [parse_novelty_class(str(cell), f"the solution, row {number}") for number, cell in cells]
    return solution.assign(novelty_class=pd.array(classes, "Int64"))


def _holds_answers(result: Result, solution: PathOrTable) -> bool:
    recorded = _recorded_answers([result])
    if recorded is None:
        return False
    both = recorded.merge(solution_table(solution), on="molecule_id", how="outer")[["smiles_x", "smiles_y"]]
    return bool(both.notna().all(axis=None)) and all(same_answers(*pair) for pair in both.itertuples(index=False))


def _scored(side: _Side, rule: dict[str, Any], answers: PathOrTable, common: bool) -> Result:
    """A submission by `rule`, or a folder's submission by the folder's own rule."""
    if side.folder is None:
        submission, name, run = side.source, side.name, rule
    else:
        submission, name, run = Path(side.source) / "submission.csv", side.folder.name, side.folder.run
    score = score_submission(submission, answers, k=run["k"], identity=run["identity"], role=side.role)
    where = source_name(submission, side.role)
    if len(score.missing) == len(score.ranks):
        raise InputError(f"{where} has none of the molecules that have answers. Compare runs on the same queries.")
    if score.missing and score.unknown and not common:
        raise InputError(
            f"{where} is of different queries than the answers ({'; '.join(score.warnings)}). "
            "Add --common to compare the molecules that they share."
        )
    molecules = score.molecules.drop(columns="pool_size")  # The number of guesses makes no meaningful slice.
    if common:
        molecules = molecules[~molecules["molecule_id"].isin(score.missing)]
        score = replace(score, missing=[], unknown=[])
    return Result(name, molecules, run, notes=[f"{name}: {warning}." for warning in score.warnings])
