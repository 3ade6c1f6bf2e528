"""What fusing gains on the reported panel's molecules that the scorers never saw."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.fit.ranks import answer_ranks, reciprocal
from casmi_eval.measures.significance import bootstrap_interval
from casmi_eval.panels.answer_tables import with_judgements
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.outside_weights import OutsideWeights
from casmi_eval.ranking.policy import FusionSummary, Tuning
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.scored import load_scored
from casmi_eval.settings import Mix, Peaks
from casmi_eval.support.arrays import Array


def reciprocal_ranks(
    molecules: QuerySet, scored: Path, tuning: Tuning, answers: Path, peaks: Peaks, mix: Mix, k: int
) -> Array:
    judged, has_peaks = with_judgements(load_scored(scored, molecules), answers), molecules.has_peaks(peaks)
    table = Ranked(judged, has_peaks, tuning, mix).table
    numbers, ranks, right = table["molecule"].to_numpy(), table["rank"].to_numpy(), table["right"].to_numpy(bool)
    return np.asarray(reciprocal(answer_ranks(numbers, ranks, right, pd.Index(has_peaks.index)), k))


def fusion_summary(found: OutsideWeights, gains: Array, seed: int) -> FusionSummary:
    summary: FusionSummary = {
        "weights": found.weights,
        "is_tuned": found.is_tuned,
        "n_tuning_molecules": found.n_tuning_molecules,
        "n_reported_molecules": len(gains),
    }
    if len(gains):
        summary |= {"gain": float(gains.mean()), "gain_interval": list(bootstrap_interval(gains, seed=seed))}
    return summary
