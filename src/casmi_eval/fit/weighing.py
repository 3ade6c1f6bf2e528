"""Choose the weights of a method's scorers on tuning molecules that they never saw, and look for memorisation."""

import json
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import outside_column
from casmi_eval.fit.calibration import fit_softmax
from casmi_eval.measures.significance import bootstrap_interval
from casmi_eval.outside.calling import UNSEEN_FILE
from casmi_eval.panels.tables import read_answers, with_judgements
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.candidate_table import load_scored
from casmi_eval.ranking.fusion import OutsideWeights, outside_scores, spread_of
from casmi_eval.ranking.routing import is_preferred
from casmi_eval.ranking.table import Groups, column
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Resources, step

DOUBTS_FILE = "doubts.json"  # Its `doubts` are those of the warnings that void a score on the panel.
_LEAST_FOR_A_SIGN = 15
_LEAST_CONTESTED_POOL = 3
_TOO_OFTEN_FIRST = 0.95  # Published models put under half of such answers first.
_LEAST_BLIND_GAIN = 0.03  # in MRR


def _standings(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """By molecule: the pool's size, the answer's share of the first place, and its reciprocal rank over chance's."""
    rows = rows[rows[name].notna()]
    of_answer = rows[name].where(rows["right"]).groupby(rows["molecule"]).transform("max")
    counts = pd.DataFrame(
        {"above": rows[name] > of_answer, "tied": (rows[name] == of_answer) & ~rows["right"], "size": 1}
    )
    counts = counts[of_answer.notna()].groupby(rows["molecule"]).sum()
    above, tied, size = (counts[column].to_numpy(int) for column in counts)
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, size.max(initial=0) + 1))])
    reciprocal_rank = (harmonic[above + tied + 1] - harmonic[above]) / (tied + 1)  # Its mean over the tied places.
    return counts.assign(first_place=(above == 0) / (tied + 1), gain=reciprocal_rank - harmonic[size] / size)


def sign_of_memorising(sighted: pd.DataFrame, blind: pd.DataFrame, name: str, seed: int) -> str | None:
    """Say why the scorer of the column `name` seems to know the answers, from a panel's pools and their controls."""
    own, control = (_standings(rows, name).query(f"size >= {_LEAST_CONTESTED_POOL}") for rows in (sighted, blind))
    # A model that looks spectra up scores all candidates alike where it finds none, which would hide what it does.
    first_places = own.loc[own["tied"] < own["size"] - 1, "first_place"]
    if len(first_places) >= _LEAST_FOR_A_SIGN and first_places.mean() >= _TOO_OFTEN_FIRST:
        return f"it puts {first_places.sum():.0f} of {len(first_places)} answers first in pools of several candidates"
    if len(control) < _LEAST_FOR_A_SIGN:
        return None
    blind_gain = control["gain"].mean()
    is_large = blind_gain >= max(_LEAST_BLIND_GAIN, own["gain"].mean() / 2)
    if is_large and bootstrap_interval(control["gain"].to_numpy(), seed=seed)[0] > 0:
        return f"given another molecule's spectra, it still ranks the answers {blind_gain:.2f} MRR above chance"
    return None


_LEAST_MOLECULES, _AMPLE_MOLECULES = 30, 200
_LEAST_LOG_LIKELIHOOD_GAIN = 2.7  # A useless scorer passes it once in a hundred times.
_GREATEST_WEIGHT = 10.0


def best_weights(rows: pd.DataFrame, allowed: list[bool]) -> Array:
    """Find the scorers' weights under which the answers are likeliest. One that adds too little gets 0."""
    rows = rows[rows.groupby("molecule")["right"].transform("any").astype(bool)]
    weights, kept = np.zeros(len(allowed)), [number for number, is_allowed in enumerate(allowed) if is_allowed]
    if rows.empty:
        return weights
    groups, built_in = Groups(rows["molecule"].to_numpy()), column(rows, "class2_score")
    outside = outside_scores(rows, len(allowed), groups) * spread_of(built_in, groups)[:, None]

    def fit(scorers: list[int]) -> tuple[Array, float]:
        return fit_softmax(np.column_stack([built_in, outside[:, scorers]]), rows, [True] * (1 + len(scorers)))

    while kept:
        slopes, loss = fit(kept)
        gains = [fit([other for other in kept if other != scorer])[1] - loss for scorer in kept]
        if min(gains) >= _LEAST_LOG_LIKELIHOOD_GAIN:
            weights[kept] = slopes[1:] / max(slopes[0], slopes[1:].max() / _GREATEST_WEIGHT)
            break
        del kept[int(np.argmin(gains))]
    return weights.round(3)


@step("weigh_scorers", Resources(2000))
def weigh_scorers(
    out: Path,
    *,
    panel: Path,
    scored: Path,
    answers: Path,
    unseen: Path,
    scorers: list[str],
    fuse: float | Literal["auto"] | None,
    seed: int,
) -> None:
    """`scored` has the scorers' columns beside the built-in scores, unfused. Without `fuse`, one ranks alone."""
    everyone, numbers = QuerySet.load(panel), np.load(unseen / UNSEEN_FILE)
    molecules = everyone.among(numbers)
    tuning = molecules.for_purpose("tune", "calibrate")

    def known(queries: QuerySet, *, blind: bool = False) -> pd.DataFrame:
        rows = with_judgements(load_scored(scored, queries, blind=blind), answers)
        return rows[is_preferred(rows)]

    is_enough = len(tuning) >= _LEAST_MOLECULES
    if not is_enough and fuse == "auto":
        n_all = len(everyone.for_purpose("tune", "calibrate"))
        raise InputError(
            f"fuse: auto needs {_LEAST_MOLECULES} tuning molecules that the scorers never saw, but "
            f"`training_structures` or the training library has {n_all - len(tuning)} of the {n_all}. Add spectra of "
            "other molecules to the library, raise `panel.size`, or give fuse a number."
        )
    # To know an answer of class 1 from the library is no fault: so does a model that meets the real queries.
    table = read_answers(answers)
    held_out = molecules.among(table.index[table["novelty_class"] > 1])
    # A model that looks spectra up fails on those with added peaks, which would hide what it does.
    sighted = known(held_out.for_purpose("tune", "calibrate").among(table.index[~table["has_added_peaks"]]))
    blind = known(held_out.for_purpose("report"), blind=True)
    signs = [sign_of_memorising(sighted, blind, outside_column(number), seed) for number in range(len(scorers))]
    outcome = "Its weight is 0." if fuse == "auto" else "The panel cannot judge this method."
    warnings = [
        f"{scorer} seems to have memorised library molecules that `training_structures` leaves out: {sign}. {outcome}"
        for scorer, sign in zip(scorers, signs, strict=True)
        if sign
    ]
    doubts = [] if fuse == "auto" else warnings
    (out / DOUBTS_FILE).write_text(json.dumps({"doubts": doubts}), encoding="utf-8")
    if fuse == "auto":
        weights = best_weights(known(tuning), [sign is None for sign in signs]).tolist()
    else:
        weights, is_enough = [fuse or 1.0] * len(scorers), is_enough and not any(signs)
    if is_enough and any(weights) and len(tuning) < _AMPLE_MOLECULES:
        warnings.append(
            f"Only {len(tuning)} tuning molecules are new to the scorers, so confidence and forecast are rough."
        )
    trusted = numbers.tolist() if is_enough else []
    OutsideWeights(dict(zip(scorers, weights, strict=True)), fuse == "auto", trusted, len(tuning), warnings).save(out)
