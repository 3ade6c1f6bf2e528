"""Take results that were made apart, or an outside model's files, as the fits of one method."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from casmi_eval.comparison.changes import format_changes, run_changes
from casmi_eval.comparison.pairing import line_up, with_shared_ids
from casmi_eval.results.fits import fit_outcomes, joined_fits
from casmi_eval.results.folders import Result
from casmi_eval.support.errors import InputError

_OF_A_FIT = ("seed", "panel.seed", "repeats", "submission", "scores")  # Settings in which repeats may well differ.
_MOST_CHANGES = 4


def _check(name: str, results: Sequence[Result]) -> None:
    for result in results:
        if not result.has_answers:
            raise InputError(f"{result.name} was run without answers, which repeats need. Add --solution F.")
    for key, what in (("k", "cut-offs"), ("identity", "identity rules")):
        if len({result.run.get(key) for result in results}) > 1:
            raise InputError(f"the repeats of {name} have different {what}. Give each a name of its own.")


def _fits_of(result: Result, ids: pd.Series) -> list[pd.DataFrame]:
    seed = result.run.get("seed") if result.run.get("fit") else None  # A file's run has a seed that fitted nothing.
    fits = joined_fits([fit_outcomes(result.molecules, seed)]) if result.fits is None else result.fits
    return [fit.set_index("molecule_id").loc[ids].reset_index().drop(columns="fit") for _, fit in fits.groupby("fit")]


def _distinct(fits: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """A fit that is there twice, with its seed, would make the method seem steadier than it is."""
    kept: list[pd.DataFrame] = []
    for fit in fits:
        outcomes = fit[["seed", "rank"]]
        if fit["seed"].isna().any() or not any(outcomes.equals(other[["seed", "rank"]]) for other in kept):
            kept.append(fit)
    return kept


def _differences(name: str, results: Sequence[Result]) -> list[str]:
    notes = []
    for result in results[1:]:
        changes = [row for row in run_changes(results[0].run, result.run) or [] if row["name"] not in _OF_A_FIT]
        if changes:
            words = "; ".join(format_changes(changes, _MOST_CHANGES))
            notes.append(f"{result.name} differs from the first fit of {name} in more than its seed: {words}.")
    return notes


def as_repeats(name: str, results: Sequence[Result], *, common: bool) -> Result:
    """One result, whose first fit is that of the first. Its leaks and doubts are those of all."""
    if len(results) == 1:
        return results[0]
    _check(name, results)
    ids = line_up(results, common=common).tables[0]["molecule_id"]
    results = with_shared_ids(results)
    first = results[0]
    molecules = first.molecules[first.molecules["molecule_id"].isin(ids)].reset_index(drop=True)
    given = [fit for result in results for fit in _fits_of(result, molecules["molecule_id"])]
    fits = _distinct(given)
    notes = [*(note for result in results for note in result.notes), *_differences(name, results)]
    if len(fits) < len(given):
        notes.append(f"Only {len(fits)} of the {len(given)} fits of {name} count: the others repeat one, seed and all.")
    if any(len(result.molecules) > len(ids) for result in results):
        notes.append(f"The repeats of {name} are compared on the {len(ids)} molecules that they share.")
    digests = [result.run.get("fit") for result in results]
    return replace(
        first,
        name=name,
        molecules=molecules,
        run=first.run | {"fit": None if None in digests else "+".join(map(str, digests))},
        notes=notes,
        leaked_ids=frozenset().union(*(result.leaked_ids for result in results)),
        doubts=list(dict.fromkeys(doubt for result in results for doubt in result.doubts)),
        fits=joined_fits(fits) if len(fits) > 1 else None,
    )
