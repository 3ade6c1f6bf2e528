"""The Python API. Import its functions from `casmi_eval`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casmi_eval.chem.identity import Identity
from casmi_eval.errors import InputError
from casmi_eval.evaluation.diff import Diff, diff_results
from casmi_eval.evaluation.scoring import Score, score_submission
from casmi_eval.evaluation.sides import open_sides
from casmi_eval.evaluation.submission import PathOrTable

if TYPE_CHECKING:
    from matchms import Spectrum

    from casmi_eval.bundle.predictor import Predictions

    Files = str | Path | Iterable[str | Path]


def score(submission: PathOrTable, solution: PathOrTable, *, k: int = 25, identity: Identity = "contest") -> Score:
    """The contest's MRR@k, and each molecule's rank. Both tables are files or DataFrames of `molecule_id, smiles`.

    In a DataFrame, `smiles` holds text, an RDKit `Mol`, or a list of either. Unmatched ids raise a warning, and so do
    many unparseable guesses.
    """
    result = score_submission(submission, solution, k=k, identity=identity)
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=2)
    return result


def diff(
    old: PathOrTable,
    new: PathOrTable | None = None,
    *,
    solution: PathOrTable | None = None,
    k: int | None = None,
    identity: Identity | None = None,
    common: bool = False,
) -> Diff:
    """Compare two result folders or submissions; given one folder, its previous version with it.

    Submissions and `solution` are files or DataFrames, as for `score`, and raise the same warnings. `k` and `identity`
    are for submissions. With `common`, different query sets are compared on what they share.
    """
    found: list[str] = []
    sides = open_sides(old, new, solution=solution, k=k, identity=identity, common=common, on_warning=found.append)
    for warning in found:
        warnings.warn(warning, stacklevel=2)
    return diff_results(*sides, common=common, seed=sides[1].run.get("seed", 0))


def predict(
    queries: Files | Iterable[Spectrum],
    *,
    bundle: str | Path | None = None,
    library: Files | Iterable[Spectrum] | None = None,
    structures: Files | None = None,
    model: str | Path | None = None,
    group_by: str | None = None,
    config: Mapping[str, Any] | None = None,
) -> Predictions:
    """Rank candidates for each query molecule, with a `bundle` or with a `library` and `structures`.

    Spectra are files or matchms `Spectrum` objects. Without a `model`, one is fitted as `casmi-eval run` would fit it.
    `config` holds further config keys; with `work_dir` among them, later calls reuse the index and the fit.
    Fallbacks and skipped spectra raise a warning, and the result lists them.
    """
    from casmi_eval.bundle.session import predict_with_bundle, predict_with_library
    from casmi_eval.bundle.submit import account

    if bundle is not None and all(given is None for given in (library, structures, model, config)):
        predictions = predict_with_bundle(queries, Path(bundle), group_by)
    elif bundle is None and library is not None:
        predictions = predict_with_library(queries, library, structures, model, group_by, config or {})
    else:
        raise InputError("Give either `bundle` alone, or `library` with any of `structures`, `model` and `config`.")
    if predictions.fallbacks or predictions.skipped:
        warnings.warn("\n".join(account(predictions)), stacklevel=2)
    return predictions
