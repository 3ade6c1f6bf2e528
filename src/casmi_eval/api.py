"""The Python API. Import its functions from `casmi_eval`."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.comparison.diff import Diff, diff_results
from casmi_eval.contest.scorer import Score, score_submission
from casmi_eval.contest.submission import PathOrTable

if TYPE_CHECKING:
    from casmi_eval.comparison.sides import Repeats
    from casmi_eval.predictor.predictions import Predictions
    from casmi_eval.predictor.predictor import Files, Spectra
    from casmi_eval.report.result.evaluation import Evaluation


def _warn(texts: list[str]) -> None:
    for text in texts:
        warnings.warn(text, stacklevel=3)  # At the line that called the API.


def score(submission: PathOrTable, solution: PathOrTable, *, k: int = 25, identity: Identity = "contest") -> Score:
    """The contest's MRR@k, and each molecule's rank. Both tables are files or DataFrames of `molecule_id, smiles`.

    In a DataFrame, `smiles` holds text, an RDKit `Mol`, or a list of either. Unmatched ids raise a warning, and so do
    many unparseable guesses.
    """
    result = score_submission(submission, solution, k=k, identity=identity)
    _warn(result.warnings)
    return result


def evaluate(
    ranked: PathOrTable,
    solution: PathOrTable,
    *,
    k: int = 25,
    identity: Identity = "contest",
    mces: bool = False,
    seed: int = 0,
    threads: int = 1,
) -> Evaluation:
    """Scores, failure categories and near misses of any ranking. It needs no library and no spectra.

    `ranked` is a submission, as for `score`, or has a row for each candidate: `molecule_id, smiles`, and `score` or
    `rank`. Candidates past k count for recall. `mces` adds MCES distances, which are slow and need the extra `mces`.
    """
    from casmi_eval.report.result.evaluation import evaluate_ranking

    result = evaluate_ranking(ranked, solution, k=k, identity=identity, mces=mces, seed=seed, threads=threads)
    _warn(result.warnings)
    return result


def diff(
    old: Repeats,
    new: Repeats | None = None,
    *,
    solution: PathOrTable | None = None,
    k: int | None = None,
    identity: Identity | None = None,
    common: bool = False,
    mces: bool = False,
) -> Diff:
    """Compare two result folders or submissions; given one folder, its previous version with it.

    Submissions and `solution` are files or DataFrames, as for `score`, and raise the same warnings. `k` and `identity`
    are for submissions. With `common`, different query sets are compared on what they share. `mces` is as for
    `evaluate`. A list on either side holds the repeats of one method.
    """
    from casmi_eval.comparison.sides import Options, open_sides

    found: list[str] = []
    options = Options(solution, k, identity, common=common, mces=mces, on_warning=found.append)
    sides = open_sides(old, new, options)
    _warn(found)
    return diff_results(*sides, common=common, seed=sides[1].run.get("seed", 0))


def predict(
    queries: Spectra,
    *,
    bundle: str | Path | None = None,
    library: Spectra | None = None,
    structures: Files | None = None,
    wide_structures: Files | None = None,
    model: str | Path | None = None,
    group_by: str | None = None,
    config: Mapping[str, Any] | None = None,
) -> Predictions:
    """Rank candidates for each query molecule, with a `Predictor` that is loaded for this one call.

    Spectra are files, a DataFrame or matchms `Spectrum` objects. Without a `model`, one is fitted for these queries.
    """
    from casmi_eval.predictor.given_spectra import GivenSpectra
    from casmi_eval.predictor.predictor import Predictor

    load = partial(
        Predictor, bundle, structures=structures, wide_structures=wide_structures, model=model, config=config
    )
    if library is None:
        return load().predict(queries, group_by=group_by)
    given = GivenSpectra(queries, "queries", group_by)  # Once, since it may be an iterator.
    return load(library=library, _like=given).predict(given)
