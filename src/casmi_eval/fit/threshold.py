"""Tune the threshold: rank a held-out panel by both routes, and see which threshold routes its molecules best.

`choose_policy` chooses it together with the pool. `route_curves` are what a model keeps, for `ranking/threshold.py` to
choose again under the mix of each set of queries. `judge_routing` tells the user what all that gains.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.fit.trials import Trials, choose_pool, class_weights, pool_curves, pool_trials, routed
from casmi_eval.measures.significance import bootstrap_interval
from casmi_eval.ranking.policy import Policy, PoolPoint, TuningFindings
from casmi_eval.ranking.routing import ROUTES
from casmi_eval.ranking.threshold import THRESHOLDS, RouteCurves, ThresholdCurve, flat_optimum
from casmi_eval.settings import Mix, Pool
from casmi_eval.support.arrays import Array

UNTUNED_THRESHOLD = 0.75
_MIN_EACH_CLASS, _MIN_SLICE = 5, 20
_OTHER_MIXES = ((16, 45, 39), (16, 28, 55), (50, 40, 10), (80, 15, 5))


@dataclass(frozen=True)
class TuningPanel:
    """A scored panel, with each molecule's class, instrument and answer. One answer may occur in several classes."""

    trials: Trials
    classes: pd.Series
    instruments: pd.Series
    answers: pd.Series

    def is_enough_for(self, mix: Mix) -> bool:
        return all((self.classes == number).sum() >= _MIN_EACH_CLASS for number in (1, 2) if mix[number - 1])

    def outcomes(self, policy: Policy) -> pd.DataFrame:
        return self.trials.under(policy.pool_size, policy.tolerance_ppm)


def threshold_curve(
    outcomes: pd.DataFrame, weights: pd.Series, used: float | None = None, *, of: str = "", part: str = "all"
) -> ThresholdCurve:
    """Measure the weighted MRR at each threshold, and choose one. `of` names the molecules, and `part` their slice."""

    def mean(values: Array) -> Any:
        return ((values * weights.to_numpy()).sum(-1) / weights.sum()).tolist()

    mrr = mean(routed(outcomes, THRESHOLDS[:, None]))
    chosen = flat_optimum(np.array(mrr), len(outcomes))
    return {
        "set": of,
        "slice": part,
        "n": len(outcomes),
        "thresholds": THRESHOLDS.tolist(),
        "mrr": mrr,
        "chosen": chosen,
        "mrr_at_chosen": mean(routed(outcomes, chosen)),
        "mrr_at_used": mean(routed(outcomes, chosen if used is None else used)),
        "always_class1": mean(outcomes["class1"].to_numpy()),
        "always_class2": mean(outcomes["class2"].to_numpy()),
        "oracle": mean(outcomes[["class1", "class2"]].to_numpy().max(1)),
    }


def untuned_policy(pool: Pool, fixed_threshold: float | None) -> Policy:
    threshold = UNTUNED_THRESHOLD if fixed_threshold is None else fixed_threshold
    return Policy(threshold, max(pool.sizes), max(pool.tolerances_ppm))


def choose_policy(
    panel: TuningPanel, mix: Mix, pool: Pool, fixed_threshold: float | None
) -> tuple[Policy, list[PoolPoint]]:
    """Tune the threshold on the widest pools, cut the pools under it, and tune it again on those that are chosen."""
    weights = class_weights(panel.classes, mix)

    def threshold_for(size: int, tolerance_ppm: float) -> float:
        if fixed_threshold is not None:
            return fixed_threshold
        return threshold_curve(panel.trials.under(size, tolerance_ppm), weights)["chosen"]

    results = pool_trials(panel.trials, pool, threshold_for(max(pool.sizes), max(pool.tolerances_ppm)))
    tolerance_ppm, size = choose_pool(results, weights)
    policy = Policy(threshold_for(size, tolerance_ppm), size, tolerance_ppm)
    return policy, pool_curves(results, weights, "matched panel")


def route_curves(panel: TuningPanel, policy: Policy) -> RouteCurves:
    """Measure the curves of class 1 and of class 2 apart, so that they can be weighed by any mix."""
    outcomes = panel.outcomes(policy)
    of_each = [panel.classes == number for number in (1, 2)]
    curves = [threshold_curve(outcomes, is_own * 1.0 + 1e-12) for is_own in of_each]  # A class may be absent.
    return RouteCurves(
        int(sum(is_own.sum() for is_own in of_each)),
        [curve["mrr"] for curve in curves],
        [curve["always_class1"] for curve in curves],
        [curve["always_class2"] for curve in curves],
        [curve["oracle"] for curve in curves],
    )


def _sliced_curves(
    panel: TuningPanel, name: str, policy: Policy, mix: Mix, other_mixes: tuple[Mix, ...] = ()
) -> list[ThresholdCurve]:
    """Measure the curve of the whole panel, that of each common instrument, and that under each other mix."""
    weights_by_slice = {"all": class_weights(panel.classes, mix)}
    for family, classes in panel.classes.groupby(panel.instruments):
        if len(classes) >= _MIN_SLICE:
            weights_by_slice[f"instrument: {family}"] = class_weights(classes, mix)
    for other in other_mixes:
        weights_by_slice["mix: " + "/".join(f"{share:g}" for share in other)] = class_weights(panel.classes, other)
    outcomes = panel.outcomes(policy)
    return [
        threshold_curve(outcomes.loc[weights.index], weights, policy.threshold, of=name, part=label)
        for label, weights in weights_by_slice.items()
        if weights.sum()
    ]


def judge_routing(
    findings: TuningFindings, matched: TuningPanel, whole: TuningPanel, policy: Policy, mix: Mix, seed: int
) -> None:
    """Add to `findings` the threshold's curves, and what routing gains over the better of the two routes alone."""
    outcomes, weights, fit = matched.outcomes(policy), class_weights(matched.classes, mix), findings["fit"]
    with_routing = routed(outcomes, policy.threshold)
    gains = [(with_routing - outcomes[route]) * weights * len(weights) for route in ROUTES]
    least = min(gains, key=lambda gain: gain.mean()).to_numpy()
    fit["routing_gain"] = float(least.mean())
    answer_groups = pd.factorize(matched.answers)[0]  # The library has one SMILES for each key.
    fit["routing_gains_nothing"] = bool(bootstrap_interval(least, seed=seed, groups=answer_groups)[0] <= 0)
    name = "matched panel" if len(whole.classes) else "whole library"
    of_the_whole = _sliced_curves(whole, "whole library", policy, mix)
    findings["threshold_curves"] = _sliced_curves(matched, name, policy, mix, _OTHER_MIXES) + of_the_whole
    if of_the_whole:
        at_theirs = threshold_curve(outcomes, weights, of_the_whole[0]["chosen"])
        fit["wrong_threshold_cost"] = at_theirs["mrr_at_chosen"] - at_theirs["mrr_at_used"]
