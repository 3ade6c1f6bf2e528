"""The probability that each candidate is the answer."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import Comparability
from casmi_eval.ranking.confidence.outcomes import GENERATED, logits_of
from casmi_eval.ranking.fusion import has_library_match
from casmi_eval.ranking.policy import ProbabilityModel
from casmi_eval.ranking.table import Groups, column, hypothesis_keys
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel
from casmi_eval.support.parallel import in_new_thread


def choice_features(table: pd.DataFrame) -> dict[str, Array]:
    """What tells a molecule's candidates apart, once its outcome is given."""
    class2 = column(table, "class2_score")
    comparability, similarity = column(table, "library_comparability"), column(table, "library_similarity")
    return {
        "score": class2,
        "library_route": np.nan_to_num(column(table, "class1_score", np.nan) - class2),
        "has_reference": (comparability > Comparability.NO_REFERENCE).astype(float),
        "is_comparable": (comparability == Comparability.SAME_ADDUCT_AND_PRECISE).astype(float),
        "similarity": similarity,
        "has_match": has_library_match(table).astype(float),
    }


def softmax(logits: Array, groups: Groups) -> Array:
    odds = np.exp(logits - groups.max(logits))
    return odds / groups.sum(odds)


@lru_cache(maxsize=2)
def _booster(text: str) -> Any:
    import lightgbm

    return in_new_thread(lambda: lightgbm.Booster(model_str=text))


def likelihoods_of(features: pd.DataFrame, model: ProbabilityModel) -> Array:
    """Return the evidence's likelihood by molecule and outcome, up to a factor for each molecule."""
    logits = logits_of(features, model.outcomes)
    if model.trees:
        logits = (logits + _booster(model.trees).predict(features.to_numpy(), raw_score=True, num_threads=1)) / 2
    likelihoods = np.exp(logits - logits.max(1, keepdims=True)) * model.is_possible
    likelihoods[:, GENERATED] *= features["has_generated"].to_numpy()
    return likelihoods


def given_each_outcome(table: pd.DataFrame, is_known: Array, is_generated: Array, model: ProbabilityModel) -> Array:
    """By row and outcome, the probability that it is the answer."""
    features, found = choice_features(table), np.zeros((len(table), len(model.shares)))
    for outcome, (weights, recall) in enumerate(zip(model.choices, model.recalls, strict=True)):
        rows = np.flatnonzero(is_generated if outcome == GENERATED else is_known)
        logits = sum((weight * features[name][rows] for name, weight in weights.items()), np.zeros(len(rows)))
        found[rows, outcome] = recall * softmax(logits, Groups(hypothesis_keys(table)[rows]))
    return found


@kernel
def never_rising(values: Array, molecule: Array) -> Array:
    """Within each molecule, the nearest sequence that never rises. It has the same sum."""
    starts, totals, count = np.zeros(len(values) + 1, np.int64), np.zeros(len(values)), 0
    for row in range(len(values)):
        starts[count], totals[count], starts[count + 1] = row, values[row], row + 1
        count += 1
        while count > 1 and molecule[starts[count - 2]] == molecule[row]:
            before = totals[count - 2] / (starts[count - 1] - starts[count - 2])
            if before >= totals[count - 1] / (starts[count] - starts[count - 1]):
                break
            totals[count - 2] += totals[count - 1]
            starts[count - 1] = starts[count]
            count -= 1
    levelled = np.zeros(len(values))
    for block in range(count):
        for row in range(starts[block], starts[block + 1]):
            levelled[row] = totals[block] / (starts[block + 1] - starts[block])
    return levelled
