"""The columns of `molecules.csv` that tell how near the guesses came."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.assessment.molecule_columns import numbers
from casmi_eval.assessment.near_misses.likeness import Likeness, likenesses
from casmi_eval.assessment.near_misses.mces import Distance, require_mces
from casmi_eval.assessment.near_misses.means import DIFFERENT_SKELETON, N_BEST, POSITIONAL
from casmi_eval.contest.judged_guesses import Attempt, Smiles, map_by_answer
from casmi_eval.contest.submission import parse_submission, split_answers
from casmi_eval.ranking.fallbacks import PLACEHOLDER_SMILES

_MCES_ANSWERS_PER_JOB = 4
# By column, the value of a right guess.
_FIRST_IS_RIGHT = {
    "top_same_formula": True,
    "top_same_scaffold": True,
    "top_tanimoto": 1.0,
    "top_mces": 0.0,
    "top_mces_status": "exact",
}
_ONE_OF_TEN_IS_RIGHT = {"best_of_ten_tanimoto": 1.0, "best_of_ten_mces": 0.0, "best_of_ten_mces_status": "exact"}


class Guessed(NamedTuple):
    molecules: pd.DataFrame
    guesses: Mapping[str, Smiles]  # by molecule id, best first
    k: int


def submitted(molecules: pd.DataFrame, submission: Path, k: int) -> Guessed:
    """The guesses of a result's submission. A fallback's placeholder is no guess."""
    guesses = parse_submission(submission, k).guesses
    if "fallback" in molecules:
        for molecule_id in molecules.loc[molecules["fallback"].notna(), "molecule_id"]:
            if guesses.get(molecule_id) == [PLACEHOLDER_SMILES]:
                del guesses[molecule_id]
    return Guessed(molecules, guesses, k)


def with_near_misses(runs: Sequence[Guessed], *, mces: bool = False, threads: int = 1) -> list[pd.DataFrame]:
    """Each run's molecules with the further columns. Several runs at once are quicker than each alone."""
    if mces:
        require_mces()
    attempts = [attempt for run in runs for attempt in _attempts(run)]
    work = partial(likenesses, mces=mces)
    if mces:
        found = map_by_answer(work, attempts, threads=threads, label="MCES", answers_per_job=_MCES_ANSWERS_PER_JOB)
    else:
        found = map_by_answer(work, attempts, threads=threads, label="near misses")
    remaining = iter(found)
    tables = [_joined(run.molecules, list(islice(remaining, len(run.molecules))), mces) for run in runs]
    return [with_right_guesses_exact(table, run.k) for table, run in zip(tables, runs, strict=True)]


def with_right_guesses_exact(molecules: pd.DataFrame, k: int) -> pd.DataFrame:
    """A right guess is the answer, in whichever tautomer or charge state it is drawn."""
    ranks, table = numbers(molecules, "rank"), molecules.copy()
    for is_right, values in ((ranks == 1, _FIRST_IS_RIGHT), (ranks <= min(N_BEST, k), _ONE_OF_TEN_IS_RIGHT)):
        for column, value in values.items():
            if column in table:
                table[column] = table[column].mask(is_right & table[column].notna(), value)
    return table


def _attempts(run: Guessed) -> list[Attempt]:
    """Where one of the ten is right, only the first needs measuring: `with_right_guesses_exact` settles the best."""
    n_best = min(N_BEST, run.k)
    counts = np.where(numbers(run.molecules, "rank") <= n_best, 1, n_best).tolist()
    rows = zip(run.molecules["molecule_id"], run.molecules["answer_smiles"], counts, strict=True)
    return [Attempt(split_answers(accepted), run.guesses.get(name, [])[:count]) for name, accepted, count in rows]


def _isomer_kind(likeness: Likeness, is_right: bool) -> str | None:
    if is_right or not likeness.same_formula:
        return None
    return POSITIONAL if likeness.same_scaffold else DIFFERENT_SKELETON


def _joined(molecules: pd.DataFrame, found: list[Likeness], mces: bool) -> pd.DataFrame:
    are_right = molecules["reciprocal_rank"] == 1
    table = molecules.assign(
        top_same_formula=pd.array([each.same_formula for each in found], "boolean"),
        top_same_scaffold=pd.array([each.same_scaffold for each in found], "boolean"),
        isomer_kind=pd.array(list(map(_isomer_kind, found, are_right)), "string"),
        top_tanimoto=pd.array([each.tanimoto for each in found], "float64"),
        best_of_ten_tanimoto=pd.array([each.best_tanimoto for each in found], "float64"),
    )
    if mces:
        _add_distances(table, "top_mces", [each.mces for each in found])
        _add_distances(table, "best_of_ten_mces", [each.best_mces for each in found])
    return table


def _add_distances(table: pd.DataFrame, column: str, distances: list[Distance | None]) -> None:
    table[column] = pd.array([each.value if each else None for each in distances], "float64")
    table[f"{column}_status"] = pd.array([each.status if each else None for each in distances], "string")
