"""Open the two things to compare: result folders, submissions, or one of each."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.chem.identity import Identity
from casmi_eval.errors import InputError
from casmi_eval.evaluation.compared_run import Result
from casmi_eval.evaluation.pairing import same_answers
from casmi_eval.evaluation.result_folders import load_result, previous_version
from casmi_eval.evaluation.scoring import score_submission
from casmi_eval.evaluation.submission import PathOrTable
from casmi_eval.io.contest import read_solution


def open_sides(
    old: Path,
    new: Path | None = None,
    *,
    solution: Path | None = None,
    k: int | None = None,
    identity: Identity | None = None,
    common: bool = False,
) -> tuple[Result, Result]:
    """Given one folder, its previous version and itself.

    A submission is scored against `solution`, else against the answers in the other side's folder. Its cut-off and
    identity rule default to that folder's, else to the contest's.
    """
    paths = _with_previous(Path(old)) if new is None else [Path(old), Path(new)]
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a result folder or a submission file.")
    folders = {path: load_result(path) for path in paths if path.is_dir()}
    if len(folders) == len(set(paths)) and (k or identity):
        raise InputError(
            "--k and --identity are for submission files: a result folder records its own. Leave them out."
        )
    recorded = next((result.run for result in folders.values()), {})
    rule = {"k": k or recorded.get("k", 25), "identity": identity or recorded.get("identity", "contest")}
    answers = solution or _recorded_answers(list(folders.values()))
    sides = []
    for path in paths:
        if path not in folders:
            if answers is None:
                raise InputError(f"{path} is a submission, and there are no answers to score it by. Add --solution F.")
            sides.append(_scored(path, str(path), rule, answers, common))
        elif solution is None or _holds_answers(folders[path], solution):
            sides.append(folders[path])
        else:
            sides.append(_scored(path / "submission.csv", folders[path].name, folders[path].run, solution, common))
    if sides[0].name == sides[1].name:
        sides = [replace(side, name=str(path)) for side, path in zip(sides, paths, strict=True)]
    if (sides[0].metrics is None) != (sides[1].metrics is None) and all(side.has_answers for side in sides):
        note = "A submission's pool is only its guesses, so recall and categories do not mean the same on both sides."
        sides[1] = replace(sides[1], notes=[*sides[1].notes, note])
    return sides[0], sides[1]


def _with_previous(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a result folder, so it has no previous version. Give both OLD and NEW.")
    load_result(folder)
    previous = previous_version(folder)
    if previous is None:
        raise InputError(f"{folder} has no previous version yet. Change a setting and run again, or give OLD and NEW.")
    return [previous, folder]


def _recorded_answers(results: list[Result]) -> pd.DataFrame | None:
    for result in results:
        if "answer_smiles" in result.molecules:
            columns = result.molecules.reindex(columns=["molecule_id", "answer_smiles", "novelty_class"])
            return columns.rename(columns={"answer_smiles": "smiles"})
    return None


def _holds_answers(result: Result, solution: Path) -> bool:
    recorded = _recorded_answers([result])
    if recorded is None:
        return False
    both = recorded.merge(read_solution(solution), on="molecule_id", how="outer")[["smiles_x", "smiles_y"]]
    return bool(both.notna().all(axis=None)) and all(same_answers(*pair) for pair in both.itertuples(index=False))


def _scored(submission: Path, name: str, run: dict[str, Any], answers: PathOrTable, common: bool) -> Result:
    score = score_submission(submission, answers, k=run["k"], identity=run["identity"])
    if len(score.missing) == len(score.ranks):
        raise InputError(f"{submission} has none of the molecules that have answers. Compare runs on the same queries.")
    if score.missing and score.unknown and not common:
        raise InputError(
            f"{submission} is of different queries than the answers ({'; '.join(score.warnings)}). "
            "Add --common to compare the molecules that they share."
        )
    molecules = score.molecules.drop(columns="pool_size")  # The number of guesses makes no meaningful slice.
    if common:
        return Result(name, molecules[~molecules["molecule_id"].isin(score.missing)], run)
    return Result(name, molecules, run, notes=[f"{name}: {warning}." for warning in score.warnings])
