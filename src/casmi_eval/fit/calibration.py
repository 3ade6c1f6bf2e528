"""Learn on panels what turns scores into probabilities."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from casmi_eval.ranking.confidence.beliefs import BatchShares, Beliefs
from casmi_eval.ranking.confidence.forecast import distances
from casmi_eval.ranking.confidence.outcomes import (
    CLASS1,
    CLASS2,
    FOREIGN,
    GENERATED,
    UNLISTED,
    UNREACHED,
    shares_of_mix,
)
from casmi_eval.ranking.confidence.probability import choice_features, softmax
from casmi_eval.ranking.merging import Merger
from casmi_eval.ranking.policy import N_OUTCOMES, Coverage, Logits, ProbabilityModel
from casmi_eval.ranking.table import Groups
from casmi_eval.ranking.threshold import RouteCurves
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array

MIN_EACH_OUTCOME = 5
_INVERSE_RIDGE, _CHOICE_RIDGE = 0.1, 0.5
_COVERED_SHARE = 0.99
NO_LESSON, _SAME_MASS_DA = -1, 1.5  # A permanent ion is a hydrogen off; adducts lie further apart.
_FOREIGN_SHARE = 0.02  # of a batch of which nothing else is known, and the least of any
_LEAST_OPEN_ADDUCTS, _LEAST_FOR_TREES = 30, 1000
_TREE_ROUNDS = 250
_TREES = {
    "objective": "multiclass",
    "num_class": N_OUTCOMES,
    "learning_rate": 0.06,
    "num_leaves": 6,
    "min_data_in_leaf": 30,
    "lambda_l2": 10.0,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "extra_trees": True,
    "enable_bundle": False,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


def fit_logits(features: pd.DataFrame, labels: Array, n_labels: int, *, balanced: bool) -> Logits:
    """A logistic regression. A label that does not occur gets a logit of 0."""
    from sklearn.linear_model import LogisticRegression  # Prediction does without it.

    present = np.unique(labels)
    intercepts, slopes = np.zeros(n_labels), np.zeros((n_labels, features.shape[1]))
    if len(present) > 1:
        centre, scale = features.mean().to_numpy(), features.std().clip(lower=1e-3).to_numpy()
        regression = LogisticRegression(
            C=_INVERSE_RIDGE, class_weight="balanced" if balanced else None, solver="newton-cholesky", tol=1e-8
        )
        with threadpool_limits(1):
            regression.fit((features.to_numpy() - centre) / scale, labels)
        fitted = present[-len(regression.intercept_) :]  # Of two labels, only the second has a logit.
        slopes[fitted] = regression.coef_ / scale
        intercepts[fitted] = regression.intercept_ - slopes[fitted] @ centre
    return Logits(intercepts.tolist(), dict(zip(features.columns, slopes.T.tolist(), strict=True)))


def _fit_trees(features: pd.DataFrame, outcomes: Array) -> str | None:
    """Trees see what a linear model cannot, and do not run off where a query is unlike all panel molecules."""
    import lightgbm

    if len(outcomes) < _LEAST_FOR_TREES:
        return None
    as_if_equally_common = len(outcomes) / N_OUTCOMES / np.bincount(outcomes)[outcomes]
    data = lightgbm.Dataset(features.to_numpy(), outcomes, weight=as_if_equally_common)
    return lightgbm.train(_TREES, data, _TREE_ROUNDS).model_to_string()


def fit_softmax(
    design: Array, rows: pd.DataFrame, never_negative: list[bool], offsets: Array | float = 0.0
) -> tuple[Array, float]:
    """The weights of a softmax over each molecule's rows, of which one or more are `right`; and its loss."""
    from scipy.optimize import minimize

    groups, right = Groups(rows["molecule"].to_numpy()), rows["right"].to_numpy(bool)

    def loss(weights: Array) -> tuple[float, Array]:
        probability = softmax(design @ weights + offsets, groups)
        found = groups.sum(probability * right).clip(1e-300)
        gradient = design.T @ (probability - probability * right / found) + 2 * _CHOICE_RIDGE * weights
        return -np.log(found[groups.starts]).sum() + _CHOICE_RIDGE * weights @ weights, gradient

    bounds = [(0, None) if is_bounded else (None, None) for is_bounded in never_negative]
    with threadpool_limits(1):
        best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    return best.x, float(best.fun)


def fit_choice(rows: pd.DataFrame, names: list[str]) -> dict[str, float]:
    features = choice_features(rows)
    design = np.column_stack([features[name] for name in names])
    weights, _ = fit_softmax(design, rows, [name == "score" for name in names])
    return dict(zip(names, weights.tolist(), strict=True))


def _coverage(features: pd.DataFrame) -> Coverage:
    covariance = np.cov(features.to_numpy().T)
    covariance += np.diag(0.05 * np.diag(covariance) + 1e-4)  # Some features nearly repeat others, or never vary.
    unlimited = Coverage(features.mean().tolist(), np.linalg.inv(covariance).tolist(), np.inf)
    return replace(unlimited, limit=float(np.quantile(distances(features, unlimited), _COVERED_SHARE)))


def _formula_logits(merger: Merger, formulas: pd.Series) -> Logits:
    """A method that finds formulas by itself needs none."""
    if merger.facts.formulas is not None:
        return Logits([], {})
    ranked, features = merger.rank(merger.batch_policy(None)), merger.features.set_axis(merger.hypotheses["molecule"])
    kept = ranked[ranked["rank"] > 0]
    firsts = kept[(kept["rank"] == 1) & ~kept.groupby("molecule")["right"].transform("any")].set_index("molecule")
    is_right = (firsts["formula"] == formulas[firsts.index]).to_numpy(int)
    if min(is_right.sum(), (1 - is_right).sum()) < MIN_EACH_OUTCOME:
        return Logits([float(np.log((is_right.sum() + 0.5) / (len(is_right) - is_right.sum() + 1.5)))], {})
    both = fit_logits(features.loc[firsts.index], is_right, 2, balanced=False)
    return Logits(both.intercepts[1:], {name: slopes[1:] for name, slopes in both.slopes.items()})


def true_hypotheses(merger: Merger, molecules: pd.DataFrame) -> Array:
    """Whether each has the mass of its molecule's answer. A lone one is all that there is to learn from."""
    hypotheses = merger.hypotheses
    answer_da = molecules["neutral_da"].to_numpy(float)[hypotheses["owner"]]
    is_lone = ~hypotheses["molecule"].duplicated(keep=False).to_numpy()
    has_the_mass = np.abs(hypotheses["neutral_da"].to_numpy(float) - answer_da) < _SAME_MASS_DA
    return has_the_mass | (is_lone & hypotheses["neutral_da"].isna().to_numpy())


def outcomes_of(merger: Merger, judged: pd.DataFrame, molecules: pd.DataFrame, is_true: Array) -> Array:
    """For each hypothesis, or `NO_LESSON`. A stated adduct that is wrong leaves a spectrum foreign to its mass."""
    hypotheses, size = merger.hypotheses, len(merger.hypotheses)
    own = molecules.iloc[hypotheses["owner"]]
    was_generated = np.bincount(merger.under[judged["right"].to_numpy(bool) & merger.is_generated], minlength=size) > 0
    is_isomer = judged["formula"].to_numpy(object) == molecules["formula"].to_numpy(object)[merger.owner]
    has_an_isomer = np.bincount(merger.under[is_isomer & merger.is_known], minlength=size) > 0
    is_first = ~hypotheses["molecule"].duplicated().to_numpy()
    is_foreign = own["is_foreign"].to_numpy(bool) | (hypotheses["is_stated"].to_numpy(bool) & ~is_true)
    conditions = {
        NO_LESSON: ~merger.facts.has_peaks.to_numpy(bool)[hypotheses["owner"]] | ~(is_true | (is_foreign & is_first)),
        FOREIGN: is_foreign,
        CLASS1: own["novelty_class"].to_numpy(int) == 1,
        CLASS2: own["novelty_class"].to_numpy(int) == 2,
        GENERATED: was_generated,
        UNLISTED: ~has_an_isomer,
    }
    return np.select(list(conditions.values()), list(conditions), UNREACHED)


def _fit_adducts(
    beliefs: Beliefs, hypotheses: pd.DataFrame, is_true: Array, usual: list[float]
) -> dict[str, float] | None:
    """The panels have rare adducts far more often than runs do, so their own shares are set against the weights."""
    choice = beliefs.choice
    is_lesson = choice.has_rivals & (choice.groups.sum(is_true.astype(int)) > 0)
    if (is_lesson & choice.is_open & is_true).sum() < _LEAST_OPEN_ADDUCTS:
        return None
    features = beliefs.adduct_features(BatchShares(usual))
    offsets = choice.log_priors(choice.shares_given(is_true + 1e-9))
    design, rows = np.column_stack(list(features.values())), hypotheses[["molecule"]].assign(right=is_true)
    weights, _ = fit_softmax(design[is_lesson], rows[is_lesson], [False] * len(features), offsets[is_lesson])
    return dict(zip(features, weights.tolist(), strict=True))


def _usual_shares(mix: Mix, counts: Array, is_possible: Array) -> Array:
    usual = np.where(is_possible, counts, 0.0)
    usual[FOREIGN] = _FOREIGN_SHARE * is_possible[FOREIGN]
    # No outcome may have no share at all, or no evidence could ever raise it.
    return 0.99 * shares_of_mix(mix, usual) + 0.01 * is_possible / is_possible.sum()


def fit_probabilities(
    merger: Merger, judged: pd.DataFrame, molecules: pd.DataFrame, mix: Mix, curves: RouteCurves | None
) -> ProbabilityModel | None:
    """Fit on `molecules`, which have a `novelty_class`, `formula`, `neutral_da` and `is_foreign`. None if too few."""
    is_true = true_hypotheses(merger, molecules)
    outcome = outcomes_of(merger, judged, molecules, is_true)
    counts = np.bincount(outcome[outcome != NO_LESSON], minlength=N_OUTCOMES)
    is_possible = counts >= MIN_EACH_OUTCOME
    if not is_possible[[CLASS1, CLASS2]].any():
        return None
    choices, recalls = [], []
    for own in (CLASS1, CLASS2, GENERATED):
        rows = judged[(merger.is_generated if own == GENERATED else merger.is_known) & (outcome[merger.under] == own)]
        found = rows[rows.groupby("molecule")["right"].transform("any").astype(bool)]
        names = ["score"] if own == GENERATED else list(choice_features(found))
        choices.append(fit_choice(found, names) if len(found) else {})
        recalls.append(found["molecule"].nunique() / (rows["molecule"].nunique() + 0.5))
    used = (outcome != NO_LESSON) & is_possible[outcome]
    features = merger.features[used]
    model = ProbabilityModel(
        fit_logits(features, outcome[used], N_OUTCOMES, balanced=True),
        is_possible.tolist(),
        _usual_shares(mix, counts, is_possible).tolist(),
        choices,
        recalls,
        _formula_logits(merger, molecules["formula"]),
        _coverage(features),
        curves,
        holds_for_queries=True,
        trees=_fit_trees(features, outcome[used]),
    )
    beliefs = Beliefs(merger.hypotheses, merger.features, merger.facts, model)
    is_teaching = is_true & (outcome != FOREIGN)
    return replace(model, adducts=_fit_adducts(beliefs, merger.hypotheses, is_teaching, model.shares))
