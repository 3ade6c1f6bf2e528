"""Learn on panels what turns scores into probabilities."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from casmi_eval.ranking.confidence.forecast import distances
from casmi_eval.ranking.confidence.outcomes import CLASS1, CLASS2, GENERATED, UNREACHED, shares_of_mix
from casmi_eval.ranking.confidence.probability import choice_features, softmax
from casmi_eval.ranking.merging import Merger
from casmi_eval.ranking.policy import Coverage, Logits, ProbabilityModel, Tuning
from casmi_eval.ranking.table import Groups
from casmi_eval.ranking.threshold import RouteCurves
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array

MIN_EACH_OUTCOME = 5
_INVERSE_RIDGE, _CHOICE_RIDGE = 0.3, 0.5
_COVERED_SHARE = 0.99
_N_OUTCOMES = 4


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


def fit_softmax(design: Array, rows: pd.DataFrame, never_negative: list[bool]) -> tuple[Array, float]:
    """The weights of a softmax over each molecule's rows, of which one or more are `right`; and its loss."""
    from scipy.optimize import minimize

    groups, right = Groups(rows["molecule"].to_numpy()), rows["right"].to_numpy(bool)

    def loss(weights: Array) -> tuple[float, Array]:
        probability = softmax(design @ weights, groups)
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


def _formula_logits(ranked: pd.DataFrame, features: pd.DataFrame, formulas: pd.Series) -> Logits:
    kept = ranked[ranked["rank"] > 0]
    firsts = kept[(kept["rank"] == 1) & ~kept.groupby("molecule")["right"].transform("any")].set_index("molecule")
    is_right = (firsts["formula"] == formulas[firsts.index]).to_numpy(int)
    if min(is_right.sum(), (1 - is_right).sum()) < MIN_EACH_OUTCOME:
        return Logits([float(np.log((is_right.sum() + 0.5) / (len(is_right) - is_right.sum() + 1.5)))], {})
    both = fit_logits(features.loc[firsts.index], is_right, 2, balanced=False)
    return Logits(both.intercepts[1:], {name: slopes[1:] for name, slopes in both.slopes.items()})


def fit_probabilities(
    judged: pd.DataFrame,
    molecules: pd.DataFrame,
    tuning: Tuning,
    mix: Mix,
    curves: RouteCurves | None,
    *,
    holds_for_queries: bool,
) -> ProbabilityModel | None:
    """Fit on `molecules`, which have a `novelty_class`, `formula` and `has_peaks`. None if they are too few."""
    merger = Merger(judged, molecules["has_peaks"], tuning)
    classes, right = molecules["novelty_class"].to_numpy(int), judged["right"].to_numpy(bool)
    was_generated = np.bincount(merger.owner[right & merger.is_generated], minlength=len(molecules)) > 0
    outcome = np.select([classes == 1, classes == 2, was_generated], [CLASS1, CLASS2, GENERATED], UNREACHED)
    counts = np.bincount(outcome[merger.has_peaks], minlength=_N_OUTCOMES)
    is_possible = counts >= MIN_EACH_OUTCOME
    if not is_possible[[CLASS1, CLASS2]].any():
        return None
    choices, recalls = [], []
    for own in (CLASS1, CLASS2, GENERATED):
        rows = judged[(merger.is_generated if own == GENERATED else merger.is_known) & (outcome[merger.owner] == own)]
        found = rows[rows.groupby("molecule")["right"].transform("any").astype(bool)]
        names = ["score"] if own == GENERATED else list(choice_features(found))
        choices.append(fit_choice(found, names) if len(found) else {})
        recalls.append(found["molecule"].nunique() / (rows["molecule"].nunique() + 0.5))
    used = merger.has_peaks & is_possible[outcome]
    shares = shares_of_mix(mix, counts * is_possible)
    ranked = merger.rank(merger.batch_policy(None))
    return ProbabilityModel(
        fit_logits(merger.features[used], outcome[used], _N_OUTCOMES, balanced=True),
        is_possible.tolist(),
        # No outcome may have no share at all, or no evidence could ever raise it.
        (0.99 * shares + 0.01 * is_possible / is_possible.sum()).tolist(),
        choices,
        recalls,
        _formula_logits(ranked, merger.features, molecules["formula"]),
        _coverage(merger.features[used]),
        curves,
        holds_for_queries,
    )
