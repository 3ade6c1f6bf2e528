"""What a molecule's wide candidates tell of where its answer is.

To the preferred sources, an answer that only the wide database has looks like one of class 3. So the outcomes are first
weighed without the wide candidates, which then tell those two apart. Scores enter as means over all the structures of
the mass, not as the best of them, since the best of many decoys always looks good.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import GENERATED_TWIN, WIDE_COUNT
from casmi_eval.ranking.confidence.outcomes import FOREIGN, GENERATED, Side, logits_of
from casmi_eval.ranking.confidence.probability import softmax
from casmi_eval.ranking.policy import ProbabilityModel, WideModel
from casmi_eval.ranking.table import Groups, column, hypothesis_keys
from casmi_eval.support.arrays import Array

JOINT_SCORE = "joint_score"  # of a preferred or a wide candidate, when the two are scored as one pool
_GREATEST_GAIN, _GREATEST_LOGIT = 6.0, 8.0


def has_generated_twin(table: pd.DataFrame) -> Array:
    return table[GENERATED_TWIN].notna().to_numpy()


def are_twins_of_wide(table: pd.DataFrame, is_wide: Array) -> Array:
    """Tell for each row whether it is the generated form of one of these wide candidates."""
    twins = table.loc[is_wide & has_generated_twin(table), ["molecule", GENERATED_TWIN]].astype(np.int64)
    return pd.MultiIndex.from_frame(table[["molecule", "tiebreak"]]).isin(pd.MultiIndex.from_frame(twins))


def wide_choice_features(table: pd.DataFrame) -> dict[str, Array]:
    return {"score": column(table, "class2_score"), "is_generated_too": has_generated_twin(table).astype(float)}


def wide_features(
    table: pd.DataFrame, is_known: Array, is_wide: Array, hypotheses: pd.Index, choice: Mapping[str, float]
) -> pd.DataFrame:
    """Describe each hypothesis; all 0 if it has no wide candidate. They are few, to hold for pools of any size."""
    table = table.assign(is_generated_too=has_generated_twin(table))
    known, wide = (Side(table, np.flatnonzero(rows), hypotheses) for rows in (is_known, is_wide))
    has_known, count, weight = known.size > 0, wide.greatest(WIDE_COUNT).clip(1), choice["score"]
    log_mean = wide.log_total(JOINT_SCORE, weight) - np.log(count)
    log_mean_of_known = known.log_total(JOINT_SCORE, weight) - np.log(known.size.clip(1))
    features = {
        "has_wide": np.ones(len(hypotheses)),
        "log_count": np.log10(count),
        "is_alone": 1 / count,
        "has_known": has_known,
        "mean_score": log_mean / 2,
        "mean_gain": (log_mean - log_mean_of_known).clip(-_GREATEST_GAIN, _GREATEST_GAIN) * has_known,
        "is_generated_too": wide.of_best("is_generated_too"),
        "formula_fit": wide.of_best("formula_fit") / 3,
    }
    values = np.column_stack(list(features.values())) * (wide.size > 0)[:, None]
    return pd.DataFrame(values, hypotheses, list(features))


def with_wide_outcome(likelihoods: Array, features: pd.DataFrame, model: ProbabilityModel) -> Array:
    """Add a column for an answer that only the wide database has. The other outcomes keep their odds."""
    assert model.wide
    shares = np.array(model.shares[GENERATED:FOREIGN])
    if_absent = (likelihoods[:, GENERATED:FOREIGN] * shares).sum(1) / shares.sum()
    terms = (weight * features[name].to_numpy() for name, weight in model.wide.only_wide.items())
    odds = np.exp(sum(terms, np.zeros(len(features))).clip(-_GREATEST_LOGIT, _GREATEST_LOGIT))
    return np.column_stack([likelihoods, if_absent * odds * features["has_wide"].to_numpy()])


def given_only_wide(table: pd.DataFrame, is_wide: Array, features: pd.DataFrame, model: WideModel) -> Array:
    """By row, the probability that it is the answer if only the wide database has that."""
    rows, found = table[is_wide], np.zeros(len(table))
    values, keys = wide_choice_features(rows), hypothesis_keys(rows)
    logits = sum((weight * values[name] for name, weight in model.choice.items()), np.zeros(len(rows)))
    recalls = 0.5 + 0.5 * np.tanh(logits_of(features, model.recall)[:, 0] / 2)
    found[is_wide] = recalls[features.index.get_indexer(pd.Index(keys))] * softmax(logits, Groups(keys))
    return found
