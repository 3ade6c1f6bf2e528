"""Choose the weights of a method's scorers, on the tuning molecules that they never saw."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import outside_column
from casmi_eval.evidence.outside import UNSEEN_FILE
from casmi_eval.fit.calibration import fit_softmax
from casmi_eval.fit.memorisation import sign_of_memorising
from casmi_eval.panels.answer_tables import with_judgements
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.fusion import outside_scores, spread_of
from casmi_eval.ranking.outside_weights import OutsideWeights
from casmi_eval.ranking.routing import is_generated
from casmi_eval.ranking.scored import load_scored
from casmi_eval.ranking.table import Groups, column
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Resources, step

_LEAST_MOLECULES, _AMPLE_MOLECULES = 30, 200
_LEAST_LOG_LIKELIHOOD_GAIN = 2.7  # A useless scorer passes it once in a hundred times.
_GREATEST_WEIGHT = 10.0


def best_weights(rows: pd.DataFrame, allowed: list[bool]) -> Array:
    """Those under which the answers are likeliest. A scorer that adds too little to the others gets 0."""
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


@step("weigh_scorers", "Choose the weights of a method's scorers.", "fit", Resources(2000), group="ranking")
def weigh_scorers(
    out: Path,
    *,
    panel: Path,
    scored: Path,
    answers: Path,
    unseen: Path,
    scorers: list[str],
    fuse: float | Literal["auto"],
    seed: int,
) -> None:
    """`scored` has the scorers' columns beside the built-in scores, unfused."""
    everyone, numbers = QuerySet.load(panel), np.load(unseen / UNSEEN_FILE)
    molecules = everyone.where(np.isin(everyone.molecules["molecule"].to_numpy(), numbers))
    tuning = molecules.for_purpose("tune", "calibrate")

    def known(queries: QuerySet, *, blind: bool = False) -> pd.DataFrame:
        rows = with_judgements(load_scored(scored, queries, blind=blind), answers)
        return rows[~is_generated(rows)]

    is_enough, warnings = len(tuning) >= _LEAST_MOLECULES, []
    if not is_enough and fuse == "auto":
        n_all = len(everyone.for_purpose("tune", "calibrate"))
        raise InputError(
            f"fuse: auto needs {_LEAST_MOLECULES} tuning molecules that the scorers never saw, but "
            f"`training_structures` has {n_all - len(tuning)} of the {n_all}. Add spectra of other molecules to the "
            "library, raise `panel.size`, or give fuse a number."
        )
    sighted, blind = known(tuning), known(molecules.for_purpose("report"), blind=True)
    signs = [sign_of_memorising(sighted, blind, outside_column(number), seed) for number in range(len(scorers))]
    outcome = "Its weight is 0." if fuse == "auto" else "The panel cannot judge this method."
    for scorer, sign in zip(scorers, signs, strict=True):
        if sign:
            warnings.append(
                f"{scorer} seems to have memorised library molecules that `training_structures` leaves out: {sign}. "
                f"{outcome}"
            )
    if fuse == "auto":
        weights = best_weights(sighted, [sign is None for sign in signs]).tolist()
    else:
        weights, is_enough = [fuse] * len(scorers), is_enough and not any(signs)
    if is_enough and any(weights) and len(tuning) < _AMPLE_MOLECULES:
        warnings.append(
            f"Only {len(tuning)} tuning molecules are new to the scorers, so confidence and forecast are rough."
        )
    trusted = numbers.tolist() if is_enough else []
    OutsideWeights(dict(zip(scorers, weights, strict=True)), fuse == "auto", trusted, len(tuning), warnings).save(out)
